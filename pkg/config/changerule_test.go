package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var changeRules = map[string]*ChangeRule{
	"upsert after upserting a.io/db": {Action: Upsert, Target: Upsert, Group: "a.io/db"},
	"delete before deleting {name}":  {Action: Delete, Before: true, Target: Delete, Group: "{name}"},
	"upsert  after upserting a":      nil,
	"create after upserting a":       nil,
	"upsert during upserting a":      nil,
	"upsert after upsert a":          nil,
	"upsert after upserting ":        nil,
	"upsert after upserting a/b/c":   nil,
	"upsert after upserting {what}":  nil,
}

func TestParseChangeRule(t *testing.T) {
	for text, want := range changeRules {
		rule, err := ParseChangeRule(text)
		if want == nil {
			require.Error(t, err, text)
			continue
		}
		require.NoError(t, err, text)
		assert.Equal(t, *want, rule)
	}
}

func TestExpandGroup(t *testing.T) {
	group, err := ExpandGroup("a.io/{api-group}-{kind}_{namespace}.{name}", sample("apps/v1 Deployment"))
	require.NoError(t, err)
	assert.Equal(t, "a.io/apps-Deployment_ns.x", group)

	crd := sample("apiextensions.k8s.io/v1 CustomResourceDefinition!").With("b.io", "spec", "group").With("B", "spec", "names", "kind")
	group, err = ExpandGroup("crds-{crd-group}-{crd-kind}", crd)
	require.NoError(t, err)
	assert.Equal(t, "crds-b.io-B", group)

	for name, want := range map[string]string{
		"{api-group}": "has no value", "{crd-kind}": "has no value", "{Name}": "unknown placeholder",
		"a{name": "qualified name", "{kind}/a": "qualified name", "-a": "qualified name", "a..io/b": "qualified name", "": "qualified name",
	} {
		_, err := ExpandGroup(name, sample("v1 Pod"))
		assert.ErrorContains(t, err, want, name)
	}
}

func FuzzChangeRule(f *testing.F) {
	for text := range changeRules {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rule, err := ParseChangeRule(text); err == nil {
			require.Equal(t, text, rule.String())
			group, err := ExpandGroup(rule.Group, sampleObject)
			require.NoError(t, err)
			require.Regexp(t, `^([-a-z0-9.]+/)?[-\w.]+$`, group)
		}
	})
}
