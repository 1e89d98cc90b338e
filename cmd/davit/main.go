// Command davit deploys apps to Kubernetes.
package main

import (
	"os"
	"runtime"

	"github.com/davit-deploy/davit/pkg/cli"
)

func main() {
	run := func() int { return cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr) }
	if runtime.GOOS == "windows" {
		os.Exit(supervised(run))
	}
	os.Exit(run())
}
