package resource

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// PartType says how a Part selects.
type PartType uint8

// The forms of a path part.
const (
	PartKey PartType = iota
	PartIndex
	PartAllIndexes
	PartRegex
)

// Part is one step of a Path.
type Part struct {
	Type  PartType
	Key   string
	Index int
	Regex *regexp.Regexp
}

// KeyPart selects one key of a map.
func KeyPart(key string) Part { return Part{Type: PartKey, Key: key} }

// IndexPart selects one item of a list.
func IndexPart(index int) Part { return Part{Type: PartIndex, Index: index} }

// AllIndexes selects every item of a list.
var AllIndexes = Part{Type: PartAllIndexes}

// InList reports whether the part steps into a list rather than a map.
func (p Part) InList() bool { return p.Type == PartIndex || p.Type == PartAllIndexes }

// SelectsKey reports whether the part selects this map key.
func (p Part) SelectsKey(key string) bool {
	return p.Type == PartKey && p.Key == key || p.Type == PartRegex && p.Regex.MatchString(key)
}

// SelectsIndex reports whether the part selects this list position.
func (p Part) SelectsIndex(index int) bool {
	return p.Type == PartAllIndexes || p.Type == PartIndex && p.Index == index
}

// selects reports whether the part selects a key or an index that is given as a part.
func (p Part) selects(concrete Part) bool {
	if concrete.InList() {
		return p.SelectsIndex(concrete.Index)
	}
	return p.SelectsKey(concrete.Key)
}

// Keys returns the keys of a map that the part selects, sorted.
func (p Part) Keys(tree Tree) []string {
	if p.Type == PartKey {
		if _, found := tree[p.Key]; found {
			return []string{p.Key}
		}
		return nil
	}
	return slices.DeleteFunc(SortedKeys(tree), func(key string) bool { return !p.SelectsKey(key) })
}

// Path selects fields of a tree. One made of keys and indexes alone is concrete: it names one field.
type Path []Part

// NewPath makes a path of map keys, in which "*" stands for every item of a list.
func NewPath(keys ...string) Path {
	path := make(Path, len(keys))
	for i, key := range keys {
		path[i] = KeyPart(key)
		if key == "*" {
			path[i] = AllIndexes
		}
	}
	return path
}

// Append returns a longer path that shares no memory with p.
func (p Path) Append(parts ...Part) Path { return slices.Concat(p, parts) }

// SplitAtLastList returns the path up to its last list part, and the map keys that follow.
func (p Path) SplitAtLastList() (items Path, keys []string) {
	split := len(p)
	for split > 0 && !p[split-1].InList() {
		split--
	}
	for _, part := range p[split:] {
		keys = append(keys, part.Key)
	}
	return p[:split], keys
}

// String returns the path as people write it: spec.ports[0].name, metadata.labels["a.b/c"].
func (p Path) String() string {
	var text strings.Builder
	for i, part := range p {
		switch {
		case part.Type == PartIndex:
			text.WriteString("[" + strconv.Itoa(part.Index) + "]")
		case part.Type == PartAllIndexes:
			text.WriteString("[*]")
		case part.Type == PartRegex:
			text.WriteString("[/" + part.Regex.String() + "/]")
		case part.Key == "" || strings.ContainsFunc(part.Key, needsQuotes):
			text.WriteString("[" + strconv.Quote(part.Key) + "]")
		case i > 0:
			text.WriteString("." + part.Key)
		default:
			text.WriteString(part.Key)
		}
	}
	return text.String()
}

func needsQuotes(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// Overlaps reports whether p selects the concrete field, something inside it, or something around it.
func (p Path) Overlaps(field Path) bool {
	for i := range min(len(p), len(field)) {
		if !p[i].selects(field[i]) {
			return false
		}
	}
	return true
}

// Visit calls visit with each value that the path selects, in sorted order, and with its concrete
// path, which is valid only during the call. Parts that do not fit the tree select nothing.
func (p Path) Visit(tree Tree, visit func(field Path, value any)) {
	p.Update(tree, func(field Path, value any) (any, bool) {
		visit(field, value)
		return nil, false
	})
}

// Value returns what a concrete path selects.
func (p Path) Value(tree Tree) (value any, found bool) {
	p.Visit(tree, func(_ Path, selected any) {
		value = selected
		found = true
	})
	return value, found
}

// Edit returns the replacement for a selected value, or false to leave it.
type Edit func(field Path, value any) (replacement any, replace bool)

// Update returns the tree with the values that the path selects edited, copying only what leads to them.
func (p Path) Update(tree Tree, edit Edit) Tree {
	if p.lacksLeadingKey(tree) {
		return tree
	}
	if edited, changed := p.update(tree, make(Path, 0, len(p)), edit); changed {
		tree, _ = edited.(Tree)
	}
	return tree
}

// lacksLeadingKey tells, without allocating, of most paths that select nothing.
func (p Path) lacksLeadingKey(tree Tree) bool {
	for _, part := range p {
		if part.Type != PartKey {
			break
		}
		child, found := tree[part.Key]
		if !found {
			return true
		}
		tree, _ = child.(Tree)
	}
	return false
}

func (p Path) update(value any, field Path, edit Edit) (any, bool) {
	if len(p) == 0 {
		return edit(field, value)
	}
	switch value := value.(type) {
	case Tree:
		var edited Tree
		for _, key := range p[0].Keys(value) {
			if child, changed := p[1:].update(value[key], append(field, KeyPart(key)), edit); changed {
				if edited == nil {
					edited = Clone(value)
				}
				edited[key] = child
			}
		}
		return edited, edited != nil
	case []any:
		var edited []any
		for i, item := range value {
			if !p[0].SelectsIndex(i) {
				continue
			}
			if child, changed := p[1:].update(item, append(field, IndexPart(i)), edit); changed {
				if edited == nil {
					edited = slices.Clone(value)
				}
				edited[i] = child
			}
		}
		return edited, edited != nil
	}
	return nil, false
}

// Remove returns the tree without the map keys that the path selects. An emptied parent stays.
func (p Path) Remove(tree Tree) Tree {
	last := len(p) - 1
	return p[:last].Update(tree, func(_ Path, value any) (any, bool) {
		parent, _ := value.(Tree)
		keys := p[last].Keys(parent)
		if len(keys) == 0 {
			return nil, false
		}
		parent = Clone(parent)
		for _, key := range keys {
			delete(parent, key)
		}
		return parent, true
	})
}
