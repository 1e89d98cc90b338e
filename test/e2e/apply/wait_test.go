package apply

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestReadyMeansThatTheNewGenerationHasRolledOut(t *testing.T) {
	t.Parallel()
	for kind, updated := range map[string]string{"Deployment": "updatedReplicas", "StatefulSet": "updatedReplicas", "DaemonSet": "updatedNumberScheduled"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, workload(kind, "one", "")).OK()
			deploy(h, workload(kind, "two", "")).OK()
			web := h.Get(kind + "/web")
			assert.Equal(t, web.String("metadata", "generation"), web.String("status", "observedGeneration"))
			assert.Equal(t, "1", web.String("status", updated))

			assert.Contains(t, deploy(h, workload(kind, "missing", ""), "--wait-timeout=1s").Exits(1).Stderr, "Timed out waiting after 1s for resources")
			h.Davit("delete", "-a", "app", "-y").OK()
			assert.False(t, h.Exists(kind+"/web"))
		})
	}
}

func TestALoadBalancerIsReadyOnceItHasAnAddress(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := deploy(h, object("v1", "Service", "web", "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}")).Start()
	run.WaitFor("Load balancer ingress is empty")
	setStatus(h, "service/web", "{loadBalancer: {ingress: [{hostname: web.example.test}]}}")
	assert.Zero(t, run.Wait().Code)
}

func TestAFailedWaitNamesItsCause(t *testing.T) {
	t.Parallel()
	for flag, says := range map[string]string{
		"--wait-timeout=1s":          "Timed out waiting after 1s for resources: [deployment/web",
		"--wait-resource-timeout=1s": "Resource timed out waiting after 1s",
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			web := workload("Deployment", "missing", "")
			deploy(h, web, "--wait=false").OK()
			h.Eventually("the pull has failed", func() bool {
				return h.Exists("pods") && h.Get("pods").Field("items", "0", "status", "containerStatuses") != nil
			})
			h.Eventually("it has an event", func() bool { return h.Exists("events", "--field-selector=reason=Scheduled") })

			failure := deploy(h, web, flag).Exits(1).Stderr
			assert.Contains(t, failure, says)
			assert.Regexp(t, `Pod web-[\w-]+, container main \(image missing\): ImagePullBackOff`, failure)
			assert.Contains(t, failure, "Event: Normal Scheduled")
		})
	}
}

