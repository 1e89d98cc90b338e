package drift

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// maxAnnotationBytes is the server's limit on all annotations of an object together.
const maxAnnotationBytes = 256 << 10

// Stamp adds the annotations that go with every write: the object's identity, and the input that it
// came from or, if that is too large or not wanted, a hash of the input.
func Stamp(target, input *resource.Object, masked mask.Fields) *resource.Object {
	const roomForLater = 4 << 10 // for the rest of the bookkeeping, and for what controllers add
	annotations := resource.With(target.Annotations(), target.Identity(), resource.AnnotationIdentity)
	stored := storedForm(input, masked)
	size := len(stored) + roomForLater
	for name := range annotations {
		size += len(name) + len(resource.String(annotations, name))
	}
	// kapp would take a hash for a change and make a new version, and plain data compares well without one.
	holdsData := input.GroupKind() == resource.ConfigMap || input.GroupKind() == resource.Secret
	versionedData := holdsData && input.HasAnnotation(resource.AnnotationVersioned)
	if size <= maxAnnotationBytes && !input.HasAnnotation(resource.AnnotationDisableOriginal) {
		annotations[resource.AnnotationOriginal] = stored
	} else if !versionedData {
		annotations[resource.AnnotationOriginalHash] = hashOf(input, masked)
	}
	return target.With(annotations, "metadata", "annotations")
}

func storedForm(input *resource.Object, masked mask.Fields) string {
	return string(resource.JSON(WithoutMaskedValues(input, masked).Tree()))
}

// WithoutMaskedValues returns an input as it may be stored. A Secret's empty keys stay empty, so
// that they are known as placeholders without the manifests.
func WithoutMaskedValues(input *resource.Object, masked mask.Fields) *resource.Object {
	stripped := masked.Strip(input)
	if input.GroupKind() == resource.Secret {
		for _, field := range []string{"data", "stringData"} {
			for key, value := range resource.Map(input.Tree(), field) {
				if value == "" {
					stripped = stripped.With("", field, key)
				}
			}
		}
	}
	return stripped
}

func hashOf(input *resource.Object, masked mask.Fields) string {
	sum := sha256.Sum256(resource.JSON(masked.Strip(input).Tree()))
	return hex.EncodeToString(sum[:16])
}

// WrittenFrom reports whether a live object was last written from this input, but for masked values.
func WrittenFrom(live, input *resource.Object, masked mask.Fields) bool {
	if stored, found := live.Annotation(resource.AnnotationOriginal); found {
		return stored == storedForm(input, masked)
	}
	hash, found := live.Annotation(resource.AnnotationOriginalHash)
	return found && hash == hashOf(input, masked)
}

// LastInput returns the input that a live object was last written from, with mask.Placeholder for
// each value that davit masked. For an object that neither davit nor kapp has written, it is what
// kubectl applied. It is nil if no input is stored. What kapp and kubectl stored is not masked.
func LastInput(live *resource.Object) *resource.Object {
	annotation := resource.AnnotationOriginal
	if live.Transient() && !live.HasAnnotation(annotation) {
		annotation = resource.AnnotationLastApplied
	}
	stored, found := live.Annotation(annotation)
	if !found {
		return nil
	}
	// Controllers copy annotations, so the stored input may be that of the object's parent.
	last, err := resource.ParseObject([]byte(stored))
	if err != nil || last.Key() != live.Key() {
		return nil
	}
	return last
}

// FillMasked returns the last input with the values of another version of the object in place of
// its placeholders, where that version has them.
func FillMasked(last, from *resource.Object) *resource.Object {
	tree, _ := fillMasked(last.Tree(), from.Tree()).(resource.Tree)
	return last.WithTree(tree)
}

func fillMasked(last, from any) any {
	switch last := last.(type) {
	case resource.Tree:
		entries, _ := from.(resource.Tree)
		filled := make(resource.Tree, len(last))
		for key, value := range last {
			filled[key] = fillMasked(value, entries[key])
		}
		return filled
	case []any:
		items, _ := from.([]any)
		filled := make([]any, len(last))
		for i, item := range last {
			filled[i] = fillMasked(item, counterpart(last, i, items))
		}
		return filled
	}
	if last == mask.Placeholder && from != nil {
		return from
	}
	return last
}

// counterpart returns the item that stands for list[i] in another version of the list, or nil. It
// goes by position only where that cannot give one item the secret of another.
func counterpart(list []any, i int, other []any) any {
	nameOf := func(item any) string {
		fields, _ := item.(resource.Tree)
		return resource.String(fields, "name")
	}
	name := nameOf(list[i])
	if name == "" || name == mask.Placeholder {
		if len(list) != len(other) {
			return nil
		}
		return other[i]
	}
	if i < len(other) && nameOf(other[i]) == name {
		return other[i]
	}
	if at := slices.IndexFunc(other, func(item any) bool { return nameOf(item) == name }); at >= 0 {
		return other[at]
	}
	return nil
}
