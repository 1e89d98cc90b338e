package fields

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const versioned = `annotations: {kapp.k14s.io/versioned: ""}`

func TestWhatControllersFillInStays(t *testing.T) {
	t.Parallel()
	withAndWithoutFingerprints(t, func(t *testing.T, a app) {
		manifest := func(edition, certificate string) string {
			labelled := "labels: {edition: " + edition + "}"
			return documents(
				object("v1", "Secret", "server", labelled, "stringData: {password: given}"),
				object("v1", "Secret", "tls", labelled, `type: kubernetes.io/tls, data: {tls.key: "", tls.crt: "`+certificate+`"}`),
				object("v1", "ServiceAccount", "runner", labelled, "imagePullSecrets: [{name: ours}]"),
			)
		}
		a.deploy(manifest("a", "")).OK()
		a.patch(controller, "secret/server", "stringData: {signing-key: made}")
		a.patch(controller, "secret/tls", "stringData: {tls.key: issued, tls.crt: issued}")
		a.patch(controller, "serviceaccount/runner", "imagePullSecrets: [{name: ours}, {name: theirs}]")
		a.patch(person, "serviceaccount/runner", "metadata: {annotations: {cloud.test/role: reader}}")
		a.assertUnchanged(manifest("a", ""))

		assert.Contains(t, a.deploy(manifest("b", "")).OK().Output(), "Keeping 5 fields that others wrote")
		assert.JSONEq(t, `{"password": "Z2l2ZW4=", "signing-key": "bWFkZQ=="}`, a.Get("secret/server").String("data"))
		assert.JSONEq(t, `{"tls.crt": "aXNzdWVk", "tls.key": "aXNzdWVk"}`, a.Get("secret/tls").String("data"))
		assert.Equal(t, "reader", a.Get("serviceaccount/runner").String("metadata", "annotations", "cloud.test/role"))
		assert.Equal(t, "theirs", a.Get("serviceaccount/runner").String("imagePullSecrets", "1", "name"))

		explained := a.preview(manifest("b", ""), "--explain")
		assert.Contains(t, explained, "kept data.signing-key: written by "+controller)
		assert.Contains(t, explained, `kept metadata.annotations["cloud.test/role"]: written by `+person)
		assert.NotContains(t, explained, "aXNzdWVk")

		a.deploy(manifest("b", "b3du")).OK()
		assert.JSONEq(t, `{"tls.crt": "b3du", "tls.key": "aXNzdWVk"}`, a.Get("secret/tls").String("data"))
		a.deploy(manifest("b", "")).OK()
		assert.JSONEq(t, `{"tls.crt": "", "tls.key": "aXNzdWVk"}`, a.Get("secret/tls").String("data"))
	})
}

func TestAStatusWithoutASubresourceStays(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	widget := func(size string) string {
		return object("fields.test/v1", "Widget", "web", "", "spec: {size: "+size+"}")
	}
	a.deploy(widget("1")).OK()
	a.patch(controller, "widgets.fields.test/web", "status: synced", "--type=merge")
	a.assertUnchanged(widget("1"))
	a.deploy(widget("2")).OK()
	assert.Equal(t, "synced", a.Get("widgets.fields.test/web").String("status"))
}

func TestWhatTheInputDropsGoesWhateverItIs(t *testing.T) {
	t.Parallel()
	withAndWithoutFingerprints(t, func(t *testing.T, a app) {
		manifest := func(finalizers, bundle, replicas string) string {
			return documents(
				object("v1", "ConfigMap", "held", "finalizers: ["+finalizers+"]", ""),
				object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "${NS}", "", `webhooks: [{name: never.fields.test,
  admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: "${NS}", name: none}, `+bundle+`}}]`),
				workload("Deployment", "", replicas, ""),
			)
		}
		a.deploy(manifest("fields.test/old", "caBundle: b2xk", "replicas: 0,")).OK()
		a.patch(controller, "configmap/held", "metadata: {finalizers: [fields.test/old, fields.test/theirs]}")
		a.deploy(manifest("fields.test/new", "", "")).OK()

		assert.ElementsMatch(t, []any{"fields.test/new", "fields.test/theirs"}, a.Get("configmap/held").Field("metadata", "finalizers"))
		assert.Empty(t, a.Get("validatingwebhookconfiguration/"+a.Namespace).String("webhooks", "0", "clientConfig", "caBundle"))
		assert.Equal(t, "1", a.Get("deployment/web").String("spec", "replicas"))
		a.assertUnchanged(manifest("fields.test/new", "", ""))
	})
}

