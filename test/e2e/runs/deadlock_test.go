package runs

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestRulesBeatTheDefaultOrderThroughAnUnchangedResource(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	middle := configMap("middle", "change-group: middle", follows)
	deploy(h, middle).OK()

	output := deploy(h, job("one", "", goesFirst)+middle+configMap("last", "change-rule: upsert after upserting middle")).OK().Stdout
	assert.Regexp(t, `(?s)ok: reconcile job/task.*create configmap/last`, output)
}

func nodePortService(name, port string, annotations ...string) string {
	return object("v1", "Service", name, "spec: {type: NodePort, ports: [{port: 80, "+port+"}]}", annotations...)
}

func TestANodePortPassesToARenamedService(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, nodePortService("old", "")+configMap("unrelated")).OK()
	port := "nodePort: " + h.Get("service/old").String("spec", "ports", "0", "nodePort")

	assert.Contains(t, deploy(h, nodePortService("new", port+", name: Not_A_Name")).Exits(1).Stderr, "Not_A_Name")
	failure := deploy(h, nodePortService("new", port, "change-rule: upsert before deleting old")+oldGroup).Exits(1).Stderr
	assert.Regexp(t, "service/old .* has node port .* a change rule puts it after service/new", failure)
	deploy(h, nodePortService("new", port), "--diff-run", "--server-check").OK()
	assert.True(t, h.Exists("service/old"))

	output := deploy(h, nodePortService("new", port)).OK().Stdout
	assert.Regexp(t, `(?s)Deleting service/old .* first.*delete service/old.*create service/new.*delete configmap/unrelated`, output)
	assert.Equal(t, []string{"service/new"}, h.Names("services"))
}

func TestANodePortPassesBetweenServicesThatStay(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, nodePortService("a", "")+nodePortService("b", "")).OK()
	portOf := func(name string) string {
		return "nodePort: " + h.Get("service/"+name).String("spec", "ports", "0", "nodePort")
	}
	a := portOf("a")
	b := portOf("b")

	swap := deploy(h, nodePortService("a", b)+nodePortService("b", a)).Exits(1).Stderr
	assert.Regexp(t, "service/[ab] .* has node port .* cannot give it up before", swap)
	taken := deploy(h, nodePortService("a", b)+nodePortService("b", "")).Exits(1).Stderr
	assert.Regexp(t, "service/b .* has node port .* the input leaves it there", taken)

	move := nodePortService("a", b) + object("v1", "Service", "b", "spec: {type: ClusterIP, ports: [{port: 80}]}")
	deploy(h, move, "--diff-run", "--server-check").OK()
	assert.Contains(t, deploy(h, move, "--apply-concurrency=1").OK().Output(), "already allocated")
	assert.Equal(t, b, portOf("a"))
}

func TestMakingWayDoesNotPutOffTheImageTimeout(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ports := fmt.Sprintf(", ports: [{containerPort: 80, hostPort: %d}]", 20000+lastHostPort.Add(1))
	deploy(h, workload("DaemonSet", "old", "image: one"+ports)).OK()
	failure := deploy(h, workload("DaemonSet", "new", "image: missing"+ports), "--wait-image-timeout=500ms", "--wait-timeout=30s").Exits(1).Stderr
	assert.Contains(t, failure, "Finished unsuccessfully (Could not pull an image")
}

func TestAMisspeltGroupGetsAWarning(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	input := configMap("a", goesFirst) + configMap("b", "change-rule: upsert after upserting frist") + configMap("c", "change-rule: upsert after upserting optional")
	output := deploy(h, input, "--diff-run").OK().Output()
	assert.Contains(t, output, `the group "frist", which nothing is in. Did you mean "first"?`)
	assert.NotContains(t, output, `"optional"`)
}

const oldGroup = `---
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
changeGroupBindings: [{name: old, resourceMatchers: [{kindNamespaceNameMatcher: {kind: Service, namespace: "${NS}", name: old}}]}]
`

var lastHostPort atomic.Int32

func TestAHostPortPassesToARenamedWorkload(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"DaemonSet", "Deployment"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			container := fmt.Sprintf("image: one, ports: [{containerPort: 80, hostPort: %d}]", 20000+lastHostPort.Add(1))
			deploy(h, workload(kind, "old", container)).OK()
			assert.Contains(t, deploy(h, workload(kind, "new", container)).OK().Output(), "first: it has host port")
			assert.False(t, h.Exists(kind+"/old"))
		})
	}
}

func limit(h *harness.Env, hard string) {
	h.Apply(object("v1", "ResourceQuota", "quota", "spec: {hard: {"+hard+"}}"))
	h.Eventually("the quota is counted", func() bool { return h.Get("resourcequota/quota").Field("status", "used") != nil })
}

