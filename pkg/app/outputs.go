package app

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Output is a value that an app produced.
type Output struct {
	Name string `json:"name"`
	// Type is string, number, boolean, array or object, and empty while the value is absent.
	Type      string `json:"type"`
	Sensitive bool   `json:"sensitive"`
	// Value is a string as it is, and anything else as JSON. It is empty for a sensitive output.
	Value string `json:"value"`
	// Resource and Path say where the value is read.
	Resource resource.Ref `json:"resource"`
	Path     string       `json:"path"`
}

// Absent reports whether the path selected nothing.
func (o Output) Absent() bool { return o.Type == "" }

// OutputNames returns the outputs' names.
func OutputNames(outputs []Output) []string {
	var names []string
	for _, output := range outputs {
		names = append(names, output.Name)
	}
	return names
}

var outputName = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`)

// DeclaredOutputs returns the outputs that objects declare, sorted by name and without values.
func DeclaredOutputs(objects []*resource.Object) ([]Output, error) {
	var outputs []Output
	declaredBy := map[string]*resource.Object{}
	for _, obj := range objects {
		for _, annotation := range obj.AnnotationFamily(resource.AnnotationOutput) {
			name := strings.TrimPrefix(annotation.Name[len(resource.AnnotationOutput):], ".")
			if !outputName.MatchString(name) {
				return nil, prepare.AnnotationError(obj, annotation.Name, "to be named "+resource.AnnotationOutput+".<name>")
			}
			if err := checkPath(annotation.Value); err != nil {
				return nil, prepare.AnnotationError(obj, annotation.Name, fmt.Sprintf("to be a JSONPath: %s", err))
			}
			switch first := declaredBy[name]; {
			case first == nil:
				declaredBy[name] = obj
				outputs = append(outputs, Output{Name: name, Resource: obj.Ref(), Path: annotation.Value})
			case !versionOf(first, obj) && !versionOf(obj, first):
				return nil, prepare.AnnotationError(obj, annotation.Name, fmt.Sprintf("not to repeat the output name '%s' of '%s'", name, first))
			}
		}
	}
	slices.SortFunc(outputs, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs, nil
}

// versionOf knows the copy that versioned-keep-original makes, with the same annotations.
func versionOf(versioned, original *resource.Object) bool {
	base, _, ok := prepare.SplitVersion(versioned)
	return ok && base == original.Key()
}

// Read returns the output with its value in the live object, which may be nil. The value of a
// sensitive output is left out.
func (o Output) Read(live *resource.Object, masker *mask.Masker) Output {
	o.Type, o.Value, o.Sensitive = "", "", o.Resource.Key().GroupKind == resource.Secret && secretData.MatchString(o.Path)
	if live == nil {
		return o
	}
	// Whatever masking changes about the result overlaps a masked field, however the path gets there.
	plain, masked := evaluate(o.Path, readable(live)), evaluate(o.Path, masker.View().Hide(live.WithoutBookkeeping()))
	if o.Sensitive = o.Sensitive || !plain.same(masked); !o.Sensitive {
		o.Value = plain.text()
	}
	o.Type = plain.valueType
	return o
}

var secretData = regexp.MustCompile(`^\s*\{?\s*\$?\.?(data|stringData)\b`)

// Reveal returns the type and the value, sensitive or not. A Secret's data is decoded.
func (o Output) Reveal(live *resource.Object) (valueType, value string) {
	selected := evaluate(o.Path, readable(live))
	return selected.valueType, selected.text()
}

// readable returns the object that outputs are read from.
func readable(live *resource.Object) *resource.Object {
	live = live.WithoutBookkeeping()
	data := resource.Map(live.Tree(), "data")
	if live.GroupKind() != resource.Secret || data == nil {
		return live
	}
	decoded := resource.MapLeaves(data, func(leaf any) any {
		encoded, _ := leaf.(string)
		plain, _ := base64.StdEncoding.DecodeString(encoded) // the server has validated it
		return string(plain)
	})
	return live.With(decoded, "data").With(decoded, "stringData")
}
