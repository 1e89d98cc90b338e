package runs

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestAnEditDuringTheWaitFailsTheRun(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][]string{
		"undo":          {"rollout", "undo", "deployment/web"},
		"scale to zero": {"scale", "deployment/web", "--replicas=0"},
		"a controller":  {"set", "image", "deployment/web", "main=third", "--field-manager=rollback-operator"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, workload("Deployment", "web", "image: one", "replicas: 1")+configMap("old")).OK()
			run := deploy(h, workload("Deployment", "web", "image: missing", "replicas: 1")).Start()
			awaitFailedPull(h)
			h.Kubectl(edit...).OK()

			result := run.Wait()
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, "The input is no longer live")
			assert.True(t, h.Exists("configmap/old"))
		})
	}
}

func TestARolloutThatIsUndoneWhileAnotherIsAwaitedFailsTheRun(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, workload("Deployment", "web", "image: one")).OK()
	run := deploy(h, workload("Deployment", "web", "image: two")+workload("Deployment", "slow", "image: missing")).Start()
	run.WaitFor("ok: reconcile deployment/web")
	h.Kubectl("rollout", "undo", "deployment/web").OK()
	assert.Regexp(t, "(?s)deployment/web .*The input is no longer live", run.Wait().Stderr)
}

func TestScalingARolloutToZeroByHandFailsTheRun(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, workload("Deployment", "web", "image: one")+configMap("old")).OK()
	run := deploy(h, workload("Deployment", "web", "image: missing")).Start()
	awaitFailedPull(h)
	h.Kubectl("scale", "deployment/web", "--replicas=0").OK()
	assert.Contains(t, run.Wait().Stderr, "scaled it to zero before it was ready")
	assert.True(t, h.Exists("configmap/old"))
}

func TestWhatControllersDoDuringTheWaitIsNoFault(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := deploy(h, workload("Deployment", "web", "image: missing", "replicas: 2")).Start()
	awaitFailedPull(h)
	h.Kubectl("rollout", "restart", "deployment/web").OK()
	patch(h, "deployment/web", "spec: {template: {metadata: {annotations: {reloaded: now}}}}", "--field-manager=reloader")
	patch(h, "deployment/web", "spec: {replicas: 0}", "--field-manager=autoscaler")
	assert.Zero(t, run.Wait().Code)
}

func TestAPauseThatTheInputLacksDoesNotEndTheWait(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, workload("Deployment", "web", "image: one")).OK()
	run := deploy(h, workload("Deployment", "web", "image: missing")).Start()
	pod := awaitFailedPull(h)
	h.Kubectl("rollout", "pause", "deployment/web").OK()
	run.WaitFor("Waiting for it to be resumed")
	h.Kubectl("rollout", "resume", "deployment/web").OK()
	makeReady(h, pod)
	assert.Zero(t, run.Wait().Code)
}

func TestAReplicaSetIsReadyOnceItsPodsAre(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := deploy(h, workload("ReplicaSet", "web", "image: missing")).Start()
	run.WaitFor("Waiting for 1/1 replicas to be available")
	makeReady(h, awaitFailedPull(h))
	assert.Zero(t, run.Wait().Code)
}

