package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// The stopwatch inherits the processes that outlive its command, so that their processor time counts.
func init() {
	if os.Getenv(jobVariable) != "" {
		_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, only that time is missed
	}
}
