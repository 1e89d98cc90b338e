package manifest

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// wrongType is a metadata field whose value has the wrong type.
type wrongType struct {
	field resource.Path
	want  string
	value any
}

func (w *wrongType) String() string {
	return w.field.String() + " must be " + w.want + DescribeMismatch(w.want, w.value)
}

// DescribeMismatch ends a message that says which type a value must have, as in ", but is a number".
func DescribeMismatch(want string, value any) string {
	text := ", but is " + Describe(value)
	switch value.(type) {
	case bool, int64, float64:
		if want == "a string" {
			return text + "; put it in quotes"
		}
	}
	return text
}

var nameFields = [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "generateName"}, {"metadata", "namespace"}}

var (
	ownMetadata = []resource.Path{resource.NewPath("metadata")}
	// allMetadata adds the templates of built-in kinds. In a custom resource those fields may be anything.
	allMetadata = []resource.Path{
		resource.NewPath("metadata"),
		resource.NewPath("spec", "template", "metadata"),
		resource.NewPath("spec", "jobTemplate", "metadata"),
		resource.NewPath("spec", "jobTemplate", "spec", "template", "metadata"),
		resource.NewPath("spec", "volumeClaimTemplates", "*", "metadata"),
	}
)

// checkMetadata requires names, labels and annotations to be strings. It returns the tree with "" for
// each null label and annotation, which is what the cluster stores when kubectl sends one.
func checkMetadata(tree resource.Tree) (resource.Tree, *wrongType) {
	for _, keys := range nameFields {
		value, _ := resource.Get(tree, keys...)
		if _, ok := value.(string); !ok && value != nil {
			return nil, &wrongType{field: resource.NewPath(keys...), want: "a string", value: value}
		}
	}
	paths := allMetadata
	group, _ := resource.SplitAPIVersion(resource.String(tree, "apiVersion"))
	if tree["spec"] == nil || (resource.GroupKind{Group: group}).Custom() {
		paths = ownMetadata
	}
	var wrong *wrongType
	for _, path := range paths {
		tree = path.Update(tree, func(field resource.Path, value any) (any, bool) {
			metadata, ok := value.(resource.Tree)
			if !ok && value != nil {
				wrong = &wrongType{field: slices.Clone(field), want: "a map", value: value}
			}
			changed := false
			for _, name := range []string{"labels", "annotations"} {
				if allStrings(metadata[name]) {
					continue
				}
				entries, problem := withoutNulls(metadata[name], field.Append(resource.KeyPart(name)))
				if problem != nil {
					wrong = problem
					break
				}
				metadata = resource.With(metadata, entries, name)
				changed = true
			}
			return metadata, changed
		})
		if wrong != nil {
			return nil, wrong
		}
	}
	return tree, nil
}

func allStrings(value any) bool {
	entries, ok := value.(resource.Tree)
	for _, entry := range entries {
		if _, ok := entry.(string); !ok {
			return false
		}
	}
	return ok || value == nil
}

func withoutNulls(value any, field resource.Path) (resource.Tree, *wrongType) {
	entries, ok := value.(resource.Tree)
	if !ok {
		return nil, &wrongType{field: field, want: "a map", value: value}
	}
	entries = resource.Clone(entries)
	for _, key := range resource.SortedKeys(entries) {
		switch entries[key].(type) {
		case string:
		case nil:
			entries[key] = ""
		default:
			return nil, &wrongType{field: field.Append(resource.KeyPart(key)), want: "a string", value: entries[key]}
		}
	}
	return entries, nil
}
