package order

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// mostGroupsChecked bounds the search for typos, which compares each empty group with every other.
const mostGroupsChecked = 50

// misspeltGroups warns of users' rules about a group that nothing is in, if another has almost its name.
// An empty group as such is no mistake: its members may be optional.
func (r *ruleReader) misspeltGroups(annotated []heldRule, cfg *config.Config) []string {
	var named []string
	for _, held := range annotated {
		named = append(named, held.rule.Group)
	}
	for _, binding := range cfg.ChangeRuleBindings {
		for _, rule := range binding.Rules {
			if !binding.Default && !hasPlaceholder(rule.Group) {
				named = append(named, rule.Group)
			}
		}
	}
	if len(named) == 0 {
		return nil
	}
	known := map[string]bool{}
	for key := range r.members {
		known[key.group] = true
	}
	for _, binding := range cfg.ChangeGroupBindings {
		known[binding.Name] = true
	}
	empty := slices.DeleteFunc(named, func(group string) bool { return known[group] })
	slices.Sort(empty)
	empty = slices.Compact(empty)
	groups := resource.SortedKeys(known)
	var warnings []string
	for _, group := range empty[:min(len(empty), mostGroupsChecked)] {
		// Numbered groups, such as step-1 and step-2, are not typos of each other.
		if meant := resource.NearMiss(group, slices.Values(groups)); meant != "" && unnumbered(meant) != unnumbered(group) {
			warnings = append(warnings, fmt.Sprintf("A change rule names the group %q, which nothing is in. Did you mean %q?", group, meant))
		}
	}
	return warnings
}

func unnumbered(group string) string { return strings.TrimRight(group, "0123456789") }
