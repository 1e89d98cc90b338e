// Command demo walks examples/hello through its life on a throwaway cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/davit-deploy/davit/test/sandbox"
)

var tour = []struct {
	title, args string
	// exit is the code that the command is meant to end with.
	exit int
}{
	{title: "Preview the app; this only reads", args: "deploy -a hello -f examples/hello/v1 --diff-run"},
	{title: "Deploy it and wait until it is ready", args: "deploy -a hello -f examples/hello/v1 -y"},
	{title: "The same input again changes nothing", args: "deploy -a hello -f examples/hello/v1 -y"},
	{title: "Preview the objects of a new release, secrets masked", args: "deploy -a hello -f examples/hello/v2 --diff-run --diff-changes-yaml"},
	{title: "Deploy it, with its diff; what it drops is pruned", args: "deploy -a hello -f examples/hello/v2 -c -y"},
	{title: "A bad release: its image does not exist", args: "deploy -a hello -f examples/hello/v3 --wait-image-timeout 2s -y", exit: 1},
	{title: "Find out what is wrong, without any manifest", args: "status -a hello", exit: 3},
	{title: "See who changed what", args: "history -a hello"},
	{title: "Go back to the last good revision", args: "rollback -a hello -y"},
	{title: "All is well again", args: "status -a hello"},
	{title: "List the apps", args: "ls"},
	{title: "Delete the app", args: "delete -a hello -y"},
}

func main() {
	davit := flag.String("davit", "bin/davit", "the binary to show")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *davit, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, davit string, out io.Writer) error {
	davit, err := filepath.Abs(davit)
	if err != nil {
		return err
	}
	root, err := sandbox.Root()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "# Start a throwaway cluster on loopback; your kubeconfig is not used")
	cluster, err := sandbox.Start(ctx, sandbox.Options{Progress: out})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	for _, stop := range tour {
		fmt.Fprintf(out, "\n# %s\n$ davit %s\n", stop.title, stop.args)
		cmd := exec.CommandContext(ctx, davit, strings.Fields(stop.args)...)
		cmd.Dir = root
		cmd.Stdout = out
		cmd.Stderr = out
		cmd.Env = append(cluster.Environ(), "TERM="+os.Getenv("TERM"), "NO_COLOR="+os.Getenv("NO_COLOR"))
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != stop.exit {
			return errors.Join(fmt.Errorf("davit %s was to exit with code %d", stop.args, stop.exit), err)
		}
	}
	fmt.Fprintln(out, "\n# That is all. `make sandbox` keeps a cluster running to play with.")
	return nil
}
