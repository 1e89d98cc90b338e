// Package mask is the one gate between objects and anything that is printed or stored.
package mask

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Placeholder stands for a masked value in stored annotations and in messages.
const Placeholder = "<-- value not shown"

// Masker knows which fields are secret, and the secret values of the objects it was shown.
// It is safe for concurrent use.
type Masker struct {
	rules []config.PathRule
	// storedMasks has, by UID, the Fields that were masked when a live object was written.
	storedMasks sync.Map
	// inheritedMasks has, by association label, the Fields of objects that are made from a masked template.
	inheritedMasks sync.Map

	mu       sync.Mutex
	objects  []*resource.Object
	scrubber *scrubber
}

// New returns a Masker for the rules.
func New(rules ...[]config.PathRule) *Masker { return &Masker{rules: slices.Concat(rules...)} }

// Fields are the masked paths of one object.
type Fields []resource.Path

// Fields returns the paths that are masked in any of an object's versions, some of which may be
// nil. A rule that matches one side of a diff must hide the other side too.
func (m *Masker) Fields(versions ...*resource.Object) Fields {
	var fields Fields
	for _, rule := range m.rules {
		if slices.ContainsFunc(versions, func(obj *resource.Object) bool { return obj != nil && rule.Matches(obj) }) {
			fields = append(fields, rule.Path)
		}
	}
	for _, obj := range versions {
		if obj != nil {
			fields = append(fields, m.learnedFields(obj)...)
		}
	}
	return fields
}

// Overlap reports whether a field is masked, lies in a masked one, or holds one.
func (f Fields) Overlap(field resource.Path) bool {
	return slices.ContainsFunc(f, func(masked resource.Path) bool { return masked.Overlaps(field) })
}

// Cut shortens a field's path to what may be shown: the keys of a masked map, but none further in.
func (f Fields) Cut(field resource.Path) resource.Path {
	for _, masked := range f {
		if masked.Overlaps(field) {
			field = field[:min(len(field), len(masked)+1)]
		}
	}
	return field
}

// Check fails if a rule's path does not fit the object, since the rule then misses what it meant.
func (m *Masker) Check(obj *resource.Object) error {
	for _, rule := range m.rules {
		if !rule.Matches(obj) {
			continue
		}
		var err error
		editMismatches(rule.Path, obj.Tree(), func(field resource.Path, _ any) (any, bool) {
			err = fmt.Errorf("Masking %s (%s): the path %s of the mask rule at %s does not fit the field %s",
				obj, obj.Origin().At(field), rule.Path, rule.Origin, field)
			return nil, false
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// editMismatches edits each value on the way to a path that is not the map or list which the path expects.
func editMismatches(path resource.Path, tree resource.Tree, edit resource.Edit) resource.Tree {
	for depth := 1; depth < len(path); depth++ {
		tree = path[:depth].Update(tree, func(field resource.Path, value any) (any, bool) {
			_, isMap := value.(resource.Tree)
			_, isList := value.([]any)
			if value == nil || isList && path[depth].InList() || isMap && !path[depth].InList() {
				return nil, false
			}
			return edit(field, value)
		})
	}
	return tree
}

// hidden marks a replaced value, so that overlapping rules do not replace it again.
type hidden struct{ text string }

// replace swaps each masked value for a text. A map keeps its keys and a list its length.
func (f Fields) replace(tree resource.Tree, textFor func(value any) string) resource.Tree {
	if len(f) == 0 {
		return tree
	}
	hide := func(value any) any {
		if _, done := value.(hidden); done {
			return value
		}
		return hidden{textFor(unwrap(value))}
	}
	for _, path := range f {
		tree = editMismatches(path, tree, func(_ resource.Path, value any) (any, bool) { return hide(value), true })
		tree = path.Update(tree, func(_ resource.Path, value any) (any, bool) {
			switch value := value.(type) {
			case nil:
				return nil, false
			case resource.Tree:
				entries := make(resource.Tree, len(value))
				for _, key := range resource.SortedKeys(value) {
					entries[key] = hide(value[key])
				}
				return entries, true
			case []any:
				items := make([]any, len(value))
				for i, item := range value {
					items[i] = hide(item)
				}
				return items, true
			}
			return hide(value), true
		})
	}
	tree, _ = unwrap(tree).(resource.Tree)
	return tree
}

func unwrap(value any) any {
	return resource.MapLeaves(value, func(leaf any) any {
		if mark, ok := leaf.(hidden); ok {
			return mark.text
		}
		return leaf
	})
}

// Strip returns the object as it may be stored: with one fixed text for every masked value.
func (f Fields) Strip(obj *resource.Object) *resource.Object {
	if len(f) == 0 {
		return obj
	}
	return obj.WithTree(f.withCopies().replace(obj.Tree(), func(any) string { return Placeholder }))
}

var (
	annotations = resource.NewPath("metadata", "annotations")
	lastApplied = annotations.Append(resource.KeyPart(resource.AnnotationLastApplied))
)

// withCopies adds the annotation in which kubectl keeps a copy of the whole object.
func (f Fields) withCopies() Fields {
	if len(f) == 0 {
		return nil
	}
	return append(slices.Clip(f), lastApplied)
}

// View masks objects for one piece of output, in which equal values share a number. Numbers go by
// the order of the calls, so a View is for one goroutine.
type View struct {
	masker  *Masker
	numbers map[string]int
}

// View starts the numbering from 1.
func (m *Masker) View() *View { return &View{masker: m, numbers: map[string]int{}} }

// Hide returns the object as it may be shown. Fields that are masked in its other versions are
// hidden as well.
func (v *View) Hide(obj *resource.Object, others ...*resource.Object) *resource.Object {
	if obj == nil {
		return nil
	}
	// A transient object may be a copy of a masked one, as a Pod is of a Deployment's template.
	transient := obj.UID() != "" && len(obj.Owners()) > 0
	if transient {
		obj = obj.Without("metadata", "annotations", resource.AnnotationOriginal)
	}
	fields := v.masker.Fields(append(others, obj)...)
	obj = obj.WithTree(fields.withCopies().replace(obj.Tree(), v.number))
	switch {
	case transient:
		return v.masker.scrubFields(obj, annotations, resource.NewPath("status"), resource.NewPath("spec"), resource.NewPath("data"))
	case len(fields) > 0:
		// Controllers echo fields into annotations and status.
		return v.masker.scrubFields(obj, annotations, resource.NewPath("status"))
	}
	return obj
}

func (v *View) number(value any) string {
	key := string(resource.JSON(value))
	if v.numbers[key] == 0 {
		v.numbers[key] = len(v.numbers) + 1
	}
	return Placeholder + " (#" + strconv.Itoa(v.numbers[key]) + ")"
}