func TestQuotaPassesToARenamedResource(t *testing.T) {
	t.Parallel()
	const container = "image: one, resources: {requests: {cpu: 10m}}"
	for hard, named := range map[string]func(name string) string{
		"requests.cpu: 15m":         func(name string) string { return workload("Deployment", name, container) },
		"pods: 1":                   func(name string) string { return workload("StatefulSet", name, container) },
		"persistentvolumeclaims: 1": func(name string) string { return claim(name, "") },
		"services: 1":               func(name string) string { return object("v1", "Service", name, "spec: {ports: [{port: 80}]}") },
	} {
		t.Run(hard, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			limit(h, hard)
			deploy(h, named("old")).OK()
			assert.Regexp(t, "Deleting .*/old .* first: it has .* of quota", deploy(h, named("new")).OK().Output())
		})
	}
}

func claim(name, spec string) string {
	return object("v1", "PersistentVolumeClaim", name, `spec: {accessModes: [ReadWriteOnce], storageClassName: "${NS}", resources: {requests: {storage: 1Gi}}, `+spec+"}")
}

func TestWhatHoldsDataNeverGoesFirst(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	limit(h, "requests.storage: 1Gi")
	h.Apply(object("v1", "PersistentVolume", "${NS}", `spec: {accessModes: [ReadWriteOnce], storageClassName: "${NS}", capacity: {storage: 1Gi}, hostPath: {path: /data}}`))
	deploy(h, claim("old", `volumeName: "${NS}"`)).OK()
	h.Eventually("the claim is bound", func() bool { return h.Get("pvc/old").String("status", "phase") == "Bound" })

	failure := deploy(h, claim("new", ""), "--dangerous-allow-data-loss").Exits(1).Stderr
	assert.Regexp(t, "(?s)persistentvolumeclaim/old .* has requests.storage of quota .* it holds data.*--prune=first", failure)
	assert.Empty(t, h.Get("pvc/old").String("metadata", "deletionTimestamp"))
	deploy(h, claim("new", ""), "--dangerous-allow-data-loss", "--prune=first").OK()
}

func TestAnOperatorOutlivesWhatItFinalizes(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*harness.Env) *harness.Command{
		"delete": func(h *harness.Env) *harness.Command { return h.Davit("delete", "-a", "app", "-y") },
		"prune":  func(h *harness.Env) *harness.Command { return deploy(h, configMap("rest")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			one := installWidgets(h) + "/one"
			deploy(h, workload("Deployment", "operator", "image: one")+object("v1", "ServiceAccount", "operator", "")+widget("")).OK()
			patch(h, one, "metadata: {finalizers: [example.test/clean]}")

			run := remove(h).Start()
			run.WaitFor("Waiting on finalizers")
			assert.Len(t, h.Names("deployment/operator", "serviceaccount/operator"), 2)
			patch(h, one, "metadata: {finalizers: null}")
			assert.Zero(t, run.Wait().Code)
			assert.False(t, h.Exists("deployment/operator"))
		})
	}
}

// breakStatefulSet leaves web-0 on a revision that never becomes ready.
func breakStatefulSet(h *harness.Env) {
	deploy(h, workload("StatefulSet", "web", "image: missing"), "--wait=false").OK()
	awaitFailedPull(h)
	h.Eventually("the controller has seen it", func() bool {
		status := h.Get("statefulset/web").String("status")
		return strings.Contains(status, `"updatedReplicas":1`) && !strings.Contains(status, "readyReplicas")
	})
}

func TestAStuckStatefulSetRecovers(t *testing.T) {
	t.Parallel()
	good := workload("StatefulSet", "web", "image: one")
	for name, prepare := range map[string]func(*harness.Env){
		"reverted":        func(h *harness.Env) { deploy(h, good).OK(); breakStatefulSet(h) },
		"never was ready": breakStatefulSet,
		"corrected earlier": func(h *harness.Env) {
			breakStatefulSet(h)
			deploy(h, good, "--wait=false").OK()
			h.Eventually("the controller has seen it", func() bool { return h.Get("statefulset/web").String("status", "observedGeneration") == "2" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			prepare(h)
			assert.Contains(t, deploy(h, good, "--diff-run").OK().Output(), "Will delete pod/web-0")
			deploy(h, good).OK()
			assert.Equal(t, "one", h.Get("pod/web-0").String("spec", "containers", "0", "image"))
		})
	}
}

func TestWithoutTheRightToDeleteAStuckPodItGivesTheCommand(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	breakStatefulSet(h)
	user := h.As(harness.Rule{Verbs: "*", Resources: "configmaps,statefulsets"}, harness.Rule{Verbs: "list", Resources: "pods"})
	failure := deploy(user, workload("StatefulSet", "web", "image: one")).Exits(1).Stderr
	assert.Contains(t, failure, "kubectl delete pod web-0 -n "+h.Namespace)
	assert.NotContains(t, failure, "Timed out")
}
