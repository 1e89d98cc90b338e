package resource

import (
	"hash/maphash"
	"reflect"
	"slices"
)

// Subtrees lets the trees that a reader builds share their equal maps and lists. Manifests repeat
// labels, ports and schemas over and over, and even a map of one entry takes over 300 bytes.
//
// The zero value is ready for use by one goroutine. A nil *Subtrees shares nothing.
type Subtrees struct {
	// recent has maps and lists by their hash. Children are shared before their parents, so neither
	// hashing nor comparing has to descend.
	recent map[uint64]any
	// spare has emptied maps that turned out to be repeats.
	spare []Tree
}

const (
	// maxSharedLength leaves out long maps and lists, which seldom repeat.
	maxSharedLength   = 8
	maxRecentSubtrees = 4096
)

var subtreeSeed = maphash.MakeSeed()

// NewMap returns an empty map to fill and pass to Map.
func (s *Subtrees) NewMap(size int) Tree {
	if s == nil || len(s.spare) == 0 || size > maxSharedLength {
		return make(Tree, size)
	}
	last := len(s.spare) - 1
	tree := s.spare[last]
	s.spare = s.spare[:last]
	return tree
}

// Map returns a map that equals tree. The caller must not use tree afterwards.
func (s *Subtrees) Map(tree Tree) Tree {
	if s == nil || len(tree) > maxSharedLength {
		return tree
	}
	type entry struct {
		key   string
		value any
	}
	// Walking a map is the costly part, so it is done once.
	entries := make([]entry, 0, maxSharedLength)
	var hash uint64
	for key, value := range tree {
		entries = append(entries, entry{key, value})
		hash += maphash.String(subtreeSeed, key) * (shallowHash(value) | 1)
	}
	earlier, found := s.recent[hash].(Tree)
	differs := func(e entry) bool {
		value, found := earlier[e.key]
		return !found || !identical(value, e.value)
	}
	if found && len(earlier) == len(tree) && !slices.ContainsFunc(entries, differs) {
		clear(tree)
		s.spare = append(s.spare, tree)
		return earlier
	}
	s.remember(hash, tree)
	return tree
}

// List returns a list that equals list.
func (s *Subtrees) List(list []any) any {
	if s == nil || len(list) > maxSharedLength {
		return list
	}
	hash := uint64(1)
	for _, item := range list {
		hash = 31*hash + shallowHash(item)
	}
	if earlier, found := s.recent[hash].([]any); found && slices.EqualFunc(earlier, list, identical) {
		return s.recent[hash]
	}
	// Without spare capacity, one holder's append cannot overwrite another's.
	var value any = slices.Clip(list)
	s.remember(hash, value)
	return value
}

func (s *Subtrees) remember(hash uint64, value any) {
	if s.recent == nil {
		s.recent = map[uint64]any{}
	}
	if len(s.recent) == maxRecentSubtrees {
		clear(s.recent)
	}
	s.recent[hash] = value
}

// shallowHash hashes a scalar by its value, and a map or a list by its address.
func shallowHash(value any) uint64 {
	switch typed := value.(type) {
	case string:
		return maphash.String(subtreeSeed, typed)
	case Tree, []any:
		return maphash.Comparable(subtreeSeed, reflect.ValueOf(value).Pointer())
	default:
		return maphash.Comparable(subtreeSeed, value)
	}
}

// identical reports whether two tree values are equal scalars, or the very same map or list.
func identical(a, b any) bool {
	switch a := a.(type) {
	case Tree:
		b, ok := b.(Tree)
		return ok && reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
	case []any:
		b, ok := b.([]any)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	default:
		return a == b
	}
}
