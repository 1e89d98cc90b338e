package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// A child's peak memory starts from that of its parent, and this process holds whole workloads.
// So each command is started and timed by a fresh, small copy of this program, which finds its job in this variable.
const jobVariable = "DAVIT_BENCH_JOB"

type job struct {
	Program, Dir, Output string
	Args, Env            []string
	Limit                time.Duration
}

// A sample is one run of one command. Times are in seconds.
type sample struct {
	Wall, CPU, PeakMB float64
	Requests, Writes  float64
	Code              int
	Failed            bool
}

func timeCommand(ctx context.Context, j job) (result sample, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	encoded, err := json.Marshal(j)
	if err != nil {
		return result, err
	}
	stopwatch := exec.CommandContext(ctx, self)
	stopwatch.Env, stopwatch.Stderr = []string{jobVariable + "=" + string(encoded)}, os.Stderr
	stopwatch.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stopwatch.Cancel = func() error { return syscall.Kill(-stopwatch.Process.Pid, syscall.SIGKILL) }
	reply, err := stopwatch.Output()
	if err != nil {
		return result, err
	}
	err = json.Unmarshal(reply, &result)
	return result, err
}

// serveAsStopwatch does not return in a process that timeCommand started.
func serveAsStopwatch() {
	encoded, ok := os.LookupEnv(jobVariable)
	if !ok {
		return
	}
	if err := runJob(encoded); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runJob(encoded string) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	output, err := os.Create(j.Output)
	if err != nil {
		return err
	}
	defer output.Close()
	ctx, cancel := context.WithTimeout(context.Background(), j.Limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, j.Program, j.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = j.Dir, j.Env, output, output
	started := time.Now()
	err = cmd.Run()
	wall, state := time.Since(started), cmd.ProcessState
	if state == nil {
		return err
	}
	cpu, err := childrenCPU()
	if err != nil {
		return err
	}
	peakKB := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // which counts bytes
		peakKB /= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(sample{
		Wall: wall.Seconds(), CPU: cpu.Seconds(), PeakMB: peakKB / 1024, Code: state.ExitCode(),
	})
}

// childrenCPU returns the processor time of the command and of the processes that it left to end by
// themselves, as davit does those that run scripts. Only Linux hands such processes to the stopwatch.
func childrenCPU() (time.Duration, error) {
	for {
		_, err := syscall.Wait4(-1, nil, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			break // none is left
		}
	}
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}
