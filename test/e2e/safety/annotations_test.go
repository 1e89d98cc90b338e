package safety

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func annotation(name, value string) string {
	return fmt.Sprintf("annotations: {kapp.k14s.io/%s: %q}", name, value)
}

func (a app) versions() []string {
	return a.Names("configmaps", "-l", "kapp.k14s.io/association")
}

func TestVersionedResources(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	settings := func(value string) string {
		return configMap("settings", value, `annotations: {kapp.k14s.io/versioned: "", kapp.k14s.io/num-versions: "2"}`)
	}
	web := deployment("web", "envFrom: [{configMapRef: {name: settings}}]")
	used := func() string {
		return a.Get("deployment/web").String("spec", "template", "spec", "containers", "0", "envFrom", "0", "configMapRef", "name")
	}
	a.deploy(documents(settings("1"), web), noWait).OK()
	a.assertUnchanged(documents(settings("1"), web))
	a.deploy(documents(settings("2"), web), noWait, "--patch").OK()
	assert.Equal(t, "settings-ver-2", used())

	a.deploy(documents(settings("3"), strings.Replace(web, "web:1", "web:2", 1)), noWait, "--filter-kind", "Deployment").OK()
	assert.Equal(t, "settings-ver-2", used(), "a version that a filter holds back is not referred to")
	a.deploy(web, noWait, "--patch").OK()
	assert.Equal(t, "settings-ver-2", used(), "a patch refers to the newest version")

	a.deploy(documents(settings("3"), web), noWait).OK()
	a.deploy(documents(settings("3"), web), noWait).OK()
	assert.Equal(t, []string{"configmap/settings-ver-2", "configmap/settings-ver-3"}, a.versions())
	assert.Equal(t, "2", a.Get("configmap/settings-ver-2").String("data", "key"))

	a.deploy(deployment("web", ""), noWait).OK()
	assert.Empty(t, a.versions())
}

func TestReferencesToVersionedResources(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	other := a.NewNamespace()
	result := a.deploy(documents(
		configMap("settings", "1", versioned),
		configMap("both", "1", `annotations: {kapp.k14s.io/versioned: "", kapp.k14s.io/versioned-keep-original: ""}`),
		configMap("explicit", "1", annotation("versioned-explicit-ref.one", `{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings"}`)),
		deployment("elsewhere", "envFrom: [{configMapRef: {name: settings}}]", "namespace: "+other),
		freeWidget("{source: {from: settings}, configMapName: settings}"),
		rules(`
templateRules:
- resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}]
  affectedResources:
    objectReferences: [{resourceMatchers: [{customResourceMatcher: {}}], path: [spec, free, source], nameKey: from}]`),
	), noWait).OK()
	assert.Equal(t, []string{"configmap/both", "configmap/both-ver-1", "configmap/explicit", "configmap/settings-ver-1"}, a.versions())
	assert.Equal(t, "apiVersion: v1\nkind: ConfigMap\nname: settings-ver-1\n", a.Get("configmap/explicit").String("metadata", "annotations", "kapp.k14s.io/versioned-explicit-ref.one"))
	assert.Equal(t, "settings-ver-1", a.Get("widgets.safety.test/widget").String("spec", "free", "source", "from"))
	assert.NotContains(t, a.Get("deployment/elsewhere", "-n", other).String("spec"), "-ver-")
	assert.Contains(t, result.Output(), "spec.free.configMapName")
}

func TestNonceAndRenewal(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := documents(
		configMap("always", "1", annotation("nonce", "")),
		configMap("due", "1", annotation("renew-duration", "1ns")),
		configMap("later", "1", annotation("renew-duration", "24h")),
	)
	a.deploy(manifest).OK()
	assert.Equal(t, []string{
		`ConfigMap/always: metadata.annotations["kapp.k14s.io/nonce"]`,
		`ConfigMap/due: metadata.annotations["kapp.k14s.io/last-renewed-time"]`,
	}, a.changedFields(manifest))
	a.deploy(manifest).OK()
	renewed := configMap("due", "1", annotation("renew-duration", "24h"))
	a.deploy(renewed).OK()
	assert.NotEmpty(t, a.Get("configmap/due").String("metadata", "annotations", "kapp.k14s.io/last-renewed-time"))
	a.assertUnchanged(renewed)
}

func TestExistsAndNoopAreNeverWritten(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := documents(configMap("theirs", "ours", annotation("exists", "")), configMap("ignored", "ours", annotation("noop", "")))
	assert.Equal(t, []string{"exists ConfigMap/theirs"}, a.changedFields(manifest))
	a.named("other").deploy(configMap("theirs", "theirs")).OK()
	a.deploy(documents(manifest, configMap("own", "1"))).OK()
	a.delete().OK()
	assert.Equal(t, "theirs", a.Get("configmap/theirs").String("data", "key"))
	assert.False(t, a.Exists("configmap/ignored"))
}

func TestDefaultLabelRulesCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(documents(
		deployment("unscoped", "", annotation("disable-default-label-scoping-rules", "")),
		deployment("bare", "", `annotations: {kapp.k14s.io/disable-label-scoping: "", kapp.k14s.io/disable-default-ownership-label-rules: ""}`),
	), noWait).OK()
	assert.NotContains(t, a.Get("deployment/unscoped").String("spec", "selector"), "kapp.k14s.io")
	assert.Contains(t, a.Get("deployment/unscoped").String("spec", "template"), "kapp.k14s.io/app")
	assert.NotContains(t, a.Get("deployment/bare").String("spec"), "kapp.k14s.io")
}

func TestLabelledCopiesAreDeletedOnlyIfMarked(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(configMap("own", "1")).OK()
	label := fmt.Sprintf("labels: {kapp.k14s.io/app: %q}", a.Get("configmap/own").String("metadata", "labels", "kapp.k14s.io/app"))
	a.Apply(configMap("copy", "1", label), configMap("marked", "1", label, annotation("owned-for-deletion", "")))
	a.assertUnchanged(configMap("own", "1"))
	assert.Contains(t, a.delete("--tty").OK().Output(), "Left behind: configmap/copy")
	assert.True(t, a.Exists("configmap/copy"))
	assert.False(t, a.Exists("configmap/marked"))
}

func TestBadAnnotationsFailBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(configMap("settings", "1")).OK()
	for name, value := range map[string]string{
		"nonce": "set", "create-strategy": "unknown", "update-strategy": "unknown", "renew-duration": "soon", "change-rule": "sometime",
	} {
		result := a.deploy(documents(configMap("settings", "2", annotation(name, value)), configMap("new", "1", annotation(name, value)))).Exits(1)
		assert.Regexp(t, `\.yaml:\d`, result.Stderr, name)
	}
	assert.False(t, a.Exists("configmap/new"))

	a.deploy(configMap("settings", "1", annotation("delete-strategy", "misspelt"))).Exits(1)
	a.Kubectl("annotate", "configmap/settings", "kapp.k14s.io/delete-strategy=misspelt").OK()
	a.delete().Exits(1)
	assert.True(t, a.Exists("configmap/settings"))
}
