// Package outputs reads the values that an app declares as its outputs, and shows apps to kubectl
// as InstallationOutputs.
package outputs

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

var outputName = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`)

// Declared returns the outputs that objects declare, sorted by name and without values.
func Declared(objects []*resource.Object) ([]app.Output, error) {
	var outputs []app.Output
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
				outputs = append(outputs, app.Output{Name: name, Resource: obj.Ref(), Path: annotation.Value})
			case !versionOf(first, obj) && !versionOf(obj, first):
				return nil, prepare.AnnotationError(obj, annotation.Name, fmt.Sprintf("not to repeat the output name '%s' of '%s'", name, first))
			}
		}
	}
	slices.SortFunc(outputs, func(a, b app.Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs, nil
}

// versionOf knows the copy that versioned-keep-original makes, with the same annotations.
func versionOf(versioned, original *resource.Object) bool {
	base, _, ok := prepare.SplitVersion(versioned)
	return ok && base == original.Key()
}

// Read returns the output with its value in the live object, which may be nil. The value of a
// sensitive output is left out.
func Read(output app.Output, live *resource.Object, masker *mask.Masker) app.Output {
	output.Type = ""
	output.Value = ""
	output.Sensitive = output.Resource.Key().GroupKind == resource.Secret && secretData.MatchString(output.Path)
	if live == nil {
		return output
	}
	plain := evaluate(output.Path, readable(live))
	masked := evaluate(output.Path, masker.View().Hide(live.WithoutBookkeeping()))
	output.Type = plain.valueType
	// If masking changes the result, the path reaches a masked field, by whatever way.
	output.Sensitive = output.Sensitive || !plain.same(masked)
	if !output.Sensitive {
		output.Value = plain.text()
	}
	return output
}

var secretData = regexp.MustCompile(`^\s*\{?\s*\$?\.?(data|stringData)\b`)

// Reveal returns the output with its value, sensitive or not. A Secret's data is decoded.
func Reveal(output app.Output, live *resource.Object) app.Output {
	var selected selection
	if live != nil {
		selected = evaluate(output.Path, readable(live))
	}
	output.Type = selected.valueType
	output.Value = selected.text()
	return output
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
