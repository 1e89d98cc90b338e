package prepare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Missed returns a warning for each field of a rewritten object that looks like a reference to a
// versioned resource, and still has a name that nothing will be deployed under.
func (r References) Missed(obj *resource.Object) []string {
	if len(r.byName) == 0 || obj.GroupKind() == resource.CRD {
		return nil
	}
	var warnings []string
	visitStrings(nil, obj.Tree(), "", func(field resource.Path, name, kindBeside string) {
		for _, target := range r.byName[name] {
			keepsOwnName := target.HasAnnotation(resource.AnnotationVersionedKeepOriginal)
			if keepsOwnName || target.Namespace() != obj.Namespace() || !refersTo(field, kindBeside, target.Kind()) {
				continue
			}
			warnings = append(warnings, fmt.Sprintf("%s: field %s of %s still names '%s', which is deployed only under versioned names. "+
				"Add a template rule for the field, or annotate the %s with %s",
				obj.Origin().At(field), field, obj, name, target.Kind(), resource.AnnotationVersionedKeepOriginal))
		}
	})
	return warnings
}

// visitStrings passes on each string outside metadata and data, with the "kind" of the map that holds it.
func visitStrings(field resource.Path, value any, kindBeside string, visit func(field resource.Path, text, kindBeside string)) {
	switch value := value.(type) {
	case resource.Tree:
		for _, key := range resource.SortedKeys(value) {
			if key != "metadata" && key != "data" && key != "stringData" {
				visitStrings(append(field, resource.KeyPart(key)), value[key], resource.String(value, "kind"), visit)
			}
		}
	case []any:
		for i, item := range value {
			visitStrings(append(field, resource.IndexPart(i)), item, "", visit)
		}
	case string:
		visit(field, value, kindBeside)
	}
}

// refersTo guesses from its name whether a field refers to a kind: secretName, configMapRef.name, {kind, name}.
func refersTo(field resource.Path, kindBeside, kind string) bool {
	keys := slices.DeleteFunc(slices.Clone(field), resource.Part.InList)
	key := keys[len(keys)-1].Key
	if key == "name" && len(keys) > 1 {
		if kindBeside != "" {
			return kindBeside == kind
		}
		key = keys[len(keys)-2].Key
	}
	return strings.Contains(strings.ToLower(key), strings.ToLower(kind)) || kind == "Secret" && key == "credentialName"
}