func TestAnOldFailureGetsTimeToRecover(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	web := workload("Deployment", "missing", "progressDeadlineSeconds: 1")
	assert.Contains(t, deploy(h, web+configMap("settings", "a")).Exits(1).Stderr, "ProgressDeadlineExceeded")
	// With so short a deadline, the controller may take back its first verdict for a moment.
	h.Eventually("the failure has settled", func() bool {
		verdict := h.Kubectl("get", "deployment/web", "-o", `jsonpath={.status.conditions[?(@.reason=="ProgressDeadlineExceeded")].lastUpdateTime}`).OK().Stdout
		since, err := time.Parse(time.RFC3339, verdict)
		return err == nil && time.Since(since) > 2*time.Second
	})
	assert.Contains(t, deploy(h, web+configMap("settings", "b"), "--wait-timeout=1s").Exits(1).Stderr, "predates this run")

	run := deploy(h, web+configMap("settings", "c")).Start()
	run.WaitFor("Waiting to recover")
	assert.Equal(t, "c", value(h, "settings"))
	setStatus(h, h.Names("pods")[0], `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	assert.Zero(t, run.Wait().Code)
}

func TestAJobThatVanishesGoesWithItsResult(t *testing.T) {
	t.Parallel()
	for script, code := range map[string]int{"true": 0, "exit 1": 1} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			p := h.Proxy()
			var created atomic.Bool
			p.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				next.ServeHTTP(w, r)
				created.Store(true)
			}, harness.Writes, harness.Path("/jobs"))
			p.Inject(harness.Before(func() {
				assert.Eventually(t, func() bool {
					wasCreated := created.Load()
					_, err := h.Cluster.Do(t.Context(), http.MethodGet, "/apis/batch/v1/namespaces/"+h.Namespace+"/jobs/task", "")
					return wasCreated && err != nil
				}, time.Minute, 50*time.Millisecond)
			}), harness.Watches)

			deploy(p.Env, job(script, "ttlSecondsAfterFinished: 0", goesFirst)+configMap("later", "a", follows)).Exits(code)
			assert.Equal(t, code == 0, h.Exists("configmap/later"))
		})
	}
}

func TestAnObjectDeletedDuringItsWaitIsNotReady(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := deploy(h, job("true", "parallelism: 0")).Start()
	run.WaitFor("ongoing: reconcile job/task")
	h.Kubectl("delete", "job/task").OK()
	assert.Contains(t, run.Wait().Stderr, "deleted before it was seen to be ready")
}

func TestWaitingCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	deploy(p.Env, workload("Deployment", "missing", "", goesFirst)+configMap("later", "a", follows), "--wait=false").OK()
	deploy(p.Env, workload("Deployment", "missing", "", `disable-wait: ""`)).OK()
	assert.Empty(t, p.Requests(harness.Watches))
}

func TestMinimumReplicasAreEnough(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := deploy(h, workload("Deployment", "missing", "replicas: 2", "apps-v1-deployment-wait-minimum-replicas-available: 50%")).Start()
	run.WaitFor("Waiting for at least 1 available replicas")
	h.Eventually("the pull has failed", func() bool { return h.Get("pods").Field("items", "0", "status", "containerStatuses") != nil })
	setStatus(h, h.Names("pods")[0], `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	assert.Zero(t, run.Wait().Code)
}

func TestWithoutTheRightToWatchItPolls(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	user := h.As(harness.Rule{Verbs: "get,list,create,update,patch,delete", Resources: "*"})
	deploy(user, workload("Deployment", "one", ""), "--wait-check-interval=100ms").OK()
	assert.Equal(t, "1", h.Get("deployment/web").String("status", "availableReplicas"))
	user.Davit("delete", "-a", "app", "-y", "--wait-check-interval=100ms").OK()
	assert.False(t, h.Exists("deployments,pods"))
}

func TestAnObjectThatCannotBeReadIsNeitherReadyNorGone(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	p.Inject(harness.Status(403), harness.Watches)
	p.Inject(harness.Status(403), harness.Reads, harness.Path("/configmaps/held"))
	deploy(h, configMap("held", "a")).OK()
	h.Kubectl("patch", "configmap/held", "-p", "metadata: {finalizers: [example.test/hold]}").OK()

	assert.Contains(t, p.Davit("delete", "-a", "app", "-y").Exits(1).Stderr, "Forbidden")
	assert.True(t, h.Exists("configmap/app"))
}

func TestAStuckDeleteNamesTheFinalizer(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, configMap("held", "a")).OK()
	h.Kubectl("patch", "configmap/held", "-p", "metadata: {finalizers: [example.test/hold]}").OK()

	assert.Contains(t, h.Davit("delete", "-a", "app", "-y", "--wait-timeout=300ms").Exits(1).Stderr, "Waiting on finalizers: example.test/hold")
	run := h.Davit("delete", "-a", "app", "-y").Start()
	run.WaitFor("Waiting on finalizers")
	h.Kubectl("patch", "configmap/held", "--type=merge", "-p", "metadata: {finalizers: null}").OK()
	assert.Zero(t, run.Wait().Code)
	assert.False(t, h.Exists("configmap/app"))
}

func TestAnObjectThatIsOnItsWayOutIsCreatedAgain(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, configMap("held", "a")).OK()
	h.Kubectl("patch", "configmap/held", "-p", "metadata: {finalizers: [example.test/hold]}").OK()
	h.Kubectl("delete", "configmap/held", "--wait=false").OK()

	assert.Contains(t, deploy(h, configMap("held", "a"), "--wait-timeout=300ms").Exits(1).Stderr, "example.test/hold")
	run := deploy(h, configMap("held", "a")).Start()
	run.WaitFor("---- applying")
	h.Kubectl("patch", "configmap/held", "--type=merge", "-p", "metadata: {finalizers: null}").OK()
	assert.Zero(t, run.Wait().Code)
	assert.Equal(t, "a", value(h, "held"))
}
