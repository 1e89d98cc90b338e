package main

import (
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// With "supervised OUTCOME" as its arguments, the test binary is a supervised program that copies its input.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "supervised" {
		os.Exit(supervised(func() int {
			_, _ = io.Copy(os.Stdout, os.Stdin)
			return end(os.Args[2])
		}))
	}
	m.Run()
}

func end(outcome string) int {
	switch outcome {
	case "panic":
		panic("a bug")
	case "overflow":
		debug.SetMaxStack(1 << 20)
		return end(outcome) + 1
	}
	code, _ := strconv.Atoi(outcome)
	return code
}

func TestASupervisedCrashDoesNotExitTwo(t *testing.T) {
	for outcome, want := range map[string]int{"0": 0, "1": 1, "2": 2, "3": 3, "panic": 1, "overflow": 1} {
		program := exec.Command(os.Args[0], "supervised", outcome)
		program.Stdin = strings.NewReader("input")
		output, _ := program.Output()
		require.NotNil(t, program.ProcessState)
		assert.Equal(t, want, program.ProcessState.ExitCode(), outcome)
		assert.Equal(t, "input", string(output))
	}
}
