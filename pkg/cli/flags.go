package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/resource"
)

// noEffect marks, in their help, the flags that are accepted only so that kapp's command lines run.
const noEffect = "Has no effect: "

// markNoEffect replaces the help of flags that a command accepts and has no use for.
func markNoEffect(flags *pflag.FlagSet, reason string, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Usage = noEffect + reason
	}
}

type appFlags struct {
	name, namespace, appNamespace, previous string
}

func (f *appFlags) addNamespace(flags *pflag.FlagSet) {
	flags.StringVarP(&f.namespace, "namespace", "n", "", "Namespace of the app, and of resources that name none ($KAPP_NAMESPACE, then the kubeconfig's)")
}

func (f *appFlags) addNamespaces(flags *pflag.FlagSet) {
	f.addNamespace(flags)
	flags.StringVar(&f.appNamespace, "app-namespace", "", "Namespace of the app's record, if that is not --namespace")
}

func (s *session) addAppFlags(cmd *cobra.Command, f *appFlags) {
	cmd.Flags().StringVarP(&f.name, "app", "a", "", "Name of the app, or label:<selector>")
	f.addNamespaces(cmd.Flags())
	_ = cmd.RegisterFlagCompletionFunc("app", s.completeApps(f)) // it fails only for a flag that does not exist
}

func (f *appFlags) addPrevious(flags *pflag.FlagSet) {
	flags.StringVar(&f.previous, "prev-app", "", "Earlier name of the app, used if it does not exist under its present one")
}

// defaultNamespace is "" for the kubeconfig's.
func (f *appFlags) defaultNamespace() string { return cmp.Or(f.namespace, os.Getenv("KAPP_NAMESPACE")) }

func (f *appFlags) app() deploy.App {
	return deploy.App{
		Name:      f.name,
		Namespace: cmp.Or(f.appNamespace, f.defaultNamespace()),
		Previous:  f.previous,
		Suffixed:  strings.EqualFold(os.Getenv("KAPP_FQ_CONFIGMAP_NAMES"), "true"),
	}
}

type fileFlags struct {
	files []string
	sort  bool
}

func (f *fileFlags) add(flags *pflag.FlagSet, sortHelp string) {
	flags.StringSliceVarP(&f.files, "file", "f", nil, "File, folder or URL of manifests, or - for stdin (repeatable)")
	flags.BoolVar(&f.sort, "sort", true, sortHelp)
}

const sortHasNoEffect = noEffect + "rows are always sorted"

type filterFlags struct {
	selection resource.Selection
	age, json string
}

func (f *filterFlags) add(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.selection.Kinds, "filter-kind", nil, "Only these kinds; % is a wildcard at either end")
	flags.StringSliceVar(&f.selection.Namespaces, "filter-ns", nil, "Only these namespaces; % is a wildcard at either end")
	flags.StringSliceVar(&f.selection.Names, "filter-name", nil, "Only these names; % is a wildcard at either end")
	flags.StringSliceVar(&f.selection.KindNames, "filter-kind-name", nil, "Only these, as Kind/name")
	flags.StringSliceVar(&f.selection.KindNamespaces, "filter-kind-ns", nil, "Only these, as Kind/namespace")
	flags.StringSliceVar(&f.selection.KindNsNames, "filter-kind-ns-name", nil, "Only these, as Kind/namespace/name")
	flags.StringSliceVar(&f.selection.Labels, "filter-labels", nil, "Only what matches one of these label selectors")
	flags.StringVar(&f.age, "filter-age", "", "Only what is older (5m+) or younger (5m-); what does not exist yet counts as older")
	flags.StringVar(&f.json, "filter", "", `Filter as JSON, in place of the other filter flags: {"not":{"resource":{"kinds":["Pod"]}}}`)
}

func (f *filterFlags) filter() (*resource.Filter, error) {
	if f.json != "" {
		return resource.ParseFilter(f.json)
	}
	if err := f.selection.SetAge(f.age, time.Now()); err != nil {
		return nil, err
	}
	return resource.NewFilter(f.selection)
}

func addReadFlags(flags *pflag.FlagSet, options *deploy.ReadOptions) {
	flags.BoolVar(&options.IgnoreFailingAPIs, "dangerous-ignore-failing-api-services", false, "Go on without the kinds whose API is down, even if the app uses them")
	flags.BoolVar(&options.OnlyKnownNamespaces, "dangerous-scope-to-fallback-allowed-namespaces", false, "Search only the namespaces of the app's record, of the input and of --namespace")
}

// pairs reads "key=value" items.
func pairs(items []string, invalid func(item string) error) (map[string]string, error) {
	parsed := map[string]string{}
	for _, item := range items {
		key, value, found := strings.Cut(item, "=")
		if !found || key == "" {
			return nil, invalid(item)
		}
		parsed[key] = value
	}
	return parsed, nil
}

func labelPairs(items []string) (map[string]string, error) {
	return pairs(items, func(string) error { return errors.New("Expected label to be in 'key=val' format") })
}

// choice is a string flag that takes one of a few values.
type choice struct {
	value   *string
	allowed []string
}

func addChoice(cmd *cobra.Command, value *string, name, shorthand, help string, allowed ...string) {
	cmd.Flags().VarP(choice{value, allowed}, name, shorthand, help+": "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "string" }

func (c choice) Set(value string) error {
	if value != "" && !slices.Contains(c.allowed, value) {
		return fmt.Errorf("expected one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}
