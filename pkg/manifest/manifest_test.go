package manifest

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	kubectl "sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/resource"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func configMapJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func mustParse(t *testing.T, text string) *Input {
	t.Helper()
	in, err := Parse("in.yml", []byte(text))
	require.NoError(t, err)
	return in
}

// listing returns "name:line" for each object.
func listing(in *Input) string {
	var entries []string
	for _, obj := range in.Objects() {
		entries = append(entries, fmt.Sprintf("%s:%d", obj.Name(), obj.Origin().Line))
	}
	return strings.Join(entries, " ")
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var (
	yamlA, yamlB = configMap("a"), configMap("b")
	jsonA, jsonB = configMapJSON("a"), configMapJSON("b")
	two          = yamlA + "---\n" + yamlB
)

var layouts = map[string]struct{ text, want string }{
	"documents":           {two, "a:1 b:6"},
	"empty documents":     {"# top\n---\n---\n" + yamlA + "--- # note\n# none\n---\n" + yamlB + "---", "a:4 b:11"},
	"nothing":             {"\n# comment\n", ""},
	"end markers":         {yamlA + "...\n" + yamlB + "... # end\n...\n", "a:1 b:6"},
	"directives":          {"%YAML 1.1\n---\n" + yamlA + "...\n%YAML 1.2\n---\n" + yamlB, "a:3 b:10"},
	"marker in a block":   {yamlA + "x: |\n  ---\n  ...\n---x: 1\n---\n" + yamlB, "a:1 b:10"},
	"CRLF":                {strings.ReplaceAll(two, "\n", "\r\n"), "a:1 b:6"},
	"CR":                  {strings.ReplaceAll(two, "\n", "\r"), "a:1 b:6"},
	"UTF-16LE":            {utf16(unicode.LittleEndian, two), "a:1 b:6"},
	"UTF-16BE JSON":       {utf16(unicode.BigEndian, jsonA+jsonB), "a:1 b:1"},
	"joined with BOMs":    {"\ufeff" + yamlA + "\ufeff---\n\ufeff" + yamlB, "a:1 b:6"},
	"Latin-1 comment":     {"# caf\xe9\n" + yamlA, "a:2"},
	"JSON stream":         {jsonA + "\n\n" + jsonB + "\ufeff" + configMapJSON("c"), "a:1 b:3 c:3"},
	"JSON array":          {"[\n\t" + jsonA + ",\n\t" + jsonB + "\n]", "a:2 b:3"},
	"JSON among YAML":     {yamlA + "---\n" + jsonB + "\n" + jsonA + "\n---\n" + yamlB, "a:1 b:6 a:7 b:9"},
	"JSON surrogates":     {configMapJSON(`\ud83d\ude00\/`), "😀/:1"},
	"flow style":          {"{kind: A, metadata: {name: a}}\n--- {kind: A, metadata: {name: b}}", "a:1 b:2"},
	"nested lists":        {"kind: List\nitems:\n- " + jsonA + "\n- kind: List\n  items:\n  - " + jsonB, "a:3 b:6"},
	"empty lists":         {"kind: List\nitems: []\n---\nkind: PodList\nitems:\n", ""},
	"items of a resource": {"kind: AllowList\nmetadata: {name: a}\nitems: [x]\n---\nkind: Cart\nmetadata: {name: b}\nitems: []", "a:1 b:5"},
	"maps as items":       {"kind: Cart\nmetadata: {name: a}\nitems: [{kind: fruit}]", "a:1"},
}

func TestLayouts(t *testing.T) {
	for name, test := range layouts {
		t.Run(name, func(t *testing.T) {
			in := mustParse(t, test.text)
			assert.Equal(t, test.want, listing(in))
			assert.Empty(t, in.Warnings)
		})
	}
}

func TestItemsTakeTheTypeOfTheirList(t *testing.T) {
	in := mustParse(t, "apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: a}}]")
	assert.Equal(t, "secret/a (v1) cluster", in.Objects()[0].String())
}

func TestValuesAreReadAsKubectlReadsThem(t *testing.T) {
	values := strings.Fields(`y N yes OFF True tRUE ~ null Null "yes" '1' 0644 0o17 089 0x1F 0b11 -0b11 1_000 +1 -0 1.0 1.50 .5 ._5 1. 1e3 1e400
		1e-7 1.2.3 1:30 -a + . .. 0x 0x1p-2 -Infinity 1e 2024-01-02 2024-01-02T03:04:05Z 9007199254740993 -9223372036854775808
		18446744073709551615 99999999999999999999 = <<x 500m`)
	values = append(values, "", "!!str 12", "!!int '12'", "!!float 3", "!!bool yes", "!!null ~", "!!binary aGn/", "!!timestamp 2024-01-02",
		"!custom 12", "|+\n  a\n\n", ">-\n  a\n  b", "{on: 1, 0644: 2, 1.50: 3, 80: 4}", "{a: 1, a: 2}", "[&a {b: 1}, *a]", "[&k a, {*k : 1}]",
		"[&a {b: 1, c: 1}, {<<: *a, b: 2}, {b: 2, <<: *a}, {<<: [{b: 3}, *a]}, {'<<': 1}]")
	for _, value := range values {
		text := "value: " + value + "\n"
		json, err := kubectl.YAMLToJSON([]byte(text))
		require.NoError(t, err, value)
		want, err := resource.ParseObject(json)
		require.NoError(t, err, value)
		assert.Equal(t, want.Tree(), mustParse(t, text).Objects()[0].Tree(), value)
	}
}

func TestNullLabelsAreEmpty(t *testing.T) {
	obj := mustParse(t, yamlA+"  labels: {a: , b: x}\n  annotations:\n  namespace:\n").Objects()[0]
	assert.Equal(t, resource.Tree{"a": "", "b": "x"}, obj.Labels())
}

func TestTemplatesOfCustomResourcesAreNotChecked(t *testing.T) {
	assert.Len(t, mustParse(t, "apiVersion: a.io/v1\nspec: {template: {metadata: {labels: [1]}}}").Objects(), 1)
}

func TestWarnings(t *testing.T) {
	in := mustParse(t, yamlA+"data:\n  same: x\n  same: x\n  k: x\n  k: z\n  on: x\n  80: x\n  <<: {k: w, m: w}\n  m: v\n  t: !canary\n")
	assert.Equal(t, []string{
		`in.yml:9: the key "k" is repeated with another value; the last one is used`,
		`in.yml:10: YAML reads the key on as "true"; quote it to keep it as written`,
		`in.yml:12: the merge key (<<) replaces the key "k" above it; put it first to let that key win`,
		`in.yml:14: a tag is ignored; quote a value that starts with '!'`,
	}, in.Warnings)
}

func aliasBomb() string {
	text := "a0: &a0 [canary]\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	return text
}

func nested(depth int, inner string) string {
	return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
}

var faults = map[string]struct{ text, want string }{
	"tab":                 {two + "data:\n\tkey: canary\n", "in.yml:11: found a tab"},
	"tab after a value":   {yamlA + "\tkey: canary\n", "in.yml:5: found a tab"},
	"indentation":         {two + "data:\n    a: 'canary'\n  b: x\n", "in.yml:12: invalid YAML: did not find expected key"},
	"open quote":          {yamlA + "a: \"canary\nb: c\nd: e\n", "in.yml:5: invalid YAML"},
	"open bracket":        {"a: [canary\n", "in.yml:1: invalid YAML"},
	"no colon":            {yamlA + "canary\nb: c\n", "in.yml:5: invalid YAML: could not find expected ':'"},
	"no separator":        {yamlA + yamlB, `in.yml:5: the top-level key "apiVersion" is repeated`},
	"repeated JSON key":   {"{\"a\": 1,\n\"a\": 2}", `in.yml:2: the top-level key "a" is repeated`},
	"text after JSON":     {jsonA + "\ncanary", "in.yml:2: invalid JSON"},
	"cut JSON stream":     {jsonA + "\n{\"a\": \"canary", "in.yml:2: invalid JSON: the input ends"},
	"broken JSON":         {"{\n\t\"a\": \"canary\"\n\t\"b\": 1\n}", "in.yml:3: invalid"},
	"unknown alias":       {yamlA + "a: *canary", "in.yml:5: an alias names no anchor"},
	"alias of a past doc": {"a: &canary 1\n---\nb: *canary", "in.yml:3: an alias names no anchor"},
	"alias of itself":     {"a: &canary [*canary]", "in.yml:1: an alias names no anchor"},
	"alias bomb":          {aliasBomb(), "aliases expand to more than the limit of 64 MiB"},
	"merge of a string":   {"a: {<<: canary}", "in.yml:1: a merge key"},
	"deep":                {"a: " + nested(300, ""), "in.yml:1: nested deeper"},
	"very deep":           {nested(100_000, ""), "in.yml:1: nested deeper"},
	"deep by alias":       {"a: &a " + nested(150, "") + "\nb: " + nested(150, "*a"), "in.yml:2: nested deeper"},
	"too many entries":    {"a: [" + strings.Repeat("1,", maxDocumentEntries+1), "in.yml:1: the document has more than"},
	"wrong tag":           {"a: !!int canary", "in.yml:1: the value does not fit its tag !!int"},
	"bad base64":          {"a: !!binary canary!", "in.yml:1: the value does not fit its tag !!binary"},
	"infinity":            {"a: .inf", "in.yml:1: JSON has no infinite"},
	"null key":            {"~: canary", "in.yml:1: a key must be a string, but is null"},
	"scalar document":     {yamlA + "---\ncanary", "in.yml:6: expected a resource"},
	"scalar item":         {"kind: List\nitems:\n- canary", "in.yml:3: expected a resource"},
	"Latin-1 value":       {yamlA + "a: canary\xe9", "in.yml:5: a value holds bytes that are not UTF-8"},
	"control character":   {yamlA + "a: canary\x00", "in.yml:5: found a control character"},
	"conflict":            {yamlA + "<<<<<<< HEAD\na: canary\n=======\na: b\n>>>>>>> x\n", "in.yml:5: found a merge conflict marker"},
	"template value":      {configMap("{{ .Release.Name }}"), "in.yml:4: found a template expression"},
	"template block":      {"{{- if .Values.on }}\n" + yamlA + "{{- end }}\n", "in.yml:1: found a template expression"},
	"code fence":          {"```yaml\n" + yamlA, "in.yml:1: found a Markdown code fence"},
	"comment in JSON":     {"// canary\n" + jsonA, "in.yml:1: found a comment"},
	"comment above JSON":  {"// canary\n{\n  \"a\": 1\n}", "in.yml:1: found a comment"},
	"no-break space":      {"a: 1\nb:\u00a0canary\nc: 1", "in.yml:2: found a no-break space"},
	"too many in all":     {strings.Repeat("---\n["+strings.Repeat("{", maxDocumentEntries/2)+"\n", 11), "in.yml:19: the input has more than"},
	"web page":            {"\n<!DOCTYPE html>\n<html>canary</html>", "in.yml:1: found HTML"},
	"kustomization":       {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization", "deploy its folder with '-k FOLDER'"},
	"number as namespace": {yamlA + "  namespace: 2024", "in.yml:5: metadata.namespace must be a string, but is a number; put it in quotes"},
	"list as metadata":    {"kind: A\nmetadata:\n- name: canary", "in.yml:2: metadata must be a map, but is a list"},
	"list as labels":      {yamlA + "  labels: [canary]", "in.yml:5: metadata.labels must be a map"},
	"boolean label":       {yamlA + "  labels:\n    a: b\n    enabled: yes", "in.yml:7: metadata.labels.enabled must be a string, but is a boolean"},
	"template annotation": {
		"kind: List\nitems:\n- apiVersion: apps/v1\n  spec:\n    template:\n      metadata:\n        annotations:\n          a.io/port: 80",
		`in.yml:8: spec.template.metadata.annotations["a.io/port"] must be a string`,
	},
}

func TestFaults(t *testing.T) {
	for name, test := range faults {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("in.yml", []byte(test.text))
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), "canary")
		})
	}
}

