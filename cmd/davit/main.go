// Command davit deploys apps to Kubernetes.
package main

import (
	"os"

	"github.com/davit-deploy/davit/pkg/cli"
)

func main() {
	os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
