// Package drift tells who gave each field of a live object its value: the last input, the server,
// admission, a controller or a person. It goes by the stored input, the fingerprint of the last
// write, managedFields, and a table of the server's defaults.
package drift

import (
	"github.com/davit-deploy/davit/pkg/resource"
)

// Field is a place where a wanted object and the live one differ.
type Field struct {
	// Path counts list items as the live object does. It is valid only during the call that gets the Field.
	Path resource.Path
	// Want, Last and Live are the values in the wanted object, the last input and the live object.
	// A field that is absent or null is nil.
	Want, Last, Live any
	Shape            Shape
	// ParentRemoved says that the last input had the map around the field, and the wanted object does not.
	ParentRemoved bool
	// InRemovedItem says the same of a list item around the field.
	InRemovedItem bool
	// Displaced says that the wanted object has picked an alternative to the field or to a map around
	// it, such as valueFrom for value.
	Displaced bool

	// itemKeys runs parallel to Path, and has the key of each list item that has one.
	itemKeys []string
	// siblings is the live map that holds the field, and writtenSiblings that map as it was written.
	siblings, writtenSiblings resource.Tree
	// inNewList says that the field is an item of a list that the last input did not have.
	inNewList bool
}

// Shape says what a Field is to the map or list around it.
type Shape uint8

const (
	// Value is the value of a key, or of a list item that both sides have.
	Value Shape = iota
	// KeyedItem is an item that one side lacks, in a list whose items have names or other keys.
	// If the live object lacks it, Path is that of the list.
	KeyedItem
	// UnkeyedItem is the same in any other list.
	UnkeyedItem
	// Order is the order of a list's items. The values are lists of their keys.
	Order
)

// Key returns the last map key on the field's path.
func (f Field) Key() string { return fieldNameOf(f.Path).key }

// IsAt reports whether the field has exactly this path, in which "*" stands for any list item.
func (f Field) IsAt(keys ...string) bool {
	if len(keys) != len(f.Path) {
		return false
	}
	for i, part := range f.Path {
		if part.InList() != (keys[i] == "*") || !part.InList() && part.Key != keys[i] {
			return false
		}
	}
	return true
}

// isFreeForm reports whether the keys of the map at a path are labels, annotations or data keys.
func isFreeForm(kind resource.GroupKind, parent resource.Path) bool {
	if len(parent) == 1 {
		holdsData := kind == resource.ConfigMap || kind == resource.Secret
		return holdsData && (parent[0].Key == "data" || parent[0].Key == "binaryData")
	}
	if len(parent) == 0 || parent[len(parent)-2].Key != "metadata" {
		return false
	}
	key := parent[len(parent)-1].Key
	return key == "labels" || key == "annotations"
}

// Merge returns the wanted object with the live state of each differing field that takeLive picks.
// It returns want itself if none is picked.
func (h *History) Merge(want *resource.Object, takeLive func(Field) bool) *resource.Object {
	w := walker{history: h, takeLive: takeLive}
	root := Field{Path: make(resource.Path, 0, 24), itemKeys: make([]string, 0, 24), Want: want.Tree(), Live: h.live.Tree()}
	if h.last != nil {
		root.Last = h.last.Tree()
	}
	tree, changed := w.mergeMaps(root)
	if !changed {
		return want
	}
	return want.WithTree(tree)
}

// walker goes through the wanted object, the last input and the live object together. Its methods
// return the merged value and true, or false if that is the wanted value.
type walker struct {
	history  *History
	takeLive func(Field) bool
}

func (f Field) child(part resource.Part, itemKey string) Field {
	return Field{
		Path: append(f.Path, part), itemKeys: append(f.itemKeys, itemKey),
		ParentRemoved: f.ParentRemoved, InRemovedItem: f.InRemovedItem, Displaced: f.Displaced,
	}
}

func (w walker) merge(f Field) (any, bool) {
	switch live := f.Live.(type) {
	case resource.Tree:
		_, wantsMap := f.Want.(resource.Tree)
		_, wasMap := f.Last.(resource.Tree)
		if wantsMap || f.Want == nil && len(live) > 0 && (wasMap || f.Last == nil) {
			return w.mergeMaps(f)
		}
	case []any:
		if resource.Equal(f.Want, live) {
			return nil, false
		}
		if list, ok := w.history.pairItems(f); ok {
			return w.mergeItems(f, list)
		}
	}
	if resource.Equal(f.Want, f.Live) {
		return nil, false
	}
	return f.Live, w.takeLive(f)
}

func (w walker) mergeMaps(f Field) (resource.Tree, bool) {
	want, _ := f.Want.(resource.Tree)
	live, _ := f.Live.(resource.Tree)
	removed := f.Want == nil && f.Last != nil
	f.ParentRemoved = f.ParentRemoved || removed

	var merged resource.Tree
	mergeKey := func(key string) {
		value, changed := w.merge(w.entry(f, key))
		if !changed {
			return
		}
		if merged == nil {
			merged = resource.Clone(want)
		}
		merged[key] = value
		if value == nil {
			delete(merged, key)
		}
	}
	for key := range live {
		mergeKey(key)
	}
	for key := range want {
		if _, seen := live[key]; !seen {
			mergeKey(key)
		}
	}
	if merged == nil && removed {
		// That the map goes is a difference even if it holds only defaults.
		return resource.Tree{}, w.takeLive(f.stillThere(resource.Tree{}))
	}
	return merged, merged != nil
}

// stillThere returns the field as one that the last input set, and that the live object still has.
func (f Field) stillThere(value any) Field {
	f.Last = value
	f.Live = value
	return f
}

func (w walker) entry(parent Field, key string) Field {
	want, _ := parent.Want.(resource.Tree)
	last, _ := parent.Last.(resource.Tree)
	f := parent.child(resource.KeyPart(key), "")
	f.siblings, _ = parent.Live.(resource.Tree)
	f.writtenSiblings = last
	if w.history.last == nil {
		f.writtenSiblings = want
	}
	f.Want = w.read(parent.Path, want, key)
	f.Last = w.read(parent.Path, last, key)
	f.Live = w.read(parent.Path, f.siblings, key)
	f.Displaced = f.Displaced || f.Want == nil && want != nil && displaces(parent, key)
	return f
}

// read knows that the server stores a null label, annotation or data key as an empty one.
func (w walker) read(path resource.Path, entries resource.Tree, key string) any {
	value, found := entries[key]
	if found && value == nil && isFreeForm(w.history.live.GroupKind(), path) {
		return ""
	}
	return value
}
