package diff

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// FieldChange is one field that differs between two trees.
type FieldChange struct {
	Path          resource.Path
	Before, After any
	// Added and Removed tell an absent side from a null one.
	Added, Removed bool
}

// String returns "spec.replicas: 2 -> 3".
func (c FieldChange) String() string {
	switch {
	case c.Added:
		return fmt.Sprintf("%s: added %v", c.Path, c.After)
	case c.Removed:
		return fmt.Sprintf("%s: removed %v", c.Path, c.Before)
	}
	return fmt.Sprintf("%s: %v -> %v", c.Path, c.Before, c.After)
}

// Changes lists the fields in which two trees differ, in sorted order. A list whose items cannot
// be paired by position is one field.
func Changes(before, after resource.Tree) []FieldChange {
	return appendMapChanges(nil, make(resource.Path, 0, 32), before, after)
}

func appendMapChanges(changes []FieldChange, path resource.Path, before, after resource.Tree) []FieldChange {
	for _, key := range resource.KeysOfBoth(before, after) {
		old, had := before[key]
		current, has := after[key]
		field := FieldChange{Path: append(path, resource.KeyPart(key)), Before: old, After: current, Added: !had, Removed: !has}
		changes = appendChanges(changes, field)
	}
	return changes
}

func appendChanges(changes []FieldChange, field FieldChange) []FieldChange {
	oldMap, wasMap := field.Before.(resource.Tree)
	newMap, isMap := field.After.(resource.Tree)
	oldList, wasList := field.Before.([]any)
	newList, isList := field.After.([]any)
	switch {
	case wasMap && isMap, field.Added && len(newMap) > 0, field.Removed && len(oldMap) > 0:
		return appendMapChanges(changes, field.Path, oldMap, newMap)
	case wasList && isList && paired(oldList, newList):
		for i := range oldList {
			changes = appendChanges(changes, FieldChange{Path: append(field.Path, resource.IndexPart(i)), Before: oldList[i], After: newList[i]})
		}
		return changes
	case !field.Added && !field.Removed && resource.Equal(field.Before, field.After):
		return changes
	}
	field.Path = slices.Clone(field.Path)
	return append(changes, field)
}

// paired reports whether the items at each position are versions of the same thing.
func paired(a, b []any) bool {
	return slices.EqualFunc(a, b, func(a, b any) bool {
		return itemName(a) == itemName(b) || itemName(a) == "" || itemName(b) == ""
	})
}

func itemName(item any) string {
	fields, _ := item.(resource.Tree)
	return resource.String(fields, "name")
}

// replay makes a change in another tree. It reports false if the tree has no place for it.
func (c FieldChange) replay(tree resource.Tree) (resource.Tree, bool) {
	if c.Removed {
		return c.Path.Remove(tree), true
	}
	// Maps can be made on the way to the field, but list items must be there already.
	items, keys := c.Path.SplitAtLastList()
	placed := false
	tree = items.Update(tree, func(_ resource.Path, value any) (any, bool) {
		placed = true
		if len(keys) == 0 {
			return c.After, true
		}
		parent, _ := value.(resource.Tree)
		return resource.With(parent, c.After, keys...), true
	})
	return tree, placed
}

// Undo returns the object as it would be without the changes, as far as it has a place for them.
func Undo(changes []FieldChange, obj *resource.Object) *resource.Object {
	tree := obj.Tree()
	for _, c := range changes {
		tree, _ = FieldChange{Path: c.Path, After: c.Before, Removed: c.Added}.replay(tree)
	}
	return obj.WithTree(tree)
}
