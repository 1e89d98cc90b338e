package safety

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const webService = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, selector: {app: web}, ports: [{name: http, port: 80}]}}`

func TestWhatOperatorsSetSurvivesAnUpgrade(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	before := documents(deployment("web", ""), webService, `{apiVersion: v1, kind: Secret, metadata: {name: certificate}}`)
	a.deploy(before, noWait).OK()
	assert.Equal(t, "1", a.Get("deployment/web").String("metadata", "generation"))
	nodePort := a.Get("service/web").String("spec", "ports", "0", "nodePort")
	a.Kubectl("scale", "deployment/web", "--replicas=2").OK()
	a.Kubectl("rollout", "restart", "deployment/web").OK()
	a.patch("secret/certificate", `[{op: add, path: /data, value: {tls.key: eA==}}]`)
	a.assertUnchanged(before)

	a.deploy(strings.NewReplacer("web:1", "web:2", "http", "renamed", "name: certificate", "name: certificate, labels: {a: b}").Replace(before), noWait).OK()
	web := a.Get("deployment/web")
	assert.Equal(t, "2", web.String("spec", "replicas"))
	assert.Contains(t, web.String("spec", "template"), "restartedAt")
	assert.Equal(t, nodePort, a.Get("service/web").String("spec", "ports", "0", "nodePort"))
	assert.Equal(t, "eA==", a.Get("secret/certificate").String("data", "tls.key"))
}

func TestAutoscaledReplicasStay(t *testing.T) {
	t.Parallel()
	const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	manifest := documents(strings.Replace(deployment("web", ""), "spec: {", "spec: {replicas: 1, ", 1), autoscaler)
	for _, adopted := range []bool{false, true} {
		a := newApp(t)
		if adopted {
			a.Apply(manifest)
		} else {
			a.deploy(manifest, noWait).OK()
		}
		a.Kubectl("scale", "deployment/web", "--replicas=3").OK()
		a.deploy(strings.Replace(manifest, "web:1", "web:2", 1), noWait).OK()
		assert.Equal(t, "3", a.Get("deployment/web").String("spec", "replicas"))
		a.deploy(strings.Replace(manifest, "replicas: 1", "replicas: 2", 1), noWait).OK()
		assert.Equal(t, "2", a.Get("deployment/web").String("spec", "replicas"), "a new count in the input is applied")
	}
}

func TestCABundlesFollowTheirWebhook(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	webhooks := func(names ...string) string {
		text := "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: '${NS}'}\nwebhooks:\n"
		for _, name := range names {
			text += fmt.Sprintf("- {name: %s.safety.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: '${NS}', name: none}}}\n", name)
		}
		return text
	}
	object := "validatingwebhookconfiguration/" + a.Namespace
	a.deploy(webhooks("old")).OK()
	a.patch(object, `[{op: add, path: /webhooks/0/clientConfig/caBundle, value: b2xk}]`)
	a.assertUnchanged(webhooks("old"))
	a.deploy(webhooks("new", "old")).OK()
	live := a.Get(object)
	assert.Empty(t, live.String("webhooks", "0", "clientConfig", "caBundle"))
	assert.Equal(t, "b2xk", live.String("webhooks", "1", "clientConfig", "caBundle"))
}

func TestWhatTheServerSettlesOnCreationAllowsUpdates(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.Apply(`{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: safety.test/none},
  metadata: {name: usual, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`)
	const before = `
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "${NS}", labels: {edition: first}}, provisioner: safety.test/none, parameters: {}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, labels: {edition: first}}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`
	a.Apply(before)
	assert.NotContains(t, a.deploy(before).OK().Output(), "must be replaced")
	a.deploy(strings.ReplaceAll(before, "first", "second")).OK()
	assert.Equal(t, "usual", a.Get("ingress/web").String("spec", "ingressClassName"))
}

func TestSelectorsAreScopedOnlyWhereThatIsHarmless(t *testing.T) {
	t.Parallel()
	const plain = `{"app":"web"}`
	manifest := documents(deployment("web", ""), webService)

	fresh := newApp(t)
	fresh.deploy(manifest, noWait).OK()
	assert.Contains(t, fresh.Get("service/web").String("spec", "selector"), "kapp.k14s.io/app")
	assert.Contains(t, fresh.Get("deployment/web").String("spec", "selector"), "kapp.k14s.io/app")

	alone := newApp(t)
	alone.deploy(webService).OK()
	assert.JSONEq(t, plain, alone.Get("service/web").String("spec", "selector"))

	adopted := newApp(t)
	adopted.Apply(manifest)
	adopted.deploy(manifest, noWait).OK()
	assert.JSONEq(t, plain, adopted.Get("service/web").String("spec", "selector"))
	assert.JSONEq(t, plain, adopted.Get("deployment/web").String("spec", "selector", "matchLabels"))
	adopted.assertUnchanged(manifest)
}

func TestAnAdoptedPodGetsARealChange(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {serviceAccountName: runner, containers: [{name: main, image: "example.invalid/web:1"}]}}`
	a.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}`, pod)
	assert.Contains(t, a.changedFields(strings.Replace(pod, "web:1", "web:2", 1)), "Pod/bare: spec.containers[0].image")
}
