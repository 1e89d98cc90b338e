// Package cli is the command line: commands, flags, signals and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
)

// Main runs one command line, of which the first word is the program's name, and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	// The runtime's own exit code for a crash is 2, which here means "no changes".
	debug.SetTraceback("crash")
	paceCollector()
	cluster.SilenceLibraryLogs()
	ctx, stop := interruptible()
	defer stop()

	s := &session{program: programName(args[0]), stdin: stdin, stdout: stdout, stderr: stderr}
	root := s.rootCommand()
	root.SetArgs(args[1:])
	err := parallel.Guard(func() error { return root.ExecuteContext(ctx) })
	if _, isStatus := errors.AsType[exitCoder](err); err == nil || isStatus {
		// Exit codes 0, 2 and 3 promise that the output is whole.
		if failure := errors.Join(s.stopProfile(), s.console().Err()); failure != nil {
			err = failure
		}
	} else {
		err = errors.Join(err, s.stopProfile())
	}
	if err != nil && !errors.Is(err, notOK{}) {
		s.console().Error(s.program, err)
	} else if s.closesWithSuccess {
		s.console().Notice("Succeeded")
	}
	if failure := s.console().Close(); failure != nil {
		if !strings.Contains(fmt.Sprint(err), failure.Error()) {
			_, _ = fmt.Fprintf(stderr, "%s: Error: %s\n", s.program, failure)
		}
		return 1
	}
	if status, isStatus := errors.AsType[exitCoder](err); isStatus {
		return status.code()
	} else if err != nil {
		return 1
	}
	return 0
}

// programName lets davit go by kapp's name when it is run through a link of that name.
func programName(path string) string {
	if strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe") == "kapp" {
		return "kapp"
	}
	return "davit"
}

var errInterrupted = errors.New("Interrupted")

// interruptible ends its context on the first signal. A second one ends the program.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader that has gone away must not kill a deploy halfway; the failed write is reported instead.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		select {
		case <-signals:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
		signal.Stop(signals)
	}()
	return ctx, func() { cancel(nil) }
}

// exitCoder is an answer that is given by the exit code, and is no failure.
type exitCoder interface {
	error
	code() int
}

// exitStatus is the answer to --diff-exit-status or --apply-exit-status. It is printed like an error.
type exitStatus struct{ applied, changes bool }

func (e exitStatus) code() int {
	if e.changes {
		return 3
	}
	return 2
}

func (e exitStatus) Error() string {
	verb, changes := "diffing", "pending changes"
	if e.applied {
		verb, changes = "applying", "changes"
	}
	if !e.changes {
		changes = "no " + changes
	}
	return fmt.Sprintf("Exiting after %s with %s (exit status %d)", verb, changes, e.code())
}
