// Package treediff compares two objects for people to read. It pairs list items by their names, and
// lists the changed fields or lays them out as hunks of YAML.
package treediff

import (
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Step is a map's key, or a list item's name. An item without a name goes by its position.
type Step struct {
	Name   string
	IsItem bool
}

// Path leads from the top of an object to one of its fields.
type Path []Step

func (p Path) key(name string) Path  { return append(p, Step{Name: name}) }
func (p Path) item(name string) Path { return append(p, Step{Name: name, IsItem: true}) }

// String returns a path like spec.containers[web].env[MODE] or metadata.labels["a.b/c"].
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		if step.IsItem {
			text.WriteString("[" + step.Name + "]")
			continue
		}
		key := resource.Path{resource.KeyPart(step.Name)}.String()
		if i > 0 && !strings.HasPrefix(key, "[") {
			text.WriteByte('.')
		}
		text.WriteString(key)
	}
	return text.String()
}

// Locate returns the path of a field of a tree with its list items by name. An item goes by its
// position if the tree lacks it, or if it has no name or the one that stands for hidden values.
func Locate(tree resource.Tree, field resource.Path, hidden string) Path {
	var path Path
	var current any = tree
	for _, part := range field {
		if !part.InList() {
			entries, _ := current.(resource.Tree)
			current = entries[part.Key]
			path = path.key(part.Key)
			continue
		}
		items, _ := current.([]any)
		current = nil
		if part.Index >= 0 && part.Index < len(items) {
			current = items[part.Index]
		}
		name := ItemName(current)
		if name == "" || name == hidden {
			name = strconv.Itoa(part.Index)
		}
		path = path.item(name)
	}
	return path
}

// ItemName returns the name of a list item as it can be printed, or "" if it has none.
func ItemName(item any) string { return resource.Printable(namer([]any{item}, nil)(item), "") }

// Overlaps reports whether one of two paths leads through the other.
func (p Path) Overlaps(other Path) bool { return len(shared(p, other)) == min(len(p), len(other)) }

// HasPrefix reports whether the path starts with these names.
func (p Path) HasPrefix(names ...string) bool {
	return len(p) >= len(names) && slices.EqualFunc(p[:len(names)], names, func(step Step, name string) bool { return step.Name == name })
}

// FromEnd returns the name of the last step for 0, of the one before for 1, and so on; "" if there is none.
func (p Path) FromEnd(n int) string {
	if n >= len(p) {
		return ""
	}
	return p[len(p)-1-n].Name
}

// shared returns the steps that two paths start with.
func shared(a, b Path) Path {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
