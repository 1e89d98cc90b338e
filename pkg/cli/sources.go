package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
)

// rendererFlags name the input that Helm or kustomize renders.
type rendererFlags struct {
	charts, kustomizations []string
	version                string
	values, set            []string
	setString, setFile     []string
}

func (f *rendererFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.charts, "chart", nil, "One Helm chart to render with the helm on PATH: a folder, an archive, repo/name or a URL")
	flags.StringVar(&f.version, "chart-version", "", "Version of the chart, or a range; the default is the latest")
	flags.StringArrayVar(&f.values, "values", nil, "File or URL of values for the chart, or - for stdin (repeatable)")
	flags.StringArrayVar(&f.set, "set", nil, "Value for the chart, as key=value in Helm's syntax (repeatable)")
	flags.StringArrayVar(&f.setString, "set-string", nil, "Like --set, but the value stays a string (repeatable)")
	flags.StringArrayVar(&f.setFile, "set-file", nil, "Value for the chart from a file, as key=path (repeatable)")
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
		r.Chart = &deploy.Chart{Ref: f.charts[0], Version: f.version, Values: f.values, Set: f.set, SetString: f.setString, SetFile: f.setFile}
	case f.version != "" || len(f.values)+len(f.set)+len(f.setString)+len(f.setFile) > 0:
		return errors.New("Expected --chart to be given with --chart-version, --values or --set")
	}
	return nil
}

// errStrayValue does not quote the argument, which may be a password or a part of one.
var errStrayValue = errors.New("Expected each --set to be one argument, as key=value, but found a stray argument. " +
	"It is not shown, as it may be secret")

// setsValues reports whether a chart's values are on the command line.
func setsValues(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("set") || cmd.Flags().Changed("set-string")
}

// lacksValue reports whether the last --set so far is a bare key, so that the next argument was meant as its value.
func lacksValue(cmd *cobra.Command) bool {
	return slices.ContainsFunc([]string{"set", "set-string"}, func(name string) bool {
		pairs, _ := cmd.Flags().GetStringArray(name) // not every command has the flag
		return len(pairs) > 0 && !strings.Contains(pairs[len(pairs)-1], "=")
	})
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
