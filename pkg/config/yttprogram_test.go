package config

import (
	"fmt"
	"strings"
	"testing"

	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/template/core"
	"carvel.dev/ytt/pkg/yamlmeta"
	"carvel.dev/ytt/pkg/yamltemplate"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func yamlTemplate(t *testing.T, source string) *template.CompiledTemplate {
	t.Helper()
	documents, err := yamlmeta.NewDocumentSetFromBytes([]byte(source), yamlmeta.DocSetOpts{AssociatedName: overlayFile})
	require.NoError(t, err)
	compiled, err := yamltemplate.NewTemplate(overlayFile, yamltemplate.TemplateOpts{}).Compile(documents)
	require.NoError(t, err)
	return compiled
}

// outcome returns the documents of a template as YAML, or its error.
func outcome(t *testing.T, result any, err error) string {
	t.Helper()
	if err != nil {
		return "error: " + err.Error()
	}
	text, err := result.(*yamlmeta.DocumentSet).AsBytes()
	require.NoError(t, err)
	return string(text)
}

func TestAProgramAndItsValuesBehaveAsYttsOwn(t *testing.T) {
	const start = `#@ load("@ytt:data", "data")
#@ load("@ytt:json", "json")
#@ load("@ytt:yaml", "yaml")
#@ load("@ytt:struct", "struct")
#@ load("@ytt:template", "template")
#@ load("@ytt:overlay", "overlay")
#@ v = data.values
---
`
	values := object(t, "{kind: A, none: null, empty: {}, no-items: [], size: 1.5, spec: {b: 1, a: [{z: true, k: x}]}}").Tree()
	sources := []string{
		"#@ def ports(n):\n#@ for i in range(n):\n- #@ i\n#@ end\n#@ end\n---\na: #@ ports(2)\nb: #@ ports(1)",
		"#@ def part():\nk: v\n#@ end\n---\n_: #@ template.replace(part())",
		"#@yaml/text-templated-strings\n---\n(@= v.kind @)-key: (@= v.spec.a[0].k @)",
		"#@ if/end v.empty:\na: 1\n#@ if/end v.spec:\nb: 1",
		"#@ v.spec.a.append(2)\na: #@ [v.spec, v.spec.a]",
		"#@ def f():\na: #@ fail('inside')\n#@ end\n---\nb: #@ f()",
	}
	for expression := range strings.SplitSeq(`v; str(v); type(v); len(v); dir(v); list(v); dict(v.spec); dict(**v.spec); v["no-items"]; v.none;
		["kind" in v, "x" in v, hasattr(v, "none"), hasattr(v, "x"), getattr(v, "x", 1)]; [v.spec == v.spec, v.spec == v.empty, v.spec != 1];
		v.spec == struct.make(b=1); json.encode(v); yaml.encode(v); struct.decode(v); struct.encode(v).spec.b; sorted(v.spec);
		overlay.apply(v.empty, {}); v.absent; v.kinb; v["absent"]; v[1]; {v: 1}; v + 1; v < v; true; undefined`, ";") {
		sources = append(sources, "a: #@ "+strings.TrimSpace(expression))
	}
	for _, source := range sources {
		own := &modules{template: yamlTemplate(t, start+source)}
		own.values = core.NewGoValueWithOpts(toYtt(values), core.GoValueOpts{MapIsStruct: true}).AsStarlarkValue()
		_, result, err := own.template.Eval(own.thread(), own)
		want := outcome(t, result, err)

		p, err := newYAMLProgram(overlayFile, yamlTemplate(t, start+source))
		require.NoError(t, err)
		for range 2 {
			result, err = p.evaluate(&modules{template: p.launcher, values: toStarlark(values)})
			assert.Equal(t, want, outcome(t, result, err), source)
		}
	}
}

func TestLargeFieldsAreSentWhenTheyAreRead(t *testing.T) {
	large := resource.Tree{}
	for i := range largeField {
		large[fmt.Sprint("key", i)] = fmt.Sprint("value", i)
	}
	obj := resource.Tree{"kind": "A", "metadata": resource.Tree{"name": "a", "labels": large}, "data": large, "text": strings.Repeat("x", 5000)}
	sent, withheld := withholdLargeFields(resource.Tree{"new": obj})
	assert.Equal(t, resource.Tree{"new": resource.Tree{"kind": "A", "metadata": resource.Tree{"name": "a"}}}, sent)
	assert.Len(t, withheld, 3)

	overlay := overlayOf(t, overlayStart+"kind: #@ [data.values.new.metadata.labels.key1, len(data.values.existing.text), dir(data.values._current)]")
	got, err := overlay.Apply(resource.With(obj, nil, "kind"), obj, resource.With(obj, strings.Repeat("y", 6000), "text"))
	require.NoError(t, err)
	assert.Equal(t, resource.With(obj, []any{"value1", int64(6000), []any{"data", "kind", "metadata", "text"}}, "kind"), got)
}

// With small fields nothing is withheld, so what happens to those is what must happen to large ones.
func TestWithheldFieldsAreLeftOutOnlyWhereNoOverlayReachesThem(t *testing.T) {
	const load, all = "#@ load(\"@ytt:overlay\", \"overlay\")\n", "#@overlay/match by=overlay.all\n"
	apply := func(source, padding string) string {
		part := resource.Tree{"a": int64(1), "padding": padding}
		obj := resource.Tree{"kind": "A", "spec": part, "metadata": resource.Tree{"name": "a", "labels": part}}
		got, err := overlayOf(t, load+source).Apply(obj, obj, obj)
		require.NoError(t, err, source)
		return strings.ReplaceAll(string(resource.JSON(got)), padding, "")
	}
	for _, source := range []string{
		all + "---\nkind: B",
		all + "---\nmetadata: {name: b}",
		all + "---\nspec: {a: 2}",
		all + "---\nmetadata: {labels: {a: 2}}",
		all + "---\nkind: B\n" + all + "---\nspec: {a: 2}",
		all + "---\n#@overlay/remove\nspec:",
		all + "---\n#@overlay/remove\nmetadata:",
		all + "---\n#@overlay/replace\nmetadata: {name: b}",
		all + "---\n#@overlay/replace via=lambda left, _: left['labels']['a']\nmetadata:",
		all + "#@overlay/replace\n---\nkind: B",
		all + "#@overlay/match-child-defaults missing_ok=True\n---\nmetadata: {annotations: {a: b}}",
		all + "---\n#@overlay/match by=lambda key, _left, _right: key == 'spec'\nother: {a: 2}",
		all + "---\nmetadata:\n  #@overlay/match by=overlay.subset({'a': 1})\n  other: {a: 2}",
		"#@overlay/match by=overlay.subset({'spec': {'a': 1}})\n---\nkind: B",
	} {
		assert.Equal(t, apply(source, "%"), apply(source, strings.Repeat("%", 5000)), source)
	}
}

func TestAnEncodedFieldIsDecodedOnlyWhenItIsNeeded(t *testing.T) {
	managers := jsontext.Value(`[{"manager":"kubectl"}]`)
	obj := resource.Tree{"kind": "A", "metadata": resource.Tree{"managedFields": managers}}
	got, err := overlayOf(t, overlayStart+"kind: #@ data.values.existing.metadata.managedFields[0].manager").Apply(obj, obj, obj)
	require.NoError(t, err)
	assert.Equal(t, resource.With(obj, "kubectl", "kind"), got)
}
