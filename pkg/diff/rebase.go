package diff

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// step is told of each rule that a rebase applies, and of the object that it left.
type step func(rule RuleRef, result *resource.Object)

// RuleRef names a rebase rule: one of a Config by its Origin, one built into davit by its Name.
type RuleRef struct {
	Origin resource.Origin
	Name   string
}

// String returns "rule at file:line" or "built-in rule: name".
func (r RuleRef) String() string {
	if r.Name != "" {
		return "built-in rule: " + r.Name
	}
	return "rule at " + r.Origin.String()
}

// rebase applies the default rules, the built-in ones, and then the user's, which so have the last word.
func rebase(rules []config.RebaseRule, input *resource.Object, live *liveObject, observe step) (*resource.Object, error) {
	defaults := 0
	for defaults < len(rules) && rules[defaults].Default {
		defaults++
	}
	current, err := applyRules(rules[:defaults], input, input, live.Object, observe)
	if err != nil {
		return nil, err
	}
	if keeper, found := keepers[input.GroupKind()]; found {
		current = current.WithTree(keeper.keep(current.Tree(), live))
		observe(RuleRef{Name: keeper.name}, current)
	}
	if resource.Has(current.Tree(), "spec", "replicas") {
		current = current.WithTree(keepAutoscaledReplicas(current.Tree(), live))
		observe(RuleRef{Name: "autoscaled replicas stay"}, current)
	}
	if current, err = applyRules(rules[defaults:], current, input, live.Object, observe); err != nil {
		return nil, err
	}
	if current.Key() != input.Key() {
		return nil, fmt.Errorf("Rebasing %s: the rebase rules turned it into %s", input, current)
	}
	return withoutEmptyAnnotations(current), nil
}

func applyRules(rules []config.RebaseRule, current, input, live *resource.Object, observe step) (*resource.Object, error) {
	for i := range rules {
		rule := &rules[i]
		if !rule.Matches(current) {
			continue
		}
		tree, err := applyRule(rule, current.Tree(), input.Tree(), live.Tree())
		if err != nil {
			return nil, fmt.Errorf("Rebasing %s with the rule at %s: %w", input, rule.Origin, err)
		}
		current = current.WithTree(tree)
		observe(RuleRef{Origin: rule.Origin}, current)
	}
	return current, nil
}

func applyRule(rule *config.RebaseRule, current, input, live resource.Tree) (resource.Tree, error) {
	if rule.Type == config.RebaseYtt {
		return rule.Overlay.Apply(current, input, live)
	}
	sources := make([]any, len(rule.Sources))
	for i, source := range rule.Sources {
		if sources[i] = input; source == config.SourceExisting {
			sources[i] = live
		}
	}
	for _, path := range rule.Paths {
		if rule.Type == config.RebaseRemove {
			current = path.Remove(current)
			continue
		}
		copied, changed, err := copier{path: path, merge: rule.Type == config.RebaseMerge}.copy(0, current, sources)
		if err != nil {
			return nil, err
		}
		if changed {
			current, _ = copied.(resource.Tree)
		}
	}
	return current, nil
}

// copier walks one path through the target and the sources together.
type copier struct {
	path  resource.Path
	merge bool
}

// copy takes the values that the sources have at this depth, in order of priority.
func (c copier) copy(depth int, target any, sources []any) (any, bool, error) {
	switch {
	case len(sources) == 0:
		return nil, false, nil
	case depth == len(c.path) && c.merge:
		return mergeAll(sources), true, nil
	case depth == len(c.path):
		return sources[0], true, nil
	case c.path[depth].InList():
		return c.copyItems(depth, target, sources)
	}
	return c.copyKeys(depth, target, sources)
}

func (c copier) copyKeys(depth int, target any, sources []any) (any, bool, error) {
	parent, isMap := target.(resource.Tree)
	if !isMap && target != nil {
		return nil, false, fmt.Errorf("expected a map at %s", c.path[:depth])
	}
	var keys []string
	for _, source := range sources {
		entries, _ := source.(resource.Tree)
		keys = append(keys, c.path[depth].Keys(entries)...)
	}
	slices.Sort(keys)
	var edited resource.Tree
	for _, key := range slices.Compact(keys) {
		child, changed, err := c.copy(depth+1, parent[key], entriesAt(sources, key))
		if err != nil {
			return nil, false, err
		}
		if changed {
			if edited == nil {
				edited = resource.Clone(parent)
			}
			edited[key] = child
		}
	}
	return edited, edited != nil, nil
}

func (c copier) copyItems(depth int, target any, sources []any) (any, bool, error) {
	items, isList := target.([]any)
	if !isList && target != nil {
		return nil, false, fmt.Errorf("expected a list at %s", c.path[:depth])
	}
	edited, anyChanged := slices.Clone(items), false
	for i, item := range items {
		if !c.path[depth].SelectsIndex(i) {
			continue
		}
		var below []any
		for _, source := range sources {
			if list, _ := source.([]any); i < len(list) {
				below = append(below, list[i])
			}
		}
		child, changed, err := c.copy(depth+1, item, below)
		if err != nil {
			return nil, false, err
		}
		if changed {
			edited[i], anyChanged = child, true
		}
	}
	return edited, anyChanged, nil
}

func entriesAt(sources []any, key string) []any {
	var values []any
	for _, source := range sources {
		entries, _ := source.(resource.Tree)
		if value, found := entries[key]; found {
			values = append(values, value)
		}
	}
	return values
}

// mergeAll joins maps by key, at every depth. For anything else the first source that is not null wins.
func mergeAll(sources []any) any {
	first := sources[max(0, slices.IndexFunc(sources, func(source any) bool { return source != nil }))]
	if _, isMap := first.(resource.Tree); !isMap {
		return first
	}
	merged := resource.Tree{}
	for _, source := range sources {
		entries, _ := source.(resource.Tree)
		for key := range entries {
			if _, done := merged[key]; !done {
				merged[key] = mergeAll(entriesAt(sources, key))
			}
		}
	}
	return merged
}

// exclude removes the fields that take no part in a comparison and are never sent.
func exclude(rules []config.PathRule, obj *resource.Object) *resource.Object {
	for _, rule := range rules {
		if rule.Matches(obj) {
			obj = obj.WithTree(rule.Path.Remove(obj.Tree()))
		}
	}
	return obj
}
