package safety

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Every masked value in these tests starts with this word, which encodes to whole base64 groups.
const canary = "canary"

func assertNoCanary(t *testing.T, text, where string) {
	t.Helper()
	for line := range strings.Lines(text) {
		assert.NotContains(t, line, canary, where)
		assert.NotContains(t, line, base64.StdEncoding.EncodeToString([]byte(canary)), where)
	}
}

const maskRules = `
diffMaskRules:
- resourceMatchers: [{apiGroupKindMatcher: {apiGroup: apps, kind: Deployment}}, {apiGroupKindMatcher: {apiGroup: apps, kind: DaemonSet}}]
  path: [spec, template, spec, containers, {allIndexes: true}, env, {allIndexes: true}, value]
- resourceMatchers: [{apiGroupKindMatcher: {apiGroup: safety.test, kind: Widget}}]
  path: [spec, color]
- resourceMatchers: [{apiGroupKindMatcher: {apiGroup: "", kind: ConfigMap}}]
  path: [data]`

func secrets(edition string) string {
	value := canary + "-" + edition
	env := "env: [{name: TOKEN, value: " + value + "-env}]"
	return documents(
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: login, annotations: {davit.dev/output.password: "{.data.plain}"}},
  stringData: {plain: %s-plain}, data: {encoded: %s}}`, value, base64.StdEncoding.EncodeToString([]byte(value+"-encoded"))),
		`{apiVersion: v1, kind: Secret, metadata: {name: rolling, `+versioned+`}, stringData: {key: `+value+`-rolling}}`,
		`{apiVersion: safety.test/v1, kind: Widget, metadata: {name: widget}, spec: {color: `+value+`-color}}`,
		configMap("settings", value+"-settings"),
		deployment("web", env),
		strings.Replace(deployment("agent", env), "Deployment", "DaemonSet", 1),
	)
}

func TestNoCommandShowsAMaskedValue(t *testing.T) {
	t.Parallel()
	for _, history := range []string{"label app", "deployed by kapp", "adopted from client-side apply"} {
		t.Run(history, func(t *testing.T) {
			t.Parallel()
			a := histories[history](newApp(t).withWidgets(), secrets("first"))
			a.Kubectl("rollout", "status", "deployment/web").OK()
			a.patch("secret/login", `[{op: replace, path: /data/plain, value: Y2FuYXJ5LWJ5LWhhbmQ=}]`)
			second := documents(secrets("second"), rules(maskRules))
			for _, flags := range [][]string{
				{"-c", "--diff-context=-1", "--diff-changes-yaml", "--explain", "--debug", "--server-check", "--tty"},
				{"-c", "--json"}, {"-c", "--diff-against-last-applied=false"},
				{"-o", "yaml"}, {"-o", "json"}, {"-o", "markdown"}, {"-o", "html"},
			} {
				assertNoCanary(t, a.deploy(second, append(flags, "--diff-run")...).OK().Output(), fmt.Sprint(flags))
			}
			assertNoCanary(t, a.deploy(second, "-c", "--debug", "--tty", "--inventory-file", "inventory.json", "--app-metadata-file-output", "app.json").OK().Output(), "deploy")
			for _, name := range []string{"inventory.json", "app.json"} {
				text, err := os.ReadFile(filepath.Join(a.Dir, name))
				require.NoError(t, err)
				assertNoCanary(t, string(text), name)
			}
			for _, command := range []string{
				"inspect --raw", "inspect --raw --managed-fields", "inspect --raw --filter-kind ReplicaSet --filter-kind Pod", "inspect --status", "inspect --tree",
				"config-map list --values", "outputs -o json", "inventory -o yaml", "app-change list",
				"delete --diff-run -c --diff-changes-yaml", "delete --diff-run -c --apply-ignored", "delete --diff-run -o json --apply-ignored",
			} {
				assertNoCanary(t, a.Davit(append(strings.Fields(command), "-a", a.name, "--tty")...).OK().Output(), command)
			}
			assertNoCanary(t, a.Davit("tools", "diff", "-c", "-f", a.Manifest(second), "--file2", a.Manifest(secrets("first"))).OK().Output(), "tools diff")
			assertNoCanary(t, a.Davit("tools", "inspect", "--raw", "-f", a.Manifest(second)).OK().Output(), "tools inspect")
		})
	}
}

func TestNoMaskedValueIsStored(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	manifest := documents(secrets("first"), rules(maskRules))
	a.deploy(manifest).OK()
	a.assertUnchanged(manifest)
	assertNoCanary(t, a.Kubectl("get", "secrets,configmaps,deployments,daemonsets,replicasets,controllerrevisions,pods,widgets.safety.test",
		"-o", "jsonpath={.items[*].metadata}").OK().Stdout, "metadata")
	assertNoCanary(t, a.Kubectl("get", "configmaps", "--field-selector", "metadata.name!=settings", "-o", "json").OK().Stdout, "records")
	assert.Contains(t, a.changedFields(documents(secrets("second"), rules(maskRules))), "Widget/widget: spec.color")
}

func TestAMaskRuleHoldsFromADeployThatChangesNothing(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	settings := configMap("settings", "canary-value")
	a.deploy(settings).OK()
	a.deploy(documents(settings, rules(maskRules))).OK()
	assertNoCanary(t, a.delete("--diff-run", "-c").OK().Output(), "delete")
}

func TestNoErrorQuotesAMaskedValue(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n"
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {serviceAccountName: runner, containers: [{name: main, image: x, args: [%q]}]}}`
	const podRule = "\n- {resourceMatchers: [{allMatcher: {}}], path: [spec, containers, {allIndexes: true}, args]}"
	a.deploy(documents(rules(maskRules+podRule), `{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}`,
		secret+"stringData: {key: canary-live}", fmt.Sprintf(pod, `canary-"old"<arg>`)), noWait).OK()
	for _, broken := range []string{
		secret + "data: {key: canary-is-not-base64}",
		secret + "stringData: {key: [canary-in-a-list]}",
		secret + "stringData: canary-for-a-map",
		secret + "stringData: {key: *canary-like-an-alias}",
		secret + "stringData: {key: !canary-like-a-tag}\ntype: changed",
		secret + "stringData: {key: !!int canary-not-a-number}",
		secret + "stringData: {key: \"canary-unclosed}",
		secret + "stringData: {key: canary-one, key: canary-two}\ntype: changed",
		"canary-for-a-document",
		`{"apiVersion": "v1", "kind": "Secret", "stringData": {"key": canary-bare`,
		`{apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, metadata: {name: pull}, stringData: {.dockerconfigjson: canary-no-json}}`,
		`{apiVersion: safety.test/v1, kind: Widget, metadata: {name: widget}, spec: {color: "canary \"Quoted\" <é>"}}`,
		`{apiVersion: safety.test/v1, kind: Widget, metadata: {name: widget}, spec: {color: {nested: canary-nested}}}`,
		fmt.Sprintf(pod, "canary-new-arg"),
		documents(secret+"stringData: {key: canary-new}", rules(`
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ fail(data.values.existing.data.key + " " + data.values.new.stringData.key)`)),
	} {
		assertNoCanary(t, a.deploy(documents(rules(maskRules+podRule), broken), "--patch", "-c", "--debug", "--tty").Exits(1).Output(), broken)
	}
}

func TestAMaskRuleThatCannotWorkStopsEverything(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	for _, rule := range []string{
		"diffMaskRule: [{resourceMatchers: [{allMatcher: {}}], path: [data]}]",
		"diffMaskRules: [{resourceMatchers: [{allMatcher: {}}], path: [data, {allIndexes: true}, key]}]",
	} {
		result := a.deploy(documents(configMap("settings", "canary-value"), rules(rule)), "-c", "--tty").Exits(1)
		assert.Regexp(t, `\.yaml:5`, result.Stderr)
		assertNoCanary(t, result.Output(), rule)
	}
	assert.False(t, a.Exists("configmap/settings"))
}
