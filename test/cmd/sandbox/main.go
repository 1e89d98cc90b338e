// Command sandbox runs a throwaway Kubernetes control plane on loopback until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/davit-deploy/davit/test/sandbox"
)

func main() {
	installOnly := flag.Bool("install", false, "only fetch or build the control plane's programs")
	flag.Parse()
	if err := run(*installOnly); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(installOnly bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := sandbox.Install(ctx, os.Stderr); err != nil || installOnly {
		return err
	}
	root, err := sandbox.Root()
	if err != nil {
		return err
	}
	started := time.Now()
	cluster, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	if err := cluster.AppendLog(ctx, "default", sandbox.AnyContainer, "No container runs in the sandbox; this line stands in for a log."); err != nil {
		return err
	}
	fmt.Printf(`A cluster is up at %s, after %.1f s. In another terminal:

  export KUBECONFIG=%q PATH="%s:%s:$PATH"
  davit deploy -a hello -f examples/hello/v1

Ctrl-C stops it and removes its data.
`, cluster.Server, time.Since(started).Seconds(), cluster.Kubeconfig, filepath.Join(root, "bin"), cluster.Bin)
	<-ctx.Done()
	return nil
}
