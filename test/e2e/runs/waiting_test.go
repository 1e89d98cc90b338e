package runs

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestASilentWatchIsNotTrusted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	p.Inject(harness.SilentWatch, harness.Watches)

	deploy(p.Env, workload("Deployment", "web", "image: one")).OK()
	assert.Equal(t, "1", h.Get("deployment/web").String("status", "availableReplicas"))
	p.Davit("delete", "-a", "app", "-y", "--wait-timeout=90s", "--wait-check-interval=300ms").OK()
	assert.False(t, h.Exists("deployments,pods"))
}

func TestASuspendedJobIsAwaitedOnlyIfARuleSaysSo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	suspended := job("one", "suspend: true", goesFirst)
	deploy(h, suspended+configMap("old")).OK()
	deploy(h, suspended).OK()
	deploy(h, suspended, "--diff-run", "--diff-exit-status").Exits(2)

	assert.Contains(t, deploy(h, suspended+configMap("later", follows), "--wait-timeout=500ms").Exits(1).Stderr, "a change rule makes other changes wait")
	assert.False(t, h.Exists("configmap/later"))
}

func TestConflictingNamesOfACRDFailAtOnce(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	installWidgets(h)
	for range 2 {
		failure := deploy(h, definition("gadgets", "")).Exits(1).Stderr
		assert.Contains(t, failure, "is already in use")
		assert.NotContains(t, failure, "Timed out")
	}
}

func TestAnImageThatCannotBePulledFailsTheRun(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"Deployment":  workload("Deployment", "web", "image: missing"),
		"StatefulSet": workload("StatefulSet", "web", "image: missing"),
		"DaemonSet":   workload("DaemonSet", "web", "image: missing"),
		"Job":         job("missing", ""),
		"Pod":         object("v1", "Pod", "web", "spec: {containers: [{name: main, image: missing}]}"),
		"ReplicationController": object("v1", "ReplicationController", "web",
			"spec: {template: {metadata: {labels: {run: web}}, spec: {containers: [{name: main, image: missing}]}}}"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			assert.Regexp(t, "Could not pull an image for 500ms.*ImagePullBackOff", deploy(h, input, "--wait-image-timeout=500ms").Exits(1).Stderr)
		})
	}
}

func TestAnInvalidImageNameFailsAtOnceAndCanBeCorrected(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := deploy(h, workload("Deployment", "web", "image: missing::1"), "--wait-image-timeout=0").Start()
	// The sandbox has no kubelet to say this.
	status := `status: {containerStatuses: [{name: main, image: "missing::1", state: {waiting: {reason: InvalidImageName, message: invalid reference format}}}]}`
	patch(h, awaitFailedPull(h), status, "--subresource=status")
	assert.Regexp(t, "Invalid image name.*invalid reference format", run.Wait().Stderr)

	deploy(h, workload("Deployment", "web", "image: one"), "--wait-image-timeout=1ms").OK()
}

func TestTheWaitForAReplacedObjectSaysWhatItIsFor(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const replace = "update-strategy: always-replace"
	deploy(h, configMap("held", replace)).OK()
	patch(h, "configmap/held", "metadata: {finalizers: [example.test/hold]}")

	run := deploy(h, object("v1", "ConfigMap", "held", "data: {key: other}", replace)).Start()
	run.WaitFor("Waiting for the old object to go: Waiting on finalizers: example.test/hold")
	patch(h, "configmap/held", "metadata: {finalizers: null}")
	assert.Zero(t, run.Wait().Code)
}

func TestATimeoutSaysThatPodsCouldNotBeRead(t *testing.T) {
	t.Parallel()
	h := harness.New(t).As(harness.Rule{Verbs: "*", Resources: "configmaps,secrets,deployments"})
	failure := deploy(h, workload("Deployment", "web", "image: missing"), "--wait-timeout=1s").Exits(1).Stderr
	assert.Regexp(t, "Its Pods could not be read.*forbidden", failure)
}

func TestAStuckDeleteBlamesOnlyWhatIsStuck(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, workload("Deployment", "web", "image: one")).OK()
	patch(h, "deployment/web", "metadata: {finalizers: [example.test/stuck]}")
	failure := h.Davit("delete", "-a", "app", "-y", "--wait-timeout=1s").Exits(1).Stderr
	assert.Regexp(t, "Cause for deployment/web .*\\s+Waiting on finalizers: example.test/stuck", failure)
	assert.NotRegexp(t, "Cause for (pod|replicaset)|Event: Normal", failure)
}

func waitRule(rule string) string {
	return "---\napiVersion: kapp.k14s.io/v1alpha1\nkind: Config\nwaitRules:\n- resourceMatchers: [{customResourceMatcher: {}}]\n  " + rule + "\n"
}

func TestAConditionCountsOnlyOnceItNamesTheGeneration(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Apply(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.${NS}.example.test", `spec:
  group: ${NS}.example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {conditions: [{type: Accepted, status: "False"}]}}`))
	widgets := "widgets." + h.Namespace + ".example.test"
	h.Eventually("widgets are served", func() bool { return h.Kubectl("get", widgets).Run().Code == 0 })

	run := deploy(h, widget("")+waitRule(`conditionMatchers:
  - {type: Accepted, status: "True", success: true, supportsObservedGeneration: true}
  - {type: Accepted, status: "False", failure: true, supportsObservedGeneration: true}`)).Start()
	run.WaitFor("to be observed by status condition(s)")
	patch(h, widgets+"/one", `status: {conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}`, "--subresource=status")
	assert.Zero(t, run.Wait().Code)
}

func TestAScriptThatFailsBeforeThereIsAStatusIsTriedAgain(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	widgets := installWidgets(h)
	run := deploy(h, widget("")+waitRule(`ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          return {"done": resource.status.phase == "Up", "successful": True}
        end`)).Start()
	run.WaitFor("Waiting for a status")
	patch(h, widgets+"/one", "status: {phase: Up}")
	assert.Zero(t, run.Wait().Code)
}
