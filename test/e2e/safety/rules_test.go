package safety

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func freeWidget(free string) string {
	return `{apiVersion: safety.test/v1, kind: Widget, metadata: {name: widget, annotations: {marked: ""}}, spec: {free: ` + free + `}}`
}

// TestRebaseRules also holds kapp to the same results, where there is one.
func TestRebaseRules(t *testing.T) {
	t.Parallel()
	const live = `{a: old, b: old, list: [{x: old}, {x: old}], map: {ours: old, theirs: old}}`
	const input = `{a: new, list: [{x: new}, {x: new}, {x: new}], map: {ours: new}}`
	const asWritten = `"list":[{"x":"new"},{"x":"new"},{"x":"new"}]`
	const all = "resourceMatchers: [{allMatcher: {}}], "
	for name, test := range map[string]struct {
		rule, want string
		onlyDavit  bool
	}{
		"existing first": {rule: all + "type: copy, sources: [existing, new], paths: [[spec, free, a], [spec, free, absent]]", want: `{"a":"old","map":{"ours":"new"},` + asWritten + `}`},
		"new first":      {rule: all + "type: copy, sources: [new, existing], path: [spec, free, {regex: '^[ab]$'}]", want: `{"a":"new","b":"old","map":{"ours":"new"},` + asWritten + `}`},
		"every item":     {rule: all + "type: copy, sources: [existing], path: [spec, free, list, {allIndexes: true}, x]", want: `{"a":"new","map":{"ours":"new"},"list":[{"x":"old"},{"x":"old"},{"x":"new"}]}`},
		"remove":         {rule: all + "type: remove, paths: [[spec, free, list, {index: 1}, x], [spec, free, map, ours]]", want: `{"a":"new","map":{},"list":[{"x":"new"},{},{"x":"new"}]}`},
		"no matchers":    {rule: "type: remove, path: [spec, free, a]", want: `{"a":"new","map":{"ours":"new"},` + asWritten + `}`},
		"merge":          {rule: all + "type: merge, sources: [new, existing], path: [spec, free, map]", want: `{"a":"new","map":{"ours":"new","theirs":"old"},` + asWritten + `}`, onlyDavit: true},
		"matchers": {rule: `type: remove, path: [spec, free, list], resourceMatchers: [{andMatcher: {matchers: [
  {customResourceMatcher: {}}, {hasNamespaceMatcher: {names: ["${NS}"]}}, {hasAnnotationMatcher: {keys: [marked]}},
  {apiVersionKindMatcher: {apiVersion: safety.test/v1, kind: Widget}}, {kindNamespaceNameMatcher: {kind: Widget, namespace: "${NS}", name: widget}},
  {emptyFieldMatcher: {path: [spec, color]}}, {notMatcher: {matcher: {anyMatcher: {matchers: [{apiGroupKindMatcher: {kind: Widget}}]}}}}]}}]`,
			want: `{"a":"new","map":{"ours":"new"}}`},
		"ytt": {rule: all + `ytt: {overlayContractV1: {overlay.yml: "#@ load('@ytt:data', 'data')\n#@ load('@ytt:overlay', 'overlay')\n#@overlay/match by=overlay.all\n---\n` +
			`spec:\n  free:\n    a: #@ data.values.existing.spec.free.a[:3] + data.values.new.spec.free.a\n"}}`, want: `{"a":"oldnew","map":{"ours":"new"},` + asWritten + `}`},
	} {
		for _, peer := range []bool{false, true} {
			if peer && test.onlyDavit {
				continue
			}
			t.Run(fmt.Sprintf("%s by kapp %t", name, peer), func(t *testing.T) {
				t.Parallel()
				a := newApp(t).withWidgets()
				run, manifest := a.Davit, documents(freeWidget(input), rules("rebaseRules: [{"+test.rule+"}]"))
				if peer {
					run = a.PeerKapp
				}
				run("deploy", "-a", a.name, "-y", noWait, "-f", a.Manifest(freeWidget(live))).OK()
				run("deploy", "-a", a.name, "-y", noWait, "-f", a.Manifest(manifest)).OK()
				assert.JSONEq(t, test.want, a.Get("widgets.safety.test/widget").String("spec", "free"))
				a.assertUnchanged(manifest)
			})
		}
	}
}