func TestOthersCanBeRemovedAsByKapp(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := func(annotations string) string {
		return documents(
			object("v1", "ConfigMap", "exact", "annotations: {"+annotations+"}", ""),
			workload("Deployment", "", "", ""),
		)
	}
	a.deploy(manifest("")).OK()
	a.patch(controller, "configmap/exact", `{data: {theirs: x},
  metadata: {finalizers: [fields.test/theirs], annotations: {kapp.k14s.io/delete-strategy: orphan}}}`)
	a.patch(controller, "deployment/web", "{metadata: {labels: {theirs: x}}, spec: {minReadySeconds: 1}}")
	a.Kubectl("rollout", "restart", "deployment/web").OK()

	const marked, theirs = `exact: metadata.annotations["davit.dev/others"]`, "exact: data.theirs"
	ofWeb := []string{"web: metadata.labels.theirs", "web: spec.minReadySeconds"}
	assert.ElementsMatch(t, append(ofWeb, theirs), a.changedFields(manifest(""), "--others=remove"))
	assert.ElementsMatch(t, []string{marked, theirs}, a.changedFields(manifest("davit.dev/others: remove")))
	assert.ElementsMatch(t, append(ofWeb, marked), a.changedFields(manifest("davit.dev/others: keep"), "--others=remove"))
	assert.Regexp(t, `davit.dev/others.*"keep" or "remove" \(.*\.yaml:1`, a.deploy(manifest("davit.dev/others: drop")).Exits(1).Stderr)
	assert.Contains(t, a.deploy(manifest(""), "--others=drop").Exits(1).Stderr, "--others")

	a.deploy(manifest(""), "--others=remove").OK()
	assert.Empty(t, a.Get("configmap/exact").String("data"))
	a.assertUnchanged(manifest(""), "--others=remove")
}

func TestWhatOthersAddMakesNoNewVersion(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	secret := func(value string) string {
		return object("v1", "Secret", "key", versioned, "stringData: {key: "+value+"}")
	}
	a.deploy(secret("one")).OK()
	a.patch(person, "secret/key-ver-1", "{metadata: {annotations: {scanned: x}}, stringData: {extra: x}}")
	a.assertUnchanged(secret("one"))
	assert.Equal(t, "key-ver-2", a.changes(secret("two"), "--others=remove")[0].String("name"))

	a.deploy(secret("one"), "--others=remove").OK()
	assert.Equal(t, []string{"secret/key-ver-1"}, a.Names("secrets", "-l", "kapp.k14s.io/app"))
	assert.JSONEq(t, `{"key": "b25l"}`, a.Get("secret/key-ver-1").String("data"))
}

func TestWhatAdmissionAddsOnCreationSurvivesUpdates(t *testing.T) {
	t.Parallel()
	withAndWithoutFingerprints(t, func(t *testing.T, a app) {
		a.mutate(func(write admission) {
			if write.Operation == "CREATE" && write.Object.String("kind") == "Service" {
				put(write.Object, "fields.test/balancer", "spec", "loadBalancerClass")
			}
			if write.Operation == "CREATE" && write.Object.String("kind") == "Deployment" {
				put(write.Object, "mirror/web:1", strings.Fields(container+"image")...)
				put(write.Object, []any{"--ours", "--injected"}, strings.Fields(container+"args")...)
			}
		})
		manifest := func(edition, serviceType string) string {
			return documents(
				object("v1", "Service", "web", "labels: {edition: "+edition+"}", "spec: {type: "+serviceType+", ports: [{port: 80}]}"),
				workload("Deployment", "labels: {edition: "+edition+"}", "", "args: [--ours],"),
			)
		}
		a.deploy(manifest("a", "LoadBalancer")).OK()
		service, web := a.Get("service/web").String("spec"), a.Get("deployment/web").String("spec")
		for _, edition := range []string{"b", "c"} {
			assert.Equal(t, []string{"web: metadata.labels.edition", "web: metadata.labels.edition"}, a.changedFields(manifest(edition, "LoadBalancer")))
			a.deploy(manifest(edition, "LoadBalancer")).OK()
		}
		assert.JSONEq(t, service, a.Get("service/web").String("spec"))
		assert.JSONEq(t, web, a.Get("deployment/web").String("spec"))

		assert.Equal(t, []string{"web: spec.loadBalancerClass", "web: spec.ports[0].nodePort", "web: spec.type"}, a.changedFields(manifest("c", "ClusterIP")))
		a.deploy(manifest("c", "ClusterIP")).OK()
		a.assertUnchanged(manifest("c", "ClusterIP"))
	})
}