func manyDocuments(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString("---\n" + configMap(fmt.Sprint("c", i)) + "  labels: {app: web, tier: front}\ndata:\n  port: \"80\"\n  script: |\n    echo hello\n")
	}
	return text.String()
}

func TestLargeFileKeepsOrderAndLines(t *testing.T) {
	const count, lines = 2000, 10
	objects := mustParse(t, manyDocuments(count)).Objects()
	require.Len(t, objects, count)
	runtime.GC()
	for i, obj := range objects {
		require.Equal(t, fmt.Sprint("c", i), obj.Name())
		require.Equal(t, i+1, obj.Origin().Doc)
		require.Equal(t, i*lines+2, obj.Origin().Line)
		require.Equal(t, i*lines+8, obj.Origin().At(resource.NewPath("data", "port")).Line)
	}

	_, err := Parse("in.yml", []byte(strings.Repeat(manyDocuments(count)+"\tbad\n", 3)))
	require.ErrorContains(t, err, fmt.Sprintf("in.yml:%d: found a tab", count*lines+1))
}

func TestOriginAt(t *testing.T) {
	origin := mustParse(t, "kind: List\nitems:\n- base: &base\n    port: 1\n  list:\n  - x\n  - <<: *base\n    name: x\n").Objects()[0].Origin()
	second := resource.NewPath("list").Append(resource.IndexPart(1))
	for line, path := range map[int]resource.Path{
		3: resource.NewPath("absent"),
		4: second.Append(resource.KeyPart("port")),
		5: resource.NewPath("list").Append(resource.IndexPart(9)),
		7: second,
		8: second.Append(resource.KeyPart("name"), resource.KeyPart("absent")),
	} {
		assert.Equal(t, fmt.Sprint("in.yml:", line), origin.At(path).String(), path)
	}
}

