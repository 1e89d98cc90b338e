package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseEmptyLimits fails for a flag that holds a change back and has been given no value, as by a
// variable that is not set. Taken for absent, it would let the command do more than was meant.
func refuseEmptyLimits(cmd *cobra.Command) error {
	flags := cmd.Flags()
	takesOver, _ := flags.GetBool("dangerous-override-ownership-of-existing-resources") // a delete lacks the flag
	// A deploy without a filter is an ordinary one, and scripts for kapp ask for it with an empty value.
	deletes := cmd.Name() == "delete"
	var err error
	flags.Visit(func(flag *pflag.Flag) {
		filters := strings.HasPrefix(flag.Name, "filter") || strings.HasSuffix(flag.Name, "diff-filter")
		namesApps := strings.HasSuffix(flag.Name, "ownership-override-allowed-apps")
		limits := flag.Name == "expect-plan" || flag.Name == "chart-version" || deletes && filters || takesOver && namesApps
		if limits && isEmpty(flag) {
			err = fmt.Errorf("Expected --%s to have a value. To go without it, leave the flag out", flag.Name)
		}
	})
	return err
}

func isEmpty(flag *pflag.Flag) bool {
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	list, isList := flag.Value.(pflag.SliceValue)
	if !isList {
		return isBlank(flag.Value.String())
	}
	// One empty selector among several selects everything.
	return len(list.GetSlice()) == 0 || flag.Name == "filter-labels" && slices.ContainsFunc(list.GetSlice(), isBlank)
}
