package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit-deploy/davit/pkg/resource"
)

// habitualFlags has the flags of kubectl and Helm, with those that do their job here.
var habitualFlags = map[string]string{
	"context":      "kubeconfig-context",
	"kube-context": "kubeconfig-context",
	"dry-run":      "diff-run",
	"filename":     "file",
	"timeout":      "wait-timeout",
	"atomic":       "rollback-on-failure",
	"version":      "chart-version",
	"selector":     "filter-labels",
	"auto-approve": "yes",
}

// helmFlagAdvice has the flags of Helm's that no flag stands for.
var helmFlagAdvice = map[string]string{
	"create-namespace": "Create it with kubectl, or add its Namespace to the input with -f",
	"install":          "A deploy installs the app if it is not there",
	"no-hooks":         "To leave hooks out, pipe 'helm template --no-hooks' to -f -",
	"reuse-values":     "Values are not stored, so give them on every deploy",
	"set-json":         "Put the value into a file for --values",
	"set-literal":      "Use --set-string or --set-file",
	"skip-crds":        "CRDs that others have installed are left alone. To leave out all, pass --filter '" + withoutCRDs + "'",
}

const withoutCRDs = `{"not":{"resource":{"kinds":["CustomResourceDefinition"]}}}`

// habitualCommands has their commands, with those that do their job here.
var habitualCommands = map[string]string{
	"apply":     "deploy",
	"install":   "deploy",
	"upgrade":   "deploy",
	"diff":      "deploy --diff-run",
	"plan":      "deploy --diff-run",
	"uninstall": "delete",
	"destroy":   "delete",
	"remove":    "delete",
	"rm":        "delete",
	"get":       "inspect",
	"describe":  "inspect",
}

// flagError adds a suggestion to the error for an unknown flag.
func (s *session) flagError(cmd *cobra.Command, err error) error {
	s.display.JSON = false // which flags were parsed before the bad one is a matter of chance
	// The flags of a mistyped command are unknown to its parent.
	if mistyped := s.mistypedCommand(cmd, cmd.Flags().Args()); mistyped != nil {
		return mistyped
	}
	if lacksValue(cmd) {
		return errStrayValue
	}
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown || unknown.GetSpecifiedShortnames() != "" || s.program == "kapp" {
		return err
	}
	if advice := helmFlagAdvice[unknown.GetSpecifiedName()]; advice != "" && cmd.Flags().Lookup("chart") != nil {
		return fmt.Errorf("%w. %s", err, advice)
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	meant := habitualFlags[unknown.GetSpecifiedName()]
	if !slices.Contains(names, meant) {
		meant = resource.NearMiss(unknown.GetSpecifiedName(), slices.Values(names))
	}
	if meant == "" {
		return err
	}
	return fmt.Errorf("%w. Did you mean --%s?", err, meant)
}

// mistypedCommand returns nil unless the first argument resembles one of the subcommands.
func (s *session) mistypedCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 || !parent.HasSubCommands() || s.program == "kapp" {
		return nil
	}
	names := map[string]string{}
	for _, child := range parent.Commands() {
		for _, name := range append([]string{child.Name()}, child.Aliases...) {
			names[name] = child.Name()
		}
	}
	meant := names[resource.NearMiss(args[0], maps.Keys(names))]
	if habit := habitualCommands[args[0]]; habit != "" && names[strings.Fields(habit)[0]] != "" {
		meant = habit
	}
	if meant == "" {
		return nil
	}
	return fmt.Errorf("Unknown command '%s'. Did you mean '%s %s'?", args[0], parent.CommandPath(), meant)
}
