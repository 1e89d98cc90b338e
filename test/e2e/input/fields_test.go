package input

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

var openAPI = harness.Path("/openapi/")

func TestANearMissIsRefused(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	reader := h.As(harness.Rule{Verbs: "get,list", Resources: "*"})
	for text, want := range map[string]string{
		configMap("settings", "dta: {a: b}"):                 `:4: unknown field "dta" .*did you mean "data"`,
		deployment("replica: 2", ""):                         `:5: unknown field "spec.replica" .*did you mean "replicas"`,
		deployment("", "resource: {limits: {cpu: 1}}"):       `:10: unknown field "spec.template.spec.containers\[0\].resource" .*did you mean "resources"`,
		secret("stringdata: {password: canary-1}"):           `:4: unknown field "stringdata" .*did you mean "stringData"`,
		secret("stringData:\npassword: canary-2"):            `:5: unknown field "password" .*under "data" or "stringData"`,
		secret("binaryData: {password: canary-3}"):           `:4: unknown field "binaryData"`,
		strings.Replace(secret(""), "db", "db, key: abc", 1): `:3: unknown field "metadata.key"`,
	} {
		manifest := h.Manifest(text)
		assert.Regexp(t, filepath.Base(manifest)+want, refused(t, h, manifest, "-c"))
		assert.Regexp(t, want, deploy(reader, manifest, "--diff-run").Exits(1).Stderr)
	}
}

func TestANearMissIsRefusedInAnUpdate(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, h.Manifest(deployment("replicas: 0", ""), secret("stringData: {key: canary-1}"))).OK()
	message := refused(t, h, h.Manifest(deployment("replica: 0", ""), strings.Replace(secret(""), "db", "db, stringData: {key: canary-1}", 1)))
	assert.Contains(t, message, `"spec.replica"`)
	assert.Contains(t, message, `"metadata.stringData"`)
}

func TestOtherUnknownFieldsAreNotes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := h.Manifest(
		configMap("settings, lables: {a: b}", "fromTheFuture: true\ndta: null"),
		secret("status: {}"),
		deployment("replicas: 0", "resources: {limits: {cpu: 1}}, readinessProbe: {tcpSocket: {port: 80}}"),
	)
	plan := h.JSON(deploy(h, manifest, "--diff-run", "-o", "json").OK().Stdout)
	assert.Len(t, plan["notes"], 3)
	assert.Equal(t, "unknown-field", plan.String("notes", "0", "kind"))

	output := deploy(h, manifest).OK().Stdout
	assert.Regexp(t, `:3: unknown field "metadata.lables" .*did you mean "labels"`, output)
	assert.Contains(t, output, `:4: unknown field "fromTheFuture"`)
	deploy(h, manifest, "--diff-run", "--diff-exit-status").Exits(2)
}

func TestANearMissOfTheLastInputIsANote(t *testing.T) {
	t.Parallel()
	for name, metadata := range map[string]string{"plain": "settings", "versioned": `settings, annotations: {kapp.k14s.io/versioned: ""}`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			// A server without OpenAPI lets the first deploy through.
			p := h.Proxy()
			p.Inject(harness.Status(404), openAPI)
			first := h.Manifest(configMap(metadata, "data: {key: one}\nimutable: true"))
			assert.NotContains(t, deploy(p.Env, first).OK().Output(), "not checked")

			deploy(h, first, "--diff-run", "--diff-exit-status").Exits(2)
			second := h.Manifest(configMap(metadata, "data: {key: two}\nimutable: true"))
			assert.Contains(t, deploy(h, second).OK().Stdout, `did you mean "immutable"`)
		})
	}
}

func definition(field string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "widgets.${NS}.test"}, spec: {
  group: "${NS}.test", scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
      free: {type: object, x-kubernetes-preserve-unknown-fields: true}, ` + field + `: {type: string}}}}}}}]}}`
}

func widget(field string) string {
	return `{apiVersion: "${NS}.test/v1", kind: Widget, metadata: {name: one}, spec: {free: {any: thing}, ` + field + `: red}}`
}

func TestACustomResourceIsJudgedByTheCRDThatItWillHave(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	assert.Contains(t, refused(t, h, h.Manifest(definition("color"), widget("colr"))), `did you mean "color"`)
	deploy(h, h.Manifest(definition("color")), "--wait").OK()
	h.Eventually("the schema is published", func() bool {
		return h.Kubectl("get", "--raw", "/openapi/v3/apis/"+h.Namespace+".test/v1").Run().Code == 0
	})

	assert.Contains(t, refused(t, h, h.Manifest(widget("colors")), "-a", "other"), `did you mean "color"`)
	assert.NotContains(t, deploy(h, h.Manifest(widget("color")), "-a", "other", "--diff-run").OK().Output(), "unknown field")

	h.File("group/a/crd.yaml", strings.ReplaceAll(definition("colors"), "${NS}", h.Namespace))
	h.File("group/b/widget.yaml", strings.ReplaceAll(widget("colors"), "${NS}", h.Namespace))
	group := h.Davit("app-group", "deploy", "-g", "site", "-d", "group", "--diff-run", "--dangerous-override-ownership-of-existing-resources")
	assert.NotContains(t, group.OK().Output(), "unknown field")

	deploy(h, h.Manifest(definition("colors"), widget("colors")), "--wait").OK()
	assert.Equal(t, "red", h.Get("widgets."+h.Namespace+".test/one").String("spec", "colors"))
}

func TestSchemasAreFetchedOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	requests := func(cache, container string) int {
		before := len(p.Requests(openAPI))
		home := filepath.Join(h.Dir, cache)
		deploy(p.Env, h.Manifest(deployment("replicas: 0", container), secret(""), configMap("settings", ""))).Env("HOME=" + home).OK()
		return len(p.Requests(openAPI)) - before
	}
	assert.Equal(t, 2, requests("warm", "args: [a]"), "one for each API version")
	assert.Zero(t, requests("cold", "args: [a]"), "nothing changes")
	assert.Zero(t, requests("cold", "args: [b, c]"), "the live object has every field")
	assert.Zero(t, requests("warm", "command: [a]"), "the cache has the new field")
	assert.Equal(t, 1, requests("cold", "workingDir: /a"), "only for what changes")
}

func TestAnUnreadableSchemaIsAWarning(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	p.Inject(harness.Status(403), openAPI)
	assert.Contains(t, deploy(p.Env, h.Manifest(configMap("settings", ""))).Env("HOME="+h.Dir).OK().Output(), "The fields of v1 resources were not checked")
	assert.Contains(t, deploy(p.Env, h.Manifest(secret("stringdata: {a: b}"))).Exits(1).Stderr, `did you mean "stringData"`)
}
