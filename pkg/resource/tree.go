package resource

import (
	"maps"
	"slices"
)

// Tree is the untyped content of an object. Its values are Tree, []any, string, bool, int64,
// float64 (never a whole number that an int64 holds exactly) and nil. Trees are shared between
// objects, so nothing may change one in place.
type Tree = map[string]any

// Get returns the value at the given map keys.
func Get(tree Tree, keys ...string) (any, bool) {
	var value any = tree
	for _, key := range keys {
		parent, _ := value.(Tree)
		child, found := parent[key]
		if !found {
			return nil, false
		}
		value = child
	}
	return value, true
}

func getAs[T any](tree Tree, keys []string) T {
	value, _ := Get(tree, keys...)
	typed, _ := value.(T)
	return typed
}

func itemsAs[T any](tree Tree, keys []string) []T {
	var items []T
	for _, item := range List(tree, keys...) {
		if typed, ok := item.(T); ok {
			items = append(items, typed)
		}
	}
	return items
}

// String returns the string at the given keys, or "".
func String(tree Tree, keys ...string) string { return getAs[string](tree, keys) }

// Int returns the integer at the given keys, or 0.
func Int(tree Tree, keys ...string) int64 { return getAs[int64](tree, keys) }

// Bool returns the boolean at the given keys, or false.
func Bool(tree Tree, keys ...string) bool { return getAs[bool](tree, keys) }

// Map returns the map at the given keys, or nil.
func Map(tree Tree, keys ...string) Tree { return getAs[Tree](tree, keys) }

// List returns the list at the given keys, or nil.
func List(tree Tree, keys ...string) []any { return getAs[[]any](tree, keys) }

// Maps returns the maps in the list at the given keys.
func Maps(tree Tree, keys ...string) []Tree { return itemsAs[Tree](tree, keys) }

// Strings returns the strings in the list at the given keys.
func Strings(tree Tree, keys ...string) []string { return itemsAs[string](tree, keys) }

// Has reports whether the field at the given keys exists and is not null.
func Has(tree Tree, keys ...string) bool {
	value, _ := Get(tree, keys...)
	return value != nil
}

// Clone returns a shallow copy that can be written to, even of a nil map.
func Clone(tree Tree) Tree {
	if tree == nil {
		return Tree{}
	}
	return maps.Clone(tree)
}

// With returns a tree with value at the given keys, making maps on the way as needed.
func With(tree Tree, value any, keys ...string) Tree {
	if len(keys) > 1 {
		value = With(Map(tree, keys[0]), value, keys[1:]...)
	}
	edited := Clone(tree)
	edited[keys[0]] = value
	return edited
}

// Without returns a tree without the field at the given keys.
func Without(tree Tree, keys ...string) Tree {
	if _, found := Get(tree, keys...); !found {
		return tree
	}
	edited := Clone(tree)
	if len(keys) == 1 {
		delete(edited, keys[0])
	} else {
		edited[keys[0]] = Without(Map(tree, keys[0]), keys[1:]...)
	}
	return edited
}

// SortedKeys returns a map's keys in byte order.
func SortedKeys[V any](entries map[string]V) []string {
	return SortedKeysIn(make([]string, 0, len(entries)), entries)
}

// SortedKeysIn is SortedKeys in a buffer, which a walk over many small maps can keep on its stack.
func SortedKeysIn[V any](buffer []string, entries map[string]V) []string {
	keys := slices.Grow(buffer[:0], len(entries))
	for key := range entries {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// KeysOfBoth returns the keys that either map has, in byte order.
func KeysOfBoth(a, b Tree) []string {
	keys := slices.AppendSeq(make([]string, 0, len(a)+len(b)), maps.Keys(a))
	keys = slices.AppendSeq(keys, maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Equal compares two tree values. Null, an empty map and an absent key all differ.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Tree:
		b, ok := b.(Tree)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	default:
		return a == b
	}
}

// Contains reports whether whole has every entry of part.
func Contains(whole, part Tree) bool {
	for key, value := range part {
		if other, found := whole[key]; !found || !Equal(value, other) {
			return false
		}
	}
	return true
}

// Number returns a float as trees hold it: as an int64 if it is whole.
func Number(value float64) any {
	const exactBelow = 1 << 53
	if whole := int64(value); value > -exactBelow && value < exactBelow && float64(whole) == value {
		return whole
	}
	return value
}

// MapLeaves returns value with each scalar replaced by what edit returns for it. It copies only what
// leads to a change.
func MapLeaves(value any, edit func(leaf any) any) any {
	switch parent := value.(type) {
	case Tree:
		var edited Tree
		for key, child := range parent {
			if next := MapLeaves(child, edit); !identical(next, child) {
				if edited == nil {
					edited = Clone(parent)
				}
				edited[key] = next
			}
		}
		if edited != nil {
			return edited
		}
	case []any:
		var edited []any
		for i, child := range parent {
			if next := MapLeaves(child, edit); !identical(next, child) {
				if edited == nil {
					edited = slices.Clone(parent)
				}
				edited[i] = next
			}
		}
		if edited != nil {
			return edited
		}
	default:
		return edit(value)
	}
	return value
}

// LabelSet lets a label selector read a map of a tree.
type LabelSet Tree

// Has reports whether the label is set.
func (s LabelSet) Has(label string) bool {
	_, found := s[label]
	return found
}

// Get returns the label's value.
func (s LabelSet) Get(label string) string { return String(s, label) }

// Lookup returns the label's value and whether it is set.
func (s LabelSet) Lookup(label string) (string, bool) { return textEntry(s, label) }
