package rebase

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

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
	edited := slices.Clone(items)
	anyChanged := false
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
			edited[i] = child
			anyChanged = true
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