func TestParseField(t *testing.T) {
	holder := mustParse(t, "block: |\n  # note\n  "+jsonA+"\nquoted: \"\\n\\nmetadata: {name: b}\"\n").Objects()[0]
	for key, want := range map[string]string{"block": "a:3", "quoted": "b:4"} {
		in, err := ParseField(holder, key)
		require.NoError(t, err)
		assert.Equal(t, want, listing(in))
	}
}

func FuzzParse(f *testing.F) {
	for _, test := range layouts {
		f.Add(test.text)
	}
	for _, test := range faults {
		if len(test.text) < 1000 {
			f.Add(test.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		in, err := Parse("in.yml", []byte(text))
		if err != nil {
			require.Regexp(t, `^in\.yml:[1-9]\d*: `, err.Error())
			return
		}
		for _, obj := range in.Objects() {
			require.Positive(t, obj.Origin().At(resource.NewPath("metadata", "name")).Line)
			json := resource.JSON(obj.Tree())
			again, err := resource.NewDecoder(json).Object("", "")
			require.NoError(t, err)
			require.Equal(t, obj.Ref(), again.Ref())
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{"YAML": manyDocuments(10_000), "JSON": strings.Repeat(jsonA+"\n", 10_000)} {
		b.Run(name, func(b *testing.B) {
			data := []byte(text)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				_, err := Parse("in.yml", data)
				require.NoError(b, err)
			}
		})
	}
}
