package consequence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// Schema is what changes in a CustomResourceDefinition. A field is named like spec.ports[].name,
// after its version and a colon if the CRD has several. Fields within it are not named as well.
type Schema struct {
	VersionsAdded   []string `json:"versionsAdded,omitempty"`
	VersionsRemoved []string `json:"versionsRemoved,omitempty"`
	// Serving has the changes to which versions are served and stored.
	Serving       []string `json:"serving,omitempty"`
	FieldsAdded   []string `json:"fieldsAdded,omitempty"`
	FieldsRemoved []string `json:"fieldsRemoved,omitempty"`
	// FieldsRequired were optional, and FieldsChanged have another type, default or validation.
	FieldsRequired []string `json:"fieldsRequired,omitempty"`
	FieldsChanged  []string `json:"fieldsChanged,omitempty"`
	// FieldsWithNewRules are those of FieldsChanged that gain a CEL rule, or whose rule is rewritten.
	FieldsWithNewRules []string `json:"fieldsWithNewRules,omitempty"`
	Descriptions       int      `json:"descriptions"`

	// redefined are those of FieldsChanged that change in another way.
	redefined []string
}

func versionsOf(crd *resource.Object) []string {
	var names []string
	for _, version := range resource.Maps(treeOf(crd), "spec", "versions") {
		names = append(names, resource.String(version, "name"))
	}
	return names
}

func (e *Effects) takeSchema(c Change) {
	if c.Ref.Key().GroupKind != resource.CRD || c.After == nil {
		return
	}
	before := versionsOf(c.Before)
	after := versionsOf(c.After)
	s := &Schema{VersionsAdded: missingFrom(before, after), VersionsRemoved: missingFrom(after, before)}
	others := len(e.Rest)
	e.take(func(field treediff.Field) bool {
		path := field.Path
		if !path.HasPrefix("spec", "versions") || len(path) < 3 {
			return false
		}
		version := path[2].Name
		switch inVersion := path[3:]; {
		case len(inVersion) == 0:
		case inVersion.HasPrefix("served") && field.After == true:
			s.Serving = append(s.Serving, "serves "+version)
		case inVersion.HasPrefix("served"):
			s.Serving = append(s.Serving, "stops serving "+version)
		case inVersion.HasPrefix("storage"):
		case inVersion.HasPrefix("schema", "openAPIV3Schema") && len(after) > 1:
			s.noteField(version+":", inVersion[2:], field)
		case inVersion.HasPrefix("schema", "openAPIV3Schema"):
			s.noteField("", inVersion[2:], field)
		case inVersion.FromEnd(0) == "description":
			s.Descriptions++
		default:
			return false
		}
		return true
	})
	if stored := storedVersion(c.After); c.Before != nil && stored != storedVersion(c.Before) {
		s.Serving = append(s.Serving, "stores "+stored)
	}
	s.FieldsChanged = missingFrom(nil, s.FieldsChanged)
	s.FieldsWithNewRules = missingFrom(nil, s.FieldsWithNewRules)
	s.redefined = missingFrom(nil, s.redefined)
	if len(e.Rest) < others || c.Before == nil {
		e.Schema = s
	}
}

func storedVersion(crd *resource.Object) string {
	versions := resource.Maps(crd.Tree(), "spec", "versions")
	if at := slices.IndexFunc(versions, func(version resource.Tree) bool { return resource.Bool(version, "storage") }); at >= 0 {
		return resource.String(versions[at], "name")
	}
	return ""
}

// noteField takes the path of a change within a schema.
func (s *Schema) noteField(prefix string, path treediff.Path, field treediff.Field) {
	name, keyword := splitSchemaPath(path)
	named := func(name string) string { return prefix + cmp.Or(strings.TrimPrefix(name, "."), "the root") }
	switch {
	case len(keyword) == 0 && field.Added:
		s.FieldsAdded = append(s.FieldsAdded, named(name))
	case len(keyword) == 0 && field.Removed:
		s.FieldsRemoved = append(s.FieldsRemoved, named(name))
	case keyword.FromEnd(0) == "description":
		s.Descriptions++
	case keyword.HasPrefix("required") && field.Reordered:
	case keyword.HasPrefix("required") && !field.Removed:
		required, isList := field.After.([]any)
		if !isList {
			required = []any{field.After}
		}
		for _, child := range required {
			s.FieldsRequired = append(s.FieldsRequired, named(fmt.Sprint(name, ".", child)))
		}
	case isNewRule(keyword, field):
		s.FieldsChanged = append(s.FieldsChanged, named(name))
		s.FieldsWithNewRules = append(s.FieldsWithNewRules, named(name))
	default:
		s.FieldsChanged = append(s.FieldsChanged, named(name))
		s.redefined = append(s.redefined, named(name))
	}
}

func isNewRule(keyword treediff.Path, field treediff.Field) bool {
	return keyword.HasPrefix("x-kubernetes-validations") && (len(keyword) == 2 && field.Added || keyword.FromEnd(0) == "rule")
}

// splitSchemaPath returns the field of a custom resource that a path is about, and what follows that.
func splitSchemaPath(path treediff.Path) (field string, keyword treediff.Path) {
	for {
		switch {
		case len(path) > 1 && path.HasPrefix("properties"):
			field += "." + path[1].Name
			path = path[2:]
		case len(path) > 1 && path.HasPrefix("items"):
			field += "[]"
			path = path[1:]
		case len(path) > 1 && path.HasPrefix("additionalProperties"):
			field += ".*"
			path = path[1:]
		default:
			return field, path
		}
	}
}
