package preflight

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// schemaComparison finds where a new schema rejects, drops or alters what the old one accepted.
type schemaComparison struct {
	version string
	found   []violation
}

func (s *schemaComparison) report(check string, field resource.Path, format string, args ...any) {
	prefix := fmt.Sprintf("version %q, field %s: ", s.version, cmp.Or(field.String(), "(root)"))
	s.found = append(s.found, violation{check, prefix + fmt.Sprintf(format, args...)})
}

func (s *schemaComparison) compare(field resource.Path, old, next resource.Tree) {
	from := resource.String(old, "type")
	to := resource.String(next, "type")
	widened := to == "" || from == "integer" && to == "number"
	if from != to && !widened {
		s.report("NoTypeChange", field, "type changed from %q to %q", from, to)
		return
	}
	if !resource.Equal(old["default"], next["default"]) {
		s.report("NoDefaultChange", field, "default added, changed or removed")
	}
	s.compareEnums(field, resource.List(old, "enum"), resource.List(next, "enum"))
	s.compareLimits(field, old, next)
	for _, name := range resource.Strings(next, "required") {
		if !slices.Contains(resource.Strings(old, "required"), name) {
			s.report("NoRequiredFieldAdded", field.Append(resource.KeyPart(name)), "now required")
		}
	}
	s.compareChildren(field, old, next)
}

func (s *schemaComparison) compareChildren(field resource.Path, old, next resource.Tree) {
	child := func(part resource.Part, keys ...string) {
		from := resource.Map(old, keys...)
		to := resource.Map(next, keys...)
		switch {
		case from == nil:
		case to == nil:
			s.report("NoExistingFieldRemoved", field.Append(part), "removed")
		case !resource.Equal(from, to):
			s.compare(field.Append(part), from, to)
		}
	}
	for _, name := range resource.SortedKeys(resource.Map(old, "properties")) {
		child(resource.KeyPart(name), "properties", name)
	}
	child(resource.AllIndexes, "items")
	child(resource.AllIndexes, "additionalProperties")

	const keepsUnknown = "x-kubernetes-preserve-unknown-fields"
	if resource.Bool(old, keepsUnknown) && !resource.Bool(next, keepsUnknown) {
		s.report("NoExistingFieldRemoved", field, "unknown fields are no longer preserved")
	}
}

func (s *schemaComparison) compareEnums(field resource.Path, old, next []any) {
	if len(next) == 0 {
		return
	}
	if len(old) == 0 {
		s.report("NoEnumNarrowed", field, "enum added")
	}
	for _, value := range old {
		if !slices.ContainsFunc(next, func(kept any) bool { return resource.Equal(value, kept) }) {
			s.report("NoEnumNarrowed", field, "enum value %s removed", resource.JSON(value))
		}
	}
}

// limits lists the schema's bounds, each with the direction in which it tightens.
var limits = []struct {
	name    string
	tighter int
}{
	{"minimum", +1}, {"minLength", +1}, {"minItems", +1}, {"minProperties", +1},
	{"maximum", -1}, {"maxLength", -1}, {"maxItems", -1}, {"maxProperties", -1},
}

func (s *schemaComparison) compareLimits(field resource.Path, old, next resource.Tree) {
	const check = "NoLimitTightened"
	for _, limit := range limits {
		from, had := number(old[limit.name])
		to, has := number(next[limit.name])
		switch {
		case has && !had:
			s.report(check, field, "%s of %v added", limit.name, next[limit.name])
		case has && cmp.Compare(to, from) == limit.tighter:
			s.report(check, field, "%s changed from %v to %v", limit.name, old[limit.name], next[limit.name])
		}
	}
	for _, flag := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if resource.Bool(next, flag) && !resource.Bool(old, flag) {
			s.report(check, field, "%s added", flag)
		}
	}
}

func number(value any) (float64, bool) {
	if whole, ok := value.(int64); ok {
		return float64(whole), true
	}
	fraction, ok := value.(float64)
	return fraction, ok
}
