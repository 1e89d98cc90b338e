package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagSection is a heading in a command's help, with its flags.
type flagSection struct {
	title string
	flags *pflag.FlagSet
}

// sectionPrefixes sorts flags by the start of their names. The rest come first, under no topic.
var sectionPrefixes = []struct {
	title    string
	prefixes []string
}{
	{"Diff flags", []string{"diff-"}},
	{"Review flags", []string{"explain", "expect-plan", "server-check"}},
	{"Filter flags", []string{"filter"}},
	{"Apply flags", []string{"apply-", "wait", "exit-early-", "lock-"}},
	{"Flags for the apps that are deleted", []string{"delete-"}},
	{"Safety flags", []string{"allow-", "dangerous-", "existing-", "ownership-", "adopt", "preflight"}},
}

// everydayFlags lead a command's help, in this order.
var everydayFlags = []string{
	"app", "group", "file", "directory", "chart", "values", "set", "kustomize", "to", "namespace", "all-namespaces", "kubeconfig-context",
	"diff-run", "diff-changes", "diff-changes-yaml", "output", "yes",
}

// sectionTitle returns the topic of one of a command's own flags.
func sectionTitle(name string) string {
	for _, section := range sectionPrefixes {
		if slices.ContainsFunc(section.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return section.title
		}
	}
	return "Flags"
}

// flagSections sorts a command's own flags by topic, and leaves out the sections in which it has none.
func flagSections(cmd *cobra.Command) []flagSection {
	sections := []flagSection{{"Flags", &pflag.FlagSet{}}}
	for _, section := range sectionPrefixes {
		sections = append(sections, flagSection{section.title, &pflag.FlagSet{}})
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		at := slices.IndexFunc(sections, func(section flagSection) bool { return section.title == sectionTitle(flag.Name) })
		sections[at].flags.AddFlag(flag)
	})
	sections = append(sections, flagSection{"Global flags", cmd.InheritedFlags()})
	return slices.DeleteFunc(sections, func(section flagSection) bool { return !section.flags.HasFlags() })
}

// helpSections has the everyday flags first, and not those without effect.
func helpSections(cmd *cobra.Command) []flagSection {
	everyday := &pflag.FlagSet{}
	changesApps := cmd.Flag("diff-run") != nil
	for _, name := range everydayFlags {
		flag := cmd.Flag(name)
		if flag != nil && hasEffect(flag) && (changesApps || cmd.LocalFlags().Lookup(name) != nil) {
			everyday.AddFlag(flag)
		}
	}
	sections := []flagSection{{"Everyday flags", everyday}}
	for _, section := range flagSections(cmd) {
		rest := &pflag.FlagSet{}
		section.flags.VisitAll(func(flag *pflag.Flag) {
			if hasEffect(flag) && everyday.Lookup(flag.Name) == nil {
				rest.AddFlag(flag)
			}
		})
		sections = append(sections, flagSection{section.title, rest})
	}
	return slices.DeleteFunc(sections, func(section flagSection) bool { return !section.flags.HasFlags() })
}

func hasEffect(flag *pflag.Flag) bool { return !strings.HasPrefix(flag.Usage, noEffect) }

// printUsage is cobra's usage with the flags by topic, as a deploy has too many for one list.
func (s *session) printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n", cmd.UseLine())
	if len(cmd.Aliases) > 0 {
		fmt.Fprintf(&text, "\nAliases:\n  %s\n", cmd.NameAndAliases())
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, section := range helpSections(cmd) {
		fmt.Fprintf(&text, "\n%s:\n%s", section.title, section.flags.FlagUsagesWrapped(s.console().Width()))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text.String())
	return err
}

// helpWriter prints cobra's own texts through the console, which honours --json and reports a failed write.
type helpWriter struct{ *session }

func (w helpWriter) Write(text []byte) (int, error) {
	w.console().Block(string(text))
	return len(text), nil
}
