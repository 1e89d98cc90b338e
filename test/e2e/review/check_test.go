package review

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const misspeltConfigMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, dta: {key: one}}`

func TestServerCheckRejectsBeforeAnythingIsStored(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ document, want string }{
		"invalid value":    {`{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 99999}]}}`, "99999"},
		"unknown field":    {misspeltConfigMap, `unknown field "dta"`},
		"number for text":  {`{apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, data: {mode: 0644}}`, "data"},
		"label of no text": {`{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {enabled: yes}}}`, "enabled"},
		"secret":           {`{apiVersion: v1, kind: Secret, metadata: {name: bad}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: canary-1}}`, "dockerconfigjson"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			manifest := h.Manifest(reviewedConfigMap("good"), test.document)
			for _, mode := range []string{"--diff-run", "-y"} {
				p := h.Proxy()
				result := p.Davit("deploy", "-a", "app", "-f", manifest, "--server-check", mode).Exits(1)

				assert.Contains(t, result.Stderr, test.want)
				assert.Contains(t, result.Stderr, filepath.Base(manifest)+":3")
				assertNoReviewCanary(t, result.Output())
				for _, write := range p.Requests(harness.Writes) {
					assert.Equal(t, "All", write.Query.Get("dryRun"), write)
				}
			}
		})
	}
}

func TestUnknownFieldIsAWarningWithoutServerCheck(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := h.Manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {name: newer}, extras: {key: one}}`)

	assert.Contains(t, h.Davit("deploy", "-a", "app", "-f", manifest, "-y").OK().Output(), `unknown field "extras"`)
	h.Davit("deploy", "-a", "app", "-f", manifest, "--diff-run", "--diff-exit-status").Exits(2)
}

func TestServerCheckAsksAdmission(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.NeedsKubernetes(30) // for ValidatingAdmissionPolicy
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedConfigMap("free"), reviewedConfigMap("kept"))).OK()
	h.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: "${NS}"}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [kept], operations: [UPDATE, DELETE]}]},
  validations: [{expression: "request.namespace != '${NS}'", message: this one is frozen}]}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: "${NS}"}, spec: {policyName: "${NS}", validationActions: [Deny]}}`)
	h.Eventually("the policy is in force", func() bool { return h.Kubectl("delete", "configmap/kept", "--dry-run=server").Run().Code != 0 })

	update := h.Manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}`)
	assert.Contains(t, h.Davit("deploy", "-a", "app", "-y", "-f", update, "--server-check").Exits(1).Stderr, "this one is frozen")
	assert.Contains(t, h.Davit("delete", "-a", "app", "-y", "--server-check").Exits(1).Stderr, "this one is frozen")
	assert.True(t, h.Exists("configmap/free"))
}

func TestServerCheckReportsWhatItCannotCheck(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := h.Manifest(reviewedConfigMap("here"),
		`{apiVersion: v1, kind: Namespace, metadata: {name: "${NS}-later"}}`, reviewedConfigMap(`there, namespace: "${NS}-later"`),
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "things.${NS}.example.com"}, spec: {group: "${NS}.example.com",
  scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
		`{apiVersion: "${NS}.example.com/v1", kind: Thing, metadata: {name: one}}`)

	result := h.Davit("deploy", "-a", "app", "-f", manifest, "--server-check", "--diff-run", "-o", "json").OK()

	assert.Len(t, plannedChanges(decodePlan(t, h, result.Stdout)), 5)
	assert.Contains(t, result.Stderr, "Server check: 3 passed, 2 unchecked")
	assert.Regexp(t, `unchecked: configmap/there .*namespace does not exist yet`, result.Stderr)
	assert.Regexp(t, `unchecked: thing/one .*CRD is not installed yet`, result.Stderr)
	assert.False(t, h.Exists("configmap/here"))
}

func TestExplainNamesRulesEditorsAndOrder(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	rules := h.File("rules.yaml", `apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- {path: [data, kept], type: copy, sources: [existing], resourceMatchers: [{allMatcher: {}}]}
- {path: [data, dropped], type: remove, resourceMatchers: [{allMatcher: {}}]}
- {path: [spec], type: remove, resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: Nothing}}]}
`)
	const first = `{apiVersion: v1, kind: Secret, metadata: {name: first, annotations: {kapp.k14s.io/change-group: example.com/early}}, data: {key: Y2FuYXJ5, dropped: Y2FuYXJ5}}`
	h.Davit("deploy", "-a", "app", "-y", "-f", rules, "-f", h.Manifest(first)).OK()
	h.Kubectl("patch", "secret/first", "--field-manager", "night-shift", "-p", `{"stringData": {"key": "canary-edit", "kept": "canary-kept"}}`).OK()
	next := h.File("next.yaml", first+`
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: second, annotations: {kapp.k14s.io/change-rule: upsert after upserting example.com/early}}}`)

	output := h.Davit("deploy", "-a", "app", "-f", rules, "-f", next, "--diff-run", "--explain").OK().Output()

	assert.Regexp(t, `kept data.kept: .*rules.yaml:4`, output)
	assert.Regexp(t, `dropped data.dropped: .*rules.yaml:5`, output)
	assert.Regexp(t, `puts back data.key: .*night-shift`, output)
	assert.Regexp(t, `after update secret/first .*'upsert after upserting example.com/early' at .*next.yaml:3`, output)
	assert.Regexp(t, `Rules that matched nothing\n.*rules.yaml:6\n`, output)
	assertNoReviewCanary(t, output)
}
