package validate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMeantAnnotation(t *testing.T) {
	for name, want := range map[string]string{
		"kapp.k14s.io/delete-stategy":  "kapp.k14s.io/delete-strategy",
		"kapp.k8s.io/delete-strategy":  "kapp.k14s.io/delete-strategy",
		"kapp.k14s.io/deleteStrategy":  "kapp.k14s.io/delete-strategy",
		"helm.sh/resource_policy":      "helm.sh/resource-policy",
		"davit.dev/allow-dataloss":     "davit.dev/allow-data-loss",
		"kapp.k14s.io/change-rules.db": "kapp.k14s.io/change-rule.db",
		"kapp.k14s.io/change-rule.a":   "",
		"kapp.k14s.io/update-strategy": "",
		"kapp.k14s.io/original":        "",
		"davit.dev/output.url":         "",
		"helm.sh/hook":                 "",
		"example.com/delete-strategy":  "",
	} {
		assert.Equal(t, want, meantAnnotation(name), name)
	}
}