func TestConfigInAConfigMapLabelsAndExclusions(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	const widgets = "resourceMatchers: [{customResourceMatcher: {}}]"
	config := fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: rules, labels: {kapp.k14s.io/config: ""}}, data: {key: sent, config.yml: %q}}`, rules(`
additionalLabels: {team: shop}
ownershipLabelRules: [{`+widgets+`, path: [spec, free, made, labels]}]
labelScopingRules: [{`+widgets+`, path: [spec, free, selector]}, {`+widgets+`, path: [spec, free, absent]}]
diffAgainstExistingFieldExclusionRules: [{`+widgets+`, path: [spec, free, unsent]}, {`+widgets+`, path: [data, key]}]
diffAgainstLastAppliedFieldExclusionRules: [{`+widgets+`, path: [spec, free, noisy]}]`))
	manifest := documents(config, freeWidget("{selector: {}, unsent: x}"))
	a.deploy(manifest).OK()

	widget := a.Get("widgets.safety.test/widget")
	assert.Equal(t, "shop", widget.String("metadata", "labels", "team"))
	assert.JSONEq(t, fmt.Sprintf(`{"made":{"labels":%s},"selector":{"kapp.k14s.io/app":%q}}`,
		widget.String("metadata", "labels"), widget.String("metadata", "labels", "kapp.k14s.io/app")), widget.String("spec", "free"))
	assert.Equal(t, "sent", a.Get("configmap/rules").String("data", "key"))
	a.patch("widgets.safety.test/widget", `[{op: add, path: /spec/free/noisy, value: 1}, {op: add, path: /spec/free/unsent, value: 1}]`)
	a.assertUnchanged(manifest)
}

func TestScriptsThatNeverEndAreErrors(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(configMap("settings", "1")).OK()
	for script, want := range map[string]string{
		`#@ def f():\n#@ return f()\n#@ end\n#@ f()`: "nested too deeply",
		`#@ while True:\n#@ x = 1\n#@ end`:           "it ran for more than 10s",
	} {
		rule := rules(`rebaseRules: [{resourceMatchers: [{allMatcher: {}}], ytt: {overlayContractV1: {overlay.yml: "` + script + `"}}}]`)
		result := a.deploy(documents(configMap("settings", "2"), rule)).Exits(1)
		assert.Contains(t, result.Stderr, want)
		assert.NotContains(t, result.Stderr, "goroutine")
	}
}

func TestWaitScript(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	rule := rules(`
waitRules:
- resourceMatchers: [{customResourceMatcher: {}}]
  ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          return {"done": True, "successful": resource.spec.free.fine, "message": "judged by the script"}
        end`)
	a.deploy(documents(freeWidget("{fine: true}"), rule)).OK()
	assert.Contains(t, a.deploy(documents(freeWidget("{fine: false}"), rule)).Exits(1).Stderr, "judged by the script")
}

func TestChangeRulesAndHelmHooksOrderTheWrites(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	proxy := a.Proxy()
	a.Env = proxy.Env
	annotated := func(name, annotations string) string {
		return deployment(name, "", `annotations: {kapp.k14s.io/disable-wait: "", `+annotations+"}")
	}
	const first = "kapp.k14s.io/change-group: example.test/first"
	const second = "kapp.k14s.io/change-rule.any: upsert after upserting example.test/first"
	a.deploy(documents(
		annotated("step-5", "helm.sh/hook: post-install"),
		annotated("step-4", second), annotated("step-3", first),
		annotated("step-2", `helm.sh/hook: pre-install, helm.sh/hook-weight: "10"`),
		annotated("step-1", `helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "9"`),
		annotated("step-0", "helm.sh/hook: pre-delete"),
	)).OK()
	var order []string
	for _, request := range proxy.Requests() {
		if request.Method == "POST" && strings.HasSuffix(request.Path, "/deployments") {
			order = append(order, a.JSON(request.Body).String("metadata", "name"))
		}
	}
	assert.Equal(t, []string{"step-1", "step-2", "step-3", "step-4", "step-5"}, order)
	assert.Contains(t, a.deploy(annotated("loop", first+", "+second)).Exits(1).Stderr, "cycle")
}

