package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/davit-deploy/davit/test/sandbox"
)

const (
	davit     = "davit"
	kapp      = "kapp"
	kappTuned = "kapp-tuned"
	helm      = "helm"
	kubectl   = "kubectl"
)

type tool struct{ name, program string }

// findTools returns the chosen tools. One that is not installed is an error only if it was asked for by name.
func findTools(ctx context.Context, o options, progress io.Writer) ([]tool, error) {
	programs, err := sandbox.Install(ctx, progress)
	if err != nil {
		return nil, err
	}
	programs[davit], programs[kapp], programs[kappTuned] = o.davit, os.Getenv("PEER_KAPP"), os.Getenv("PEER_KAPP")
	names := o.tools
	if names == nil {
		names = list{davit, kapp, kappTuned, helm, kubectl}
	}
	var tools []tool
	for _, name := range names {
		program, err := exec.LookPath(programs[name])
		if err == nil {
			program, err = filepath.Abs(program)
		}
		switch {
		case err == nil:
			tools = append(tools, tool{name, program})
		case o.tools == nil && name != davit:
			fmt.Fprintf(progress, "leaving out %s, which is not installed (kapp is found through PEER_KAPP)\n", name)
		default:
			return nil, fmt.Errorf("tool %q is unknown or not installed (kapp is found through PEER_KAPP): %w", name, err)
		}
	}
	return tools, nil
}

// speaksKapp reports whether the tool takes kapp's commands.
func (t tool) speaksKapp() bool { return t.name != helm && t.name != kubectl }

// applying returns the arguments of a kapp command that makes changes.
func (t tool) applying(args ...string) []string {
	args = append(slices.Clone(args), "--yes")
	if t.name == kappTuned {
		args = append(args, "--apply-concurrency=50", "--wait-concurrency=50", "--apply-check-interval=100ms", "--wait-check-interval=200ms")
	}
	return args
}

func (t tool) deploy(path string, flags ...string) []string {
	return t.applying(append([]string{"deploy", "-a", "bench", "-f", path}, flags...)...)
}

func (t tool) delete(flags ...string) []string {
	return t.applying(append([]string{"delete", "-a", "bench"}, flags...)...)
}

// either picks between davit's way of doing a job and kapp's nearest one.
func (t tool) either(forDavit, forKapp string) string {
	if t.name == davit {
		return forDavit
	}
	return forKapp
}
