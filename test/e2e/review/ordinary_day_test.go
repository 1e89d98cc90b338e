package review

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestExpectPlanFollowsListItemsThatMove(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	withEnv := func(env string) string {
		return h.Manifest(strings.Replace(reviewedDeployment("web:1"), "name: main,", "name: main, env: ["+env+"],", 1))
	}
	h.Davit("deploy", "-a", "app", "-y", "-f", withEnv("{name: DEBUG, value: a}, {name: WIPE, value: a}")).OK()
	text := previewAs(h, "json", withEnv("{name: DEBUG, value: b}, {name: WIPE, value: a}"))
	h.Davit("deploy", "-a", "app", "-y", "-f", withEnv("{name: WIPE, value: a}, {name: DEBUG, value: a}")).OK()
	h.Kubectl("patch", "deployment/web", "--type=json", "--field-manager=injector", "-p",
		`[{"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "sidecar", "image": "example.invalid/sidecar:1"}}]`).OK()

	for _, form := range []func(harness.Object){func(harness.Object) {}, asFirstRelease} {
		deploy := func(env string) *harness.Command {
			return h.Davit("deploy", "-a", "app", "--diff-run", "-f", withEnv(env), "--expect-plan", edited(t, h, text, form))
		}
		assert.Contains(t, deploy("{name: WIPE, value: b}, {name: DEBUG, value: a}").Exits(1).Stderr, "containers[main].env[WIPE].value")
		deploy("{name: WIPE, value: a}, {name: DEBUG, value: b}").OK()
	}
}

func TestAnAppliedPlanCanBeRunAgain(t *testing.T) {
	t.Parallel()
	versioned := func(kind, field, value string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: %s, %s: {a: %s},
  metadata: {name: a, annotations: {kapp.k14s.io/versioned: "", kapp.k14s.io/num-versions: "1"}}}`, kind, field, value)
	}
	service := func(ports string) string {
		return `{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: [` + ports + `]}}`
	}
	annotated := func(entries string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {` + entries + `}}}`
	}
	const twoPorts = "{name: a, port: 80}, {name: b, port: 81}"
	for name, inputs := range map[string][2]string{
		"a ConfigMap's version": {versioned("ConfigMap", "data", "old"), versioned("ConfigMap", "data", "new")},
		"a Secret's version":    {versioned("Secret", "stringData", "old"), versioned("Secret", "stringData", "new")},
		"a second port":         {service("{name: a, port: 80}"), service(twoPorts)},
		"ports that get names":  {service("{port: 80}"), service(twoPorts)},
		"the last annotation":   {annotated("x: z"), annotated("")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			before := h.Manifest(inputs[0])
			after := h.Manifest(inputs[1])
			h.Davit("deploy", "-a", "app", "-y", "-f", before).OK()
			reviewed := h.File("plan.json", previewAs(h, "json", after))
			assert.Contains(t, h.Davit("deploy", "-a", "app", "-y", "-f", before, "--expect-plan", reviewed).Exits(1).Stderr, "no longer planned")

			for range 3 {
				h.Davit("deploy", "-a", "app", "-y", "-f", after, "--expect-plan", reviewed).OK()
			}
		})
	}
}

func TestExpectPlanRefusesNewDowntime(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	strategy := func(text string) {
		h.Kubectl("patch", "deployment/web", "--type=merge", "--field-manager=operator", "-p", `{"spec": {"strategy": `+text+`}}`).OK()
	}
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedDeployment("web:1"))).OK()
	strategy(`{"rollingUpdate": {"maxUnavailable": 1}}`)
	h.Kubectl("scale", "deployment/web", "--replicas", "2").OK()
	next := h.Manifest(reviewedDeployment("web:2"))
	args := []string{"deploy", "-a", "app", "--diff-run", "-f", next, "--expect-plan", h.File("plan.json", previewAs(h, "json", next))}

	h.Kubectl("scale", "deployment/web", "--replicas", "1").OK()
	h.Davit(args...).OK()

	strategy(`{"type": "Recreate", "rollingUpdate": null}`)
	assert.Contains(t, h.Davit(args...).Exits(1).Stderr, "now comes with downtime (Recreate)")
}

func TestTheSummaryTellsOfASecretThatComesOrGoes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	web := strings.Replace(reviewedDeployment("web:1"), "name: main,",
		"name: main, envFrom: [{secretRef: {name: late, optional: true}}], env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: a}}}],", 1)
	secret := func(name, key string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `}, stringData: {` + key + `: canary}}`
	}
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(web, secret("db", "a"))).OK()

	assert.Contains(t, previewAs(h, "summary", h.Manifest(web)), "deleted; still needed, so new Pods cannot start: deployment/web")
	next := h.Manifest(web, secret("db", "b"), secret("late", "a"))
	assert.Regexp(t, `(?s)secret/db +still needed.*secret/late +not restarted`, previewAs(h, "summary", next))
	assert.Contains(t, decodePlan(t, h, previewAs(h, "json", next)).String(), "blockedWorkloads")
}