func TestAnUpdateLeavesExcludedFieldsAsTheyAre(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	rule := rules(`diffAgainstExistingFieldExclusionRules:
- {path: [spec, free, {regex: '^(own|block|dropped)$'}, theirs]}
- {path: [spec, free, list, {allIndexes: true}, theirs]}
- {path: [metadata, annotations, {regex: 'marked|theirs'}]}`)
	a.deploy(documents(rule, freeWidget(`{own: {a: 1}, dropped: {a: 1}, list: [{name: one}, {name: two}]}`))).OK()
	a.patch("widgets.safety.test/widget", `[{op: add, path: /spec/free/own/theirs, value: 1}, {op: add, path: /metadata/annotations/theirs, value: x},
  {op: add, path: /spec/free/dropped/theirs, value: 3}, {op: add, path: /spec/free/list/0/theirs, value: 4}]`)
	a.Kubectl("patch", "widgets.safety.test/widget", "--type=merge", "--field-manager=operator", "-p", `{"spec":{"free":{"block":{"theirs":2}}}}`).OK()

	manifest := documents(rule, freeWidget(`{own: {a: 2, theirs: unsent}, list: [{name: new}, {name: two}, {name: one}]}`))
	a.deploy(manifest).OK()
	assert.JSONEq(t, `{"own":{"a":2,"theirs":1},"block":{"theirs":2},"list":[{"name":"new"},{"name":"two"},{"name":"one","theirs":4}]}`,
		a.Get("widgets.safety.test/widget").String("spec", "free"))
	assert.Equal(t, "x", a.Get("widgets.safety.test/widget").String("metadata", "annotations", "theirs"))
	a.assertUnchanged(manifest)
}

func TestScriptsSeeTheWholeLiveObject(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	rule := rules(`
diffAgainstExistingFieldExclusionRules: [{path: [spec, minReadySeconds]}]
waitRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          return {"done": True, "successful": "kapp" in [entry.manager for entry in resource.metadata.managedFields]}
        end
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@ live = data.values.existing
        #@overlay/match by=overlay.all
        #@overlay/match-child-defaults missing_ok=True
        ---
        metadata:
          annotations:
            seen: #@ "{} {}".format(live.status.readyReplicas, live.spec.minReadySeconds)
        spec:
          minReadySeconds: #@ live.spec.minReadySeconds`)
	workload := deployment("web", "", "annotations: {seen: nothing}")
	a.Davit("deploy", "-a", a.name, "-y", "-f", a.Manifest(workload)).OK()
	a.patch("deployment/web", `[{op: add, path: /spec/minReadySeconds, value: 1}]`)

	a.Davit("deploy", "-a", a.name, "-y", "-f", a.Manifest(workload, rule)).OK()
	assert.Equal(t, "1 1", a.Get("deployment/web").String("metadata", "annotations", "seen"))
	a.assertUnchanged(documents(workload, rule))
}

func TestAKeyThatARuleAddedIsNotCreditedToOthers(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	rule := rules(`rebaseRules: [{resourceMatchers: [{allMatcher: {}}], ytt: {overlayContractV1: {overlay.yml: ` +
		`"#@ load('@ytt:overlay', 'overlay')\n#@overlay/match by=overlay.all\n---\ndata:\n  #@overlay/match missing_ok=True\n  added: x\n"}}}]`)
	for _, value := range []string{"1", "2", "3", "4"} {
		assert.NotContains(t, a.deploy(documents(configMap("settings", value), rule)).OK().Output(), "that others wrote")
	}
	assert.Equal(t, "x", a.Get("configmap/settings").String("data", "added"))
}
