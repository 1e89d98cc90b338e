// Command demo walks examples/hello through its life on a throwaway cluster.
package main

import (
	"context"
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

var tour = []struct{ title, args string }{
	{"Preview the app; this only reads", "deploy -a hello -f examples/hello/v1 --diff-run"},
	{"Deploy it and wait until it is ready", "deploy -a hello -f examples/hello/v1 -y"},
	{"The same input again changes nothing", "deploy -a hello -f examples/hello/v1 -y"},
	{"Deploy a new revision, with its diff; what it drops is pruned", "deploy -a hello -f examples/hello/v2 -c -y"},
	{"List the apps", "ls"},
	{"Delete the app", "delete -a hello -y"},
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
		cmd.Dir, cmd.Stdout, cmd.Stderr = root, out, out
		cmd.Env = append(cluster.Environ(), "TERM="+os.Getenv("TERM"), "NO_COLOR="+os.Getenv("NO_COLOR"))
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("davit %s: %w", stop.args, err)
		}
	}
	fmt.Fprintln(out, "\n# That is all. `make sandbox` keeps a cluster running to play with.")
	return nil
}