func TestDefaultsAreLeftToTheServer(t *testing.T) {
	t.Parallel()
	withAndWithoutFingerprints(t, func(t *testing.T, a app) {
		manifest := func(strategy, service, limit string) string {
			return documents(
				workload("Deployment", "", strategy, ""),
				object("v1", "Service", "web", "", "spec: {ports: [{port: 80}], "+service+"}"),
				object("v1", "LimitRange", "limits", "", "spec: {limits: [{type: Container, max: {ephemeral-storage: "+limit+"}}]}"),
			)
		}
		// Older servers keep a node port that is no longer asked for, so kubectl does the same to a twin.
		twin := func(service string) string {
			return a.Manifest(object("v1", "Service", "twin", "", "spec: {ports: [{port: 80}], "+service+"}"))
		}
		hasNodePort := func(name string) bool {
			return strings.Contains(strings.ToLower(a.Get("service/"+name).String("spec")), `nodeport":`)
		}
		const first = "type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP"
		a.deploy(manifest("", first, "2Gi")).OK()
		a.Kubectl("create", "-f", twin(first)).OK()
		for _, service := range []string{"type: LoadBalancer, allocateLoadBalancerNodePorts: false", "type: ExternalName, externalName: fields.test"} {
			next := manifest("strategy: {type: Recreate},", service, "1Gi")
			a.deploy(next).OK()
			a.Kubectl("replace", "-f", twin(service)).OK()
			assert.Equal(t, hasNodePort("twin"), hasNodePort("web"), service)
			a.assertUnchanged(next)
		}
		assert.False(t, hasNodePort("web"))
		assert.JSONEq(t, `{"type": "Recreate"}`, a.Get("deployment/web").String("spec", "strategy"))
		assert.Equal(t, "1Gi", a.Get("limitrange/limits").String("spec", "limits", "0", "default", "ephemeral-storage"))
	})
}

func TestADroppedFieldIsSentOnceTheServerKnowsIt(t *testing.T) {
	t.Parallel()
	for name, sameApp := range map[string]bool{"CRD of another app": false, "CRD of the same app": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			group := a.Namespace + ".test"
			old := definition(group, "size: {type: integer}")
			upgraded := definition(group, "size: {type: integer}, backup: {type: boolean}")
			widget := object(group+"/v1", "Widget", "one", "", "spec: {size: 1, backup: false}")
			operator := a.named("operator")
			if sameApp {
				operator = a
			}
			operator.deploy(old, "--wait").OK()
			a.deploy(widget, "--patch").OK()
			a.assertUnchanged(widget, "--patch")

			if sameApp {
				a.deploy(documents(upgraded, widget), "--wait").OK()
			} else {
				operator.deploy(upgraded).OK()
				a.Eventually("the server publishes the field", func() bool { return len(a.changedFields(widget)) > 0 })
				assert.Equal(t, []string{"one: spec.backup"}, a.changedFields(widget))
				a.deploy(widget).OK()
			}
			assert.JSONEq(t, `{"size": 1, "backup": false}`, a.Get("widgets."+group, "one").String("spec"))
			a.assertUnchanged(widget, "--patch")
		})
	}
}

func TestDriftNotesSayWhoAndWhatWillHappen(t *testing.T) {
	t.Parallel()
	withAndWithoutFingerprints(t, func(t *testing.T, a app) {
		first := workload("Deployment", "", "", "")
		second := newImage(first)
		a.deploy(first, "--wait").OK()
		a.deploy(second, "--wait").OK()
		a.Kubectl("rollout", "undo", "deployment/web").OK()
		assert.Regexp(t, `(?m)^Drift in deployment/web .*containers\[main\]\.image was changed by kubectl.*, and will be put back$`, a.preview(second))
		a.deploy(second).OK()

		a.patch(person, "deployment/web", "spec: {minReadySeconds: 1, paused: true}")
		assert.Contains(t, a.preview(second), "spec.minReadySeconds, spec.paused were added by kubectl-edit, and will be removed")

		// An edit that the input takes on is the input's from then on.
		adopted := newImage(workload("Deployment", "", "minReadySeconds: 1, paused: true,", ""))
		assert.Contains(t, a.deploy(adopted).OK().Output(), "Recording the input of deployment/web")
		a.assertUnchanged(adopted)
		assert.NotContains(t, a.preview(second), "Drift")
	})
}

func TestYttRulesSeeTheWholeLiveObject(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	settings := object("v1", "ConfigMap", "settings", "", "data: {seen: nothing}")
	a.deploy(settings).OK()
	a.deploy(documents(settings, rules(`
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@ live = data.values.existing.metadata
        #@overlay/match by=overlay.all
        ---
        data:
          seen: #@ "{} {}".format(live.managedFields[0].manager, "kapp.k14s.io/original" in live.annotations)`))).OK()
	assert.Equal(t, "kapp True", a.Get("configmap/settings").String("data", "seen"))
}

func TestANoopWithKeptFieldsSendsNoWriteAndNoExtraRead(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := workload("Deployment", "", "", "")
	a.deploy(manifest).OK()
	requests := func() *harness.Proxy {
		proxy := a.Proxy()
		app{Env: proxy.Env, t: t, name: a.name}.deploy(manifest).OK()
		return proxy
	}
	untouched := len(requests().Requests())
	a.patch(controller, "deployment/web", "{metadata: {labels: {theirs: x}}, spec: {minReadySeconds: 1, replicas: 2}}")
	proxy := requests()
	assert.Len(t, proxy.Requests(), untouched)
	assert.Empty(t, proxy.Requests(harness.Writes))
}
