package safety

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const noWait = "--wait=false"

// histories are the ways in which an app can have come to hold its objects. They differ in what
// is known of the last write.
var histories = map[string]func(a app, manifest string) app{
	"deployed": func(a app, manifest string) app {
		a.deploy(manifest, noWait).OK()
		return a
	},
	"inventory lost": func(a app, manifest string) app {
		a.deploy(manifest, noWait).OK()
		for _, name := range a.Names("configmaps") {
			if strings.Contains(name, "davit-inventory") {
				a.Kubectl("delete", name).OK()
				return a
			}
		}
		require.FailNow(a.t, "no inventory")
		return a
	},
	"label app": func(a app, manifest string) app {
		a = a.named("label:team=" + a.Namespace)
		a.deploy(manifest, noWait).OK()
		return a
	},
	"deployed by kapp": func(a app, manifest string) app {
		a.PeerKapp("deploy", "-a", a.name, "-y", "-f", a.Manifest(manifest), noWait).OK()
		return a
	},
	"adopted from client-side apply": func(a app, manifest string) app {
		a.Kubectl("apply", "--validate=false", "-f", a.Manifest(manifest)).OK()
		a.deploy(manifest, noWait).OK()
		return a
	},
	"adopted from server-side apply": func(a app, manifest string) app {
		a.Kubectl("apply", "--server-side", "--field-manager=helm", "-f", a.Manifest(manifest)).OK()
		a.deploy(manifest, noWait).OK()
		return a
	},
}

func forEachHistory(t *testing.T, manifest string, test func(t *testing.T, a app)) {
	for name, history := range histories {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, history(newApp(t).withWidgets(), manifest))
		})
	}
}

// isOwnershipLabel picks the labels that an adopted Pod template gains with its first real change.
func isOwnershipLabel(field string) bool {
	return strings.Contains(field, `spec.template.metadata.labels["kapp.k14s.io/`)
}

func TestOnlyHandEditsShowAndArePutBack(t *testing.T) {
	t.Parallel()
	manifest := testdata(t, "spellings.yaml")
	forEachHistory(t, manifest, func(t *testing.T, a app) {
		a.assertUnchanged(manifest)

		a.patch("deployment/web", `[
			{op: replace, path: /spec/template/spec/containers/0/resources/limits/cpu, value: "2"},
			{op: remove, path: /spec/template/spec/containers/0/env/1},
			{op: add, path: /spec/template/spec/containers/0/args/-, value: --third},
			{op: remove, path: /spec/template/spec/containers/0/securityContext/allowPrivilegeEscalation},
			{op: remove, path: /spec/template/spec/automountServiceAccountToken},
			{op: replace, path: /spec/template/spec/dnsPolicy, value: Default},
			{op: add, path: /spec/template/spec/hostPID, value: true}]`)
		a.patch("statefulset/db", `[{op: add, path: /spec/template/spec/tolerations, value: [{operator: Exists}]}]`)
		a.patch("cronjob/nightly", `[{op: replace, path: /spec/suspend, value: true}]`)
		a.patch("configmap/settings", `[{op: remove, path: /data/blank}, {op: add, path: /data/extra, value: ""}, {op: add, path: /metadata/labels/by, value: hand}]`)
		a.patch("secret/login", `[{op: replace, path: /data/password, value: b3RoZXI=}, {op: remove, path: /data/user}, {op: add, path: /data/extra, value: eA==}]`)
		a.patch("networkpolicy/web", `[{op: remove, path: /spec/ingress/0/from/0/namespaceSelector}]`)
		a.patch("widgets.safety.test/widget", `[{op: replace, path: /spec/parts/0/count, value: 2}, {op: remove, path: /spec/free/zero}]`)
		const container = "Deployment/web: spec.template.spec.containers[0]."
		assert.ElementsMatch(t, []string{
			container + "resources.limits.cpu", container + "env", container + "args", container + "securityContext.allowPrivilegeEscalation",
			"Deployment/web: spec.template.spec.automountServiceAccountToken",
			"Deployment/web: spec.template.spec.dnsPolicy", "Deployment/web: spec.template.spec.hostPID",
			"StatefulSet/db: spec.template.spec.tolerations", "CronJob/nightly: spec.suspend",
			"ConfigMap/settings: data.blank", "Secret/login: data.password", "Secret/login: data.user",
			"NetworkPolicy/web: spec.ingress[0].from[0].namespaceSelector",
			"Widget/widget: spec.parts[0].count", "Widget/widget: spec.free.zero",
		}, slices.DeleteFunc(a.changedFields(manifest), isOwnershipLabel))

		a.deploy(manifest, noWait).OK()
		a.assertUnchanged(manifest)
		assert.Equal(t, "false", a.Get("deployment/web").String("spec", "template", "spec", "automountServiceAccountToken"))
		assert.JSONEq(t, `{"user":"YWRtaW4=","blank":"","both":"bmV3","extra":"eA==","password":"Zmlyc3QtcGFzc3dvcmQ="}`, a.Get("secret/login").String("data"))
	})
}

