package fields

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func webDeployment(spec, container string) string { return workload("Deployment", "", spec, container) }

func inPod(fields string) string { return "spec: {template: {spec: {" + fields + "}}}" }

func inContainer(fields string) string { return inPod("containers: [{name: main, " + fields + "}]") }

func withPodFields(manifest, fields string) string {
	return strings.Replace(manifest, "spec: {containers:", "spec: {"+fields+", containers:", 1)
}

func TestTheInputsChoiceDisplacesAControllersAlternative(t *testing.T) {
	t.Parallel()
	const fromName = "env: [{name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"
	plain := webDeployment("", "")
	budget := func(spec string) string {
		return object("policy/v1", "PodDisruptionBudget", "web", "", "spec: {"+spec+"}")
	}
	service := func(spec string) string {
		return object("v1", "Service", "web", "", "spec: {ports: [{port: 80}], "+spec+"}")
	}
	configMap := func(data string) string { return object("v1", "ConfigMap", "web", "", data) }
	for name, test := range map[string]struct{ kind, first, patch, next, gone string }{
		"value":     {"deployment", plain, inContainer("env: [{name: B, value: theirs}]"), webDeployment("", fromName+","), "theirs"},
		"valueFrom": {"deployment", plain, inContainer(fromName), webDeployment("", "env: [{name: B, value: ours}],"), "fieldRef"},
		"strategy":  {"deployment", plain, "spec: {strategy: {rollingUpdate: {maxSurge: 3}}}", webDeployment("strategy: {type: Recreate},", ""), "maxSurge"},
		"type": {"deployment", plain, "spec: {strategy: {type: Recreate, rollingUpdate: null}}",
			webDeployment("strategy: {rollingUpdate: {maxSurge: 3}},", ""), "Recreate"},
		"volume": {"deployment", plain, inPod("volumes: [{name: v, configMap: {name: theirs}}]"),
			withPodFields(plain, "volumes: [{name: v, emptyDir: {}}]"), "theirs"},
		"probe": {"deployment", plain, inContainer("livenessProbe: {httpGet: {port: 80}}"),
			webDeployment("", "livenessProbe: {exec: {command: [ok]}},"), "httpGet"},
		"budget":  {"pdb", budget(""), "spec: {minAvailable: 1}", budget("maxUnavailable: 1"), "minAvailable"},
		"service": {"service", service("type: LoadBalancer"), "spec: {loadBalancerSourceRanges: [10.0.0.0/8]}", service(""), "SourceRanges"},
		"key":     {"configmap", configMap(""), "binaryData: {a: eA==}", configMap("data: {a: ours}"), "eA=="},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			live := func() string {
				return a.Kubectl("get", test.kind+"/web", "-o", "jsonpath={.spec}{.binaryData}").OK().Stdout
			}
			a.deploy(test.first).OK()
			a.patch(controller, test.kind+"/web", test.patch)
			a.assertUnchanged(test.first)

			assert.Contains(t, a.deploy(test.next).OK().Output(), "added by "+controller+", and will be removed")
			assert.NotContains(t, live(), test.gone)
			a.assertUnchanged(test.next)
		})
	}
}

func TestARefusalNamesTheKeptFieldInvolved(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(webDeployment("", "")).OK()
	a.patch(controller, "deployment/web", inContainer("resources: {requests: {cpu: 2}}, env: [{name: B, value: theirs}]"))
	limited := webDeployment("", "resources: {limits: {cpu: 1}},")

	refusal := a.deploy(limited).Exits(1).Output()
	assert.Contains(t, refusal, "others wrote: "+containers+"[main].resources.requests.cpu (kept from "+controller+"). ")
	assert.Contains(t, refusal, "--others=remove")
	assert.NotContains(t, a.deploy(webDeployment("", "imagePullPolicy: Sometimes,")).Exits(1).Output(), "kept from")
	a.deploy(limited, "--others=remove").OK()
}

func TestWhatAPersonAddsInsideAControllersItemGoes(t *testing.T) {
	t.Parallel()
	withAndWithoutFingerprints(t, func(t *testing.T, a app) {
		manifest := webDeployment("", "")
		a.deploy(manifest).OK()
		a.patch(controller, "deployment/web", inPod("containers: [{name: proxy, image: proxy, env: [{name: A, value: a}]}, {name: bare, image: bare}]"))
		a.Kubectl("set", "env", "deployment/web", "DEBUG=1").OK()
		a.Kubectl("set", "image", "deployment/web", "proxy=patched").OK()

		output := a.deploy(manifest, "--explain").OK().Output()
		assert.Contains(t, output, "removes "+containers+"[proxy].env[DEBUG]: added by kubectl-set")
		assert.Contains(t, output, "kept "+containers+"[proxy]: written by "+controller)
		live := a.Kubectl("get", "deployment/web", "-o", "jsonpath={range .spec.template.spec.containers[*]}{.image}:{.env[*].name} {end}").OK().Stdout
		assert.ElementsMatch(t, []string{"patched:A", "bare:", "example.invalid/web:1:"}, strings.Fields(live))
		a.assertUnchanged(manifest)
	})
}
