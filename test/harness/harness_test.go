package harness_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func workload(kind, name, container string) string {
	api, spec := "apps/v1", "selector: {matchLabels: {app: "+name+"}}"
	policy := "Always"
	if kind == "Job" {
		api, spec, policy = "batch/v1", "backoffLimit: 0", "Never"
	}
	return `
apiVersion: ` + api + `
kind: ` + kind + `
metadata: {name: ` + name + `}
spec:
  ` + spec + `
  template:
    metadata: {labels: {app: ` + name + `}}
    spec: {restartPolicy: ` + policy + `, containers: [{name: main, ` + container + `}]}`
}

func TestPodsFollowTheirSpec(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Apply(
		workload("Deployment", "web", "image: web"),
		workload("Deployment", "stuck", "image: missing"),
		workload("Job", "good", "image: job"),
		workload("Job", "bad", `image: job, command: [sh, -c, "exit 1"]`),
	)
	h.Kubectl("wait", "--timeout=90s", "--for=condition=Available", "deployment/web").OK()
	h.Kubectl("wait", "--timeout=90s", "--for=condition=Complete", "job/good").OK()
	h.Kubectl("wait", "--timeout=90s", "--for=condition=Failed", "job/bad").OK()
	h.Eventually("the pull backs off", func() bool {
		return h.Get("pods", "-l", "app=stuck").String("items", "0", "status", "containerStatuses", "0", "state", "waiting", "reason") == "ImagePullBackOff"
	})
	h.Kubectl("delete", "deployments,jobs", "--all").OK()
	h.Eventually("the Pods are gone", func() bool { return !h.Exists("pods") })
}

func TestLogsComeThroughTheAPIServer(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.AppendLog("main", "one\ntwo")
	h.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {initContainers: [{name: init, image: web}], containers: [{name: main, image: web}]}}`)
	h.Kubectl("wait", "--timeout=90s", "--for=condition=Ready", "pod/web").OK()
	assert.Equal(t, "one\ntwo\n", h.Kubectl("logs", "web", "-c", "main").OK().Stdout)
	assert.Empty(t, h.Kubectl("logs", "web", "-c", "init").OK().Stdout)

	follower := h.Proxy().Kubectl("logs", "web", "-c", "main", "-f", "--tail=1").Start()
	follower.WaitFor("two\n")
	h.AppendLog("main", "three")
	follower.WaitFor("three\n")
	follower.Signal(os.Kill)
	assert.Equal(t, harness.Result{Stdout: "two\nthree\n", Code: -1}, follower.Wait())
}

func TestCommandsTakeInputAndEnvironment(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	script := `printf 'name? '; read -r name; echo "$GREETING $name" >&2; exit 3`
	want := harness.Result{Stdout: "name? ", Stderr: "hello davit\n", Code: 3}
	assert.Equal(t, want, h.Command("sh", "-c", script).Env("GREETING=hello").Stdin("davit\n").Run())

	prompt := h.Command("sh", "-c", script).Env("GREETING=hello").Start()
	prompt.WaitFor("name?")
	prompt.Type("davit\n")
	assert.Equal(t, want, prompt.Wait())
}

func TestAServiceAccountHasOnlyItsRules(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	user := h.As(
		harness.Rule{Verbs: "get,list", Resources: "configmaps,deployments"},
		harness.Rule{Verbs: "list", Resources: "nodes", Namespace: harness.ClusterWide},
	)
	user.Proxy().Kubectl("get", "configmaps,deployments,nodes").OK()
	assert.Contains(t, user.Kubectl("get", "secrets").Exits(1).Stderr, "Forbidden")
	assert.Contains(t, user.Kubectl("get", "configmaps", "-n", h.NewNamespace()).Exits(1).Stderr, "Forbidden")
}