func token(account string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: %[1]s, annotations: {kubernetes.io/service-account.name: %[1]s}}}
`, account)
}

func TestATokenSecretFollowsItsAccount(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	input := token("robot") + object("v1", "ServiceAccount", "robot", "")
	output := deploy(h, input, "--apply-concurrency=1").OK().Stdout
	assert.Regexp(t, `(?s)create serviceaccount/robot.*create secret/robot`, output)
	assert.NotEmpty(t, h.Get("secret/robot").String("data", "token"))

	assert.Contains(t, deploy(h, input+token("absent")).Exits(1).Stderr, "if its ServiceAccount, absent, does not exist")
}

func TestReplacingAnAccountRenewsItsToken(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := func(body string) string {
		return token("robot") + object("v1", "ServiceAccount", "robot", body, "update-strategy: always-replace")
	}
	deploy(h, account("")).OK()
	deploy(h, account("automountServiceAccountToken: false")).OK()
	uid := h.Get("serviceaccount/robot").String("metadata", "uid")
	assert.Equal(t, uid, h.Get("secret/robot").String("metadata", "annotations", "kubernetes.io/service-account.uid"))
}

// holdPod makes the namespace's only Pod linger once it is deleted, as a long grace period would.
func holdPod(h *harness.Env) (release func()) {
	pod := h.Names("pods")[0]
	patch(h, pod, "metadata: {finalizers: [example.test/draining]}")
	return func() { patch(h, pod, "metadata: {finalizers: null}") }
}

func TestPruningWaitsUntilOldPodsAreGone(t *testing.T) {
	t.Parallel()
	old := workload("Deployment", "web", "image: one")
	for name, c := range map[string]struct {
		next    string
		adopted bool
	}{
		"updated": {next: workload("Deployment", "web", "image: two")},
		"renamed": {next: workload("Deployment", "renamed", "image: one")},
		"adopted": {next: workload("Deployment", "web", "image: two"), adopted: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			if c.adopted {
				h.Apply(old)
				h.Kubectl("rollout", "status", "deployment/web").OK()
				deploy(h, configMap("settings")).OK()
			} else {
				deploy(h, old+configMap("settings")).OK()
			}
			release := holdPod(h)

			run := deploy(h, c.next).Start()
			run.WaitFor("Waiting for old Pods to go")
			assert.True(t, h.Exists("configmap/settings"))
			release()
			assert.Zero(t, run.Wait().Code)
			assert.False(t, h.Exists("configmap/settings"))
		})
	}
}

func TestOldPodsHoldBackOnlyPrunesAndAlsoOnARetry(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"web", "renamed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, workload("Deployment", "web", "image: one")+configMap("settings")).OK()
			old := h.Names("pods")[0]
			holdPod(h)
			next := workload("Deployment", name, "image: two")
			deploy(h, next+configMap("settings")).OK()
			h.Eventually("the old Pod is shutting down", func() bool { return h.Get(old).Field("metadata", "deletionTimestamp") != nil })

			assert.Regexp(t, "for old Pods to go before pruning: web-.*example.test/draining", deploy(h, next, "--wait-timeout=500ms").Exits(1).Stderr)
			assert.True(t, h.Exists("configmap/settings"))
			deploy(h, next, "--wait=false").OK()
			assert.False(t, h.Exists("configmap/settings"))
		})
	}
}

func TestPodsThatShutDownLaterDoNotPutOffPruning(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, workload("Deployment", "web", "image: one")+configMap("settings")).OK()
	old := h.Names("pods")[0]
	release := holdPod(h)
	run := deploy(h, workload("Deployment", "web", "image: two")).Start()
	run.WaitFor("Waiting for old Pods to go")

	current := slices.DeleteFunc(h.Names("pods"), func(pod string) bool { return pod == old })[0]
	patch(h, current, "metadata: {finalizers: [example.test/draining]}")
	h.Kubectl("delete", current, "--wait=false").OK()
	release()
	assert.Zero(t, run.Wait().Code)
}

func TestWhatAPodThatStaysStillUsesIsPrunedLater(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	release := func(settings string) string {
		container := "image: one, envFrom: [{configMapRef: {name: " + settings + "}}]"
		return workload("StatefulSet", "web", container, "updateStrategy: {type: OnDelete}") + configMap(settings)
	}
	deploy(h, release("one")+configMap("unused")).OK()

	assert.Contains(t, deploy(h, release("two")).OK().Output(), "Pod web-0, of an earlier revision, still uses it")
	assert.True(t, h.Exists("configmap/one"))
	assert.False(t, h.Exists("configmap/unused"))

	// kubectl's own wait can hang once the StatefulSet has made another Pod of that name.
	old := h.Get("pod/web-0").String("metadata", "uid")
	h.Kubectl("delete", "pod/web-0", "--wait=false").OK()
	h.Eventually("the old Pod has gone", func() bool {
		return h.Kubectl("get", "pod/web-0", "--ignore-not-found", "-o", "jsonpath={.metadata.uid}").OK().Stdout != old
	})
	deploy(h, release("two")).OK()
	assert.False(t, h.Exists("configmap/one"))
}
