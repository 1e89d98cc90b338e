package clusters

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestLogs(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.AppendLog("server", "one\ntwo\nthe password is log-canary\n")
	h.AppendLog("sidecar", "beside\n")
	deploy(h, h.Manifest(pod("web", "", "server", "sidecar"), pod("worker", "", "server"), `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: log-canary}}`)).OK()
	logs := func(env *harness.Env, flags ...string) *harness.Command {
		return env.Davit(append([]string{"logs", "-a", "app"}, flags...)...)
	}

	all := logs(h).OK().Stdout
	for _, line := range []string{"web > server | one\n", "worker > server | two\n", "web > sidecar | beside\n", "the password is <-- value not shown"} {
		assert.Contains(t, all, line)
	}
	some := logs(h, "-m", "wor%", "--lines", "2", "--container-tag=false").OK().Stdout
	assert.Contains(t, some, "worker | two\n")
	assert.NotRegexp(t, "one|web", some)

	p := h.Proxy()
	p.Inject(harness.Status(429), harness.Path("/log"), harness.Nth(1))
	sidecar := logs(p.Env, "-c", "side%").OK().Stdout
	assert.Contains(t, sidecar, "beside")
	assert.NotContains(t, sidecar, "server")
	assert.Contains(t, logs(h.As(harness.Rule{Verbs: "get,list", Resources: "configmaps,pods"})).Exits(1).Stderr, "pods/log")
}

func TestFollowedLogsTakeInNewLinesAndNewPods(t *testing.T) {
	t.Parallel()
	for name, verbs := range map[string]string{"watching": "get,list,watch", "polling": "get,list"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			h.AppendLog("server", "early\n")
			deploy(h, h.Manifest(pod("first", "", "server"))).OK()

			following := h.As(harness.Rule{Verbs: verbs, Resources: "configmaps,pods,pods/log"}).Davit("logs", "-a", "app", "-f").Start()
			following.WaitFor("first > server | early")
			deploy(h, h.Manifest(pod("second", "", "server")), "--patch").OK()
			following.WaitFor("second > server | early")
			h.AppendLog("server", "late\n")
			following.WaitFor("first > server | late")
			following.Signal(os.Interrupt)
			assert.Empty(t, following.Wait().Stderr)
		})
	}
}

func TestDeployLogs(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.AppendLog("server", "listening\n")
	h.AppendLog("sidecar", "beside\n")
	pods := []string{
		pod("quiet", "", "server"),
		pod("new", `kapp.k14s.io/deploy-logs: "", kapp.k14s.io/deploy-logs-container-names: server`, "server", "sidecar"),
		pod("old", `kapp.k14s.io/deploy-logs: for-existing`, "server"),
	}
	with := func(name string, flags ...string) string {
		return deploy(h, h.Manifest(append(pods, object("ConfigMap", "", name))...), flags...).OK().Stdout
	}

	first := with("first")
	assert.Contains(t, first, "logs | new > server | listening\n")
	assert.NotRegexp(t, "quiet >|old >|sidecar", first)
	second := with("second")
	assert.Contains(t, second, "logs | old > server | listening\n")
	assert.NotContains(t, second, "new >")
	assert.Contains(t, with("third", "--logs-all"), "logs | quiet > server | listening\n")
	assert.NotContains(t, with("fourth", "--logs=false"), "logs |")
}

func TestDeployLogsOfAJobThatFails(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.AppendLog("migrate", "no such table\n")
	said := deploy(withRole(h, "edit"), h.Manifest(`
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {kapp.k14s.io/deploy-logs: ""}}
    spec: {restartPolicy: Never, containers: [{name: migrate, image: example.test/migrate, command: [sh, -c, exit 1]}]}`)).Exits(1).Stdout
	assert.Regexp(t, `logs \| migrate-\w+ > migrate \| no such table\n`, said)
}
