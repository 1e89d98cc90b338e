package mask

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Fields are the masked paths of one object.
type Fields []resource.Path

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
	f = f.withStrayFields(obj)
	if len(f) == 0 {
		return obj
	}
	return obj.WithTree(f.withCopies().replace(obj.Tree(), func(any) string { return Placeholder }))
}

var annotations = resource.NewPath("metadata", "annotations")

func annotationPath(name string) resource.Path { return annotations.Append(resource.KeyPart(name)) }

// copyAnnotations are where kubectl and kapp keep copies of an object's fields, earlier values included.
var copyAnnotations = Fields{
	annotationPath(resource.AnnotationLastApplied),
	annotationPath(resource.AnnotationOriginal),
	annotationPath(resource.AnnotationOriginalDiff),
	annotationPath(resource.AnnotationOriginalDiffFull),
}

// withCopies adds copyAnnotations, if anything is masked.
func (f Fields) withCopies() Fields {
	if len(f) == 0 {
		return nil
	}
	return slices.Concat(f, copyAnnotations)
}
