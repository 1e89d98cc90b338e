package fields

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const containers = "spec.template.spec.containers"

func withSidecar(manifest string) string {
	return strings.Replace(manifest, "containers: [", "containers: [{name: side, image: side}, ", 1)
}

func TestAnAdoptionTellsOfTheEditsThatItUndoes(t *testing.T) {
	t.Parallel()
	manifest := webDeployment("", "env: [{name: A, value: a}], ports: [{containerPort: 80}],")
	for name, command := range earlierTools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.Kubectl(append(command, "-f", a.Manifest(manifest))...).OK()
			assert.NotContains(t, a.preview(newImage(manifest)), "Drift")

			a.Kubectl("set", "image", "deployment/web", "main=hotfix").OK()
			a.Kubectl("set", "env", "deployment/web", "DEBUG=1").OK()
			output := a.preview(manifest, "--explain")
			assert.Contains(t, output, ": "+containers+"[main].env[DEBUG] was added by kubectl-set, and will be removed; "+
				containers+"[main].image was changed by kubectl-set, and will be put back\n")
			assert.Contains(t, output, "puts back "+containers+"[main].image: changed by kubectl-set")
		})
	}
}

func TestDriftOfAnUndoneRolloutSaysWhatGoesAndWhatComesBack(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	second := newImage(webDeployment("", ""))
	a.deploy(withSidecar(webDeployment("", "env: [{name: A, value: a}],")), "--wait").OK()
	a.deploy(second, "--wait").OK()
	a.Kubectl("rollout", "undo", "deployment/web").OK()
	assert.Contains(t, a.preview(second), ": "+containers+"[side], "+containers+"[main].env[A] were added by kubectl, and will be removed; "+
		containers+"[main].image was changed by kubectl, and will be put back\n")
}

func TestWhatGoesWithADroppedItemIsNoDrift(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := webDeployment("", "env: [{name: A, value: a}, {name: B, value: b}],")
	a.deploy(withSidecar(manifest)).OK()
	a.patch(controller, "deployment/web", inPod("containers: [{name: side, env: [{name: THEIRS, value: x}]}]"))
	assert.NotContains(t, a.preview(manifest), "Drift")

	a.Kubectl("set", "env", "deployment/web", "-c", "main", "A-").OK()
	assert.Contains(t, a.preview(manifest), ": "+containers+"[main].env[A] was changed on the cluster, and will be put back\n")
}

func TestNotesNameNoMaskedItem(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"env", "env, {allIndexes: true}", "env, {allIndexes: true}, name"} {
		a := newApp(t)
		masks := rules("diffMaskRules: [{resourceMatchers: [{allMatcher: {}}], path: [spec, template, spec, containers, {allIndexes: true}, " + path + "]}]")
		manifest := documents(masks, webDeployment("", "env: [{name: CANARY1, value: a}, {name: B, value: b}],"))
		a.deploy(manifest).OK()
		a.Kubectl("set", "env", "deployment/web", "CANARY1-", "CANARY2=x").OK()
		a.patch(controller, "deployment/web", inContainer("env: [{name: CANARY3, value: x}]"))
		output := a.preview(manifest, "--explain")
		assert.Contains(t, output, "Drift", path)
		assert.NotContains(t, output, "CANARY", path)
	}
}

func TestAVersionedResourceIsNotAdvisedToBecomeOne(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := documents(object("v1", "ConfigMap", "settings", versioned, "data: {a: b}"), webDeployment("", "envFrom: [{configMapRef: {name: settings}}],"))
	a.deploy(manifest, "--wait").OK()
	a.patch(controller, "configmap/settings-ver-1", "data: {theirs: x}")
	for _, output := range []string{a.preview(manifest, "--others=remove"), a.preview(manifest, "--others=remove", "-o", "markdown")} {
		assert.Contains(t, output, "kubectl rollout restart")
		assert.NotContains(t, output, "annotate it with")
	}
}
