package consequence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/consequence"
)

func TestLabelsAndAnnotationsAreCountedApart(t *testing.T) {
	fields := func(v string) string {
		return strings.ReplaceAll("metadata: {labels: {a: V, b: V}, annotations: {c: V}}, data: {d: V, e: V}", "V", v)
	}
	line := consequence.Lines(effects(t, nil, change(t, "ConfigMap", "a", fields("old"), fields("new"))), "shop")[0]

	assert.Len(t, line.MainDetails(), 2)
	for shown, want := range []string{"2 fields, 1 annotation, 2 labels", "1 more field, 1 annotation, 2 labels", "1 annotation, 2 labels", "2 labels"} {
		assert.Equal(t, want, line.Phrases(consequence.FullTexts(line.Details[:shown]))[shown])
	}
}

func TestValuesReadAsWhatTheyAre(t *testing.T) {
	long := strings.Repeat("word ", 20)
	for _, test := range []struct{ before, after, full, brief string }{
		{"args: [--a, --metrics=false]", "args: [--a]", "-args[--metrics] (was false)", "-args[--metrics] (was false)"},
		{"args: [--a]", "args: [--a, --metrics=false]", "+args[--metrics] false", "+args[--metrics] false"},
		{"args: [--a, --level=2]", "args: [--a]", "-args[--level] (was 2)", "-args[--level]"},
		{"args: [--a, --b]", "args: [--a]", "-args[--b]", "-args[--b]"},
		{"args: [--a=x]", "args: [--a=]", `args[--a] x -> ""`, "args[--a]"},
		{"a: 1, enabled: false", "a: 1", "-enabled (was false)", "-enabled (was false)"},
		{"host: db", `host: "db "`, `host "db" -> "db "`, "host"},
		{"host: db", `host: "db\n"`, `host "db" -> "db\n"`, "host"},
		{"host: db", `host: " other"`, `host db -> " other"`, "host"},
		{"host: db", `host: ""`, `host db -> ""`, "host"},
		{"a: 1", `a: 1, host: " "`, `+host " "`, "+host"},
		{`text: "` + long + `"`, "text: " + long, "text (only white space)", "text"},
		{"port: 80", `port: "80"`, `port 80 -> "80"`, "port"},
	} {
		line := consequence.Lines(effects(t, nil, change(t, "Database", "a", "spec: {"+test.before+"}", "spec: {"+test.after+"}")), "shop")[0]
		assert.Equal(t, []string{test.full}, consequence.FullTexts(line.Details))
		assert.Equal(t, test.brief, line.Details[0].Brief)
	}
}

func TestNewValidationRulesAreNamed(t *testing.T) {
	size := func(keywords string) string {
		return crd(version("v1", "served: true", "properties: {size: {"+keywords+"}}"))
	}
	const one = "x-kubernetes-validations: [{rule: self > 0, message: small}]"
	const two = "x-kubernetes-validations: [{rule: self > 0, message: small}, {rule: self < 9}]"
	for _, test := range []struct{ before, after, want string }{
		{"type: integer", "type: integer, " + one, "new validation rules; +rule for spec.size"},
		{one, two, "new validation rules; +rule for spec.size"},
		{one, strings.Replace(one, "0", "1", 1), "new validation rules; +rule for spec.size"},
		{"type: string", "type: integer, " + one, "new validation rules; 1 field redefined; +rule for spec.size"},
		{one, strings.Replace(one, "small", "tiny", 1), "1 field redefined"},
		{two, one, "1 field redefined"},
	} {
		assert.Equal(t, []string{"~ crd/a " + test.want}, texts(effects(t, nil, change(t, "CustomResourceDefinition", "a", size(test.before), size(test.after)))))
	}
}