func TestEveryInputChangeIsApplied(t *testing.T) {
	t.Parallel()
	before := testdata(t, "spellings.yaml")
	after := strings.NewReplacer(
		"  strategy: {rollingUpdate: {maxUnavailable: 1}}\n", "",
		"data: {user: \"YWRt\\naW4=\", blank: \"\", both: b2xk}\nstringData: {password: first-password, both: new}\n", "",
		"  sessionAffinity: ClientIP\n", "",
		"namespaceSelector: {}, ", "",
		"zero: 0, ", "",
		"{name: bare}\nspec", "{name: bare, labels: {new: label}}\nspec",
		"{name: once}", "{name: once, labels: {new: label}}",
	).Replace(before)
	forEachHistory(t, before, func(t *testing.T, a app) {
		a.deploy(after, noWait).OK()
		assert.Equal(t, "25%", a.Get("deployment/web").String("spec", "strategy", "rollingUpdate", "maxUnavailable"))
		assert.Empty(t, a.Get("secret/login").String("data"))
		assert.Equal(t, "None", a.Get("service/web").String("spec", "sessionAffinity"))
		assert.NotContains(t, a.Get("networkpolicy/web").String("spec"), "namespaceSelector")
		assert.NotContains(t, a.Get("widgets.safety.test/widget").String("spec"), "zero")
		assert.Equal(t, "label", a.Get("pod/bare").String("metadata", "labels", "new"))
		a.assertUnchanged(after)
	})
}

func TestFieldsThatTheServerDropsAreNoChange(t *testing.T) {
	t.Parallel()
	manifest := documents(
		deployment("web", "misspelt: field"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, spec: {unknown: field}}`,
		`{apiVersion: safety.test/v1, kind: Widget, metadata: {name: widget}, spec: {color: red, unknown: field}}`,
	)
	for _, history := range []string{"deployed", "label app", "deployed by kapp", "adopted from client-side apply"} {
		t.Run(history, func(t *testing.T) {
			t.Parallel()
			a := histories[history](newApp(t).withWidgets(), manifest)
			a.assertUnchanged(manifest)
			a.patch("widgets.safety.test/widget", `[{op: remove, path: /spec/color}]`)
			assert.Contains(t, a.changedFields(manifest), "Widget/widget: spec.color")
		})
	}
}

func TestComparingWithTheLiveObjectIgnoresBookkeeping(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(configMap("settings", "1")).OK()
	a.assertUnchanged(configMap("settings", "1"), "--diff-against-last-applied=false")
}

func TestObjectsWithoutAStoredInput(t *testing.T) {
	t.Parallel()
	const marked = `annotations: {kapp.k14s.io/disable-original: ""}`
	web := deployment("web", "resources: {limits: {cpu: 0.5}}", marked)
	large := configMap("large", strings.Repeat("x", 300_000))
	before := documents(strings.Replace(web, "spec: {", "spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}, ", 1), large)
	after := documents(web, large)
	forEachHistory(t, strings.Replace(before, large, "", 1), func(t *testing.T, a app) {
		assert.Equal(t, []string{"create ConfigMap/large"}, a.changedFields(before))
		a.deploy(after, noWait).OK()
		assert.Equal(t, "25%", a.Get("deployment/web").String("spec", "strategy", "rollingUpdate", "maxSurge"))
		a.assertUnchanged(after)
		a.patch("configmap/large", `[{op: add, path: /data/extra, value: x}]`)
		a.assertUnchanged(after)
		assert.Equal(t, []string{"ConfigMap/large: data.extra"}, a.changedFields(after, "--others=remove"))
	})
}
