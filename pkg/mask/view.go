package mask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// View masks objects for one piece of output, in which equal values share a number. Numbers go by
// the order of the calls, so a View is for one goroutine.
type View struct {
	masker  *Masker
	numbers map[valueKey]int
}

// valueKey holds a string as it is, which takes no copy, and any other value as JSON.
type valueKey struct{ text, json string }

// View starts the numbering from 1.
func (m *Masker) View() *View { return &View{masker: m, numbers: map[valueKey]int{}} }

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
	fields := v.masker.Fields(append(slices.Clip(others), obj)...).withStrayFields(obj)
	fields = append(fields, v.masker.foreignAnnotations(obj)...)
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
	text, isText := value.(string)
	key := valueKey{text: text}
	if !isText {
		key.json = string(resource.JSON(value))
	}
	if v.numbers[key] == 0 {
		v.numbers[key] = len(v.numbers) + 1
	}
	return Placeholder + " (#" + strconv.Itoa(v.numbers[key]) + ")"
}

// scrubFields hides learned values in the strings at and below the paths.
func (m *Masker) scrubFields(obj *resource.Object, paths ...resource.Path) *resource.Object {
	tree := obj.Tree()
	for _, path := range paths {
		tree = path.Update(tree, func(_ resource.Path, value any) (any, bool) {
			return resource.MapLeaves(value, func(leaf any) any {
				if text, ok := leaf.(string); ok && !strings.HasPrefix(text, Placeholder) {
					return m.Scrub(text)
				}
				return leaf
			}), true
		})
	}
	return obj.WithTree(tree)
}
