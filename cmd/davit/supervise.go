package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

const (
	// supervisedVariable marks the child process.
	supervisedVariable = "DAVIT_SUPERVISED"
	// exitTwo is the exit code both of a Go program that crashed and of davit for "no changes".
	exitTwo = 2
	// childNoChanges is how the child says "no changes".
	childNoChanges = 102
)

// supervised calls run in a child process, and returns its exit code, but 1 for a crash. Elsewhere
// the runtime can be told to die by a signal. On Windows, only another process can change its exit code.
func supervised(run func() int) int {
	if os.Getenv(supervisedVariable) == "" {
		return superviseChild()
	}
	_ = os.Unsetenv(supervisedVariable) // a program that davit starts may start davit
	go exitWithParent()
	if code := run(); code != exitTwo {
		return code
	}
	return childNoChanges
}

func superviseChild() int {
	// The console sends these to the child too, which needs time to record the interruption.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	self, err := os.Executable()
	child := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), supervisedVariable+"=1"),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	if err == nil {
		err = child.Run()
	}
	if child.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "davit: Error: Starting:", err)
		return 1
	}
	switch code := child.ProcessState.ExitCode(); code {
	case exitTwo:
		return 1
	case childNoChanges:
		return exitTwo
	default:
		return code
	}
}

// exitWithParent makes killing davit end the run. Only Windows can wait for a process that is no child.
func exitWithParent() {
	parent, err := os.FindProcess(os.Getppid())
	if err != nil {
		return
	}
	if _, err := parent.Wait(); err == nil {
		os.Exit(1)
	}
}
