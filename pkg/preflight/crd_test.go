package preflight_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/preflight"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	upgradeFailed = `preflight checks failed: running preflight check "CRDUpgradeSafety": validation for safe CRD upgrades failed`
	finding       = "\nCustomResourceDefinition things.example.test failed upgrade safety validation. "
)

func crd(t *testing.T, scope, version, specSchema string) *resource.Object {
	t.Helper()
	return object(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", `metadata: {name: things.example.test},
		spec: {scope: `+scope+`, versions: [{name: `+version+`, schema: {openAPIV3Schema: {properties: {spec: {`+specSchema+`}}}}}]}`)
}

func upgrade(t *testing.T, from, to *resource.Object) error {
	t.Helper()
	c := &cluster{objects: []*resource.Object{from.With([]any{"v1"}, "status", "storedVersions")}}
	changes := []preflight.Change{{Verb: preflight.Update, Object: to, Existing: from}}
	return preflight.Run(t.Context(), c, changes, []string{config.CRDUpgradeSafety}, nil)
}

func TestScopeAndStoredVersionsMustStay(t *testing.T) {
	assert.EqualError(t, upgrade(t, crd(t, "Namespaced", "v1", ""), crd(t, "Cluster", "v2", "")), upgradeFailed+
		finding+`"NoScopeChange" validation failed: scope changed from "Namespaced" to "Cluster"`+
		finding+`"NoStoredVersionRemoved" validation failed: stored version "v1" removed`)
}

func TestNewCRDIsSafe(t *testing.T) {
	changes := []preflight.Change{change(preflight.Create, crd(t, "Cluster", "v1", ""))}
	assert.NoError(t, preflight.Run(t.Context(), &cluster{}, changes, []string{config.CRDUpgradeSafety}, nil))
}

func TestSchemaChanges(t *testing.T) {
	for _, tt := range []struct{ from, to, check, want string }{
		{from: `properties: {a: {}}, required: [a]`, to: `properties: {a: {description: text}, b: {default: 1, required: [c]}}`},
		{from: `type: integer, enum: [1], minimum: 1, maximum: 2`, to: `type: number, enum: [1, 2], minimum: 0.5`},
		{`properties: {a: {properties: {b: {}}}}`, ``, "NoExistingFieldRemoved", "spec.a: removed"},
		{`x-kubernetes-preserve-unknown-fields: true`, ``, "NoExistingFieldRemoved", "spec: unknown fields are no longer preserved"},
		{`items: {}`, `items: {required: [a]}`, "NoRequiredFieldAdded", "spec[*].a: now required"},
		{`enum: [a, b]`, `enum: [b, c]`, "NoEnumNarrowed", `spec: enum value "a" removed`},
		{``, `enum: [a]`, "NoEnumNarrowed", "spec: enum added"},
		{`default: a`, `default: b`, "NoDefaultChange", "spec: default added, changed or removed"},
		{`additionalProperties: {type: string}`, `additionalProperties: {type: object}`, "NoTypeChange", `spec[*]: type changed from "string" to "object"`},
		{`maxLength: 5`, `maxLength: 4`, "NoLimitTightened", "spec: maxLength changed from 5 to 4"},
		{`minimum: 1`, `minimum: 1.5`, "NoLimitTightened", "spec: minimum changed from 1 to 1.5"},
		{``, `maxItems: 3`, "NoLimitTightened", "spec: maxItems of 3 added"},
		{`maximum: 1`, `maximum: 1, exclusiveMaximum: true`, "NoLimitTightened", "spec: exclusiveMaximum added"},
	} {
		if err := upgrade(t, crd(t, "Cluster", "v1", tt.from), crd(t, "Cluster", "v1", tt.to)); tt.check == "" {
			assert.NoError(t, err)
		} else {
			assert.EqualError(t, err, upgradeFailed+finding+`"`+tt.check+`" validation failed: version "v1", field `+tt.want)
		}
	}
}
