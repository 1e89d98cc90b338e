package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
)

// rendererFlags name the input that Helm or kustomize renders.
type rendererFlags struct {
	charts, kustomizations []string
	version                string
	values, set            []string
}

func (f *rendererFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.charts, "chart", nil, "Helm chart to render with the helm on PATH: a folder, an archive, repo/name or a URL")
	flags.StringVar(&f.version, "chart-version", "", "Version of the chart, or a range; the default is the latest")
	flags.StringArrayVar(&f.values, "values", nil, "File or URL of values for the chart, or - for stdin (repeatable)")
	flags.StringArrayVar(&f.set, "set", nil, "Value for the chart, as key=value in Helm's syntax (repeatable)")
	flags.StringArrayVarP(&f.kustomizations, "kustomize", "k", nil, "Folder or URL of a kustomization to build with kustomize or kubectl (repeatable)")
	_ = cmd.MarkFlagDirname("kustomize") // the flag exists
}

// renderedDeploy is the workflow of the one command that takes charts and kustomizations.
type renderedDeploy struct {
	*deployFlags
	renderers *rendererFlags
}

func (d renderedDeploy) baseRequest() (deploy.Request, error) {
	r, err := d.deployFlags.baseRequest()
	if err == nil {
		err = d.renderers.addTo(&r)
	}
	return r, err
}

func (f *rendererFlags) addTo(r *deploy.Request) error {
	r.Kustomizations = f.kustomizations
	switch {
	case len(f.charts) > 1:
		return errors.New("Expected --chart to be given once: an app is one release")
	case len(f.charts) == 1:
		r.Chart = &deploy.Chart{Ref: f.charts[0], Version: f.version, Values: f.values, Set: f.set}
	case f.version != "" || len(f.values)+len(f.set) > 0:
		return errors.New("Expected --chart to be given with --chart-version, --values or --set")
	}
	return nil
}

// readsStdin reports whether the request's input uses up stdin, so that no answer to a prompt can follow.
func readsStdin(r deploy.Request) bool {
	names := r.Files
	if r.Chart != nil {
		names = slices.Concat(names, r.Chart.Values)
	}
	stdin, _ := os.Stdin.Stat() // without one, no file is the same
	return slices.ContainsFunc(names, func(name string) bool {
		file, _ := os.Stat(name)
		return name == "-" || os.SameFile(file, stdin)
	})
}
