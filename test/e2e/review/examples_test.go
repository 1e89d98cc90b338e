package review

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/test/harness"
	"github.com/davit-deploy/davit/test/sandbox"
)

func readExampleFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// planAccount applies the example's RBAC, and returns the path of its account's kubeconfig.
func planAccount(t *testing.T, h *harness.Env) string {
	t.Helper()
	h.Kubectl("apply", "-f", h.Repo("examples/ci/rbac.yaml")).OK()
	reply, err := h.Cluster.Do(t.Context(), http.MethodPost, "/api/v1/namespaces/"+h.Namespace+"/serviceaccounts/davit-plan/token", "spec: {}")
	require.NoError(t, err)
	path := h.File("plan.kubeconfig", h.Cluster.KubeconfigFor(sandbox.Access{Token: h.JSON(string(reply)).String("status", "token")}))
	h.Eventually("the role is in force", func() bool {
		return h.Kubectl("get", "secrets", "-n", h.Namespace).Env("KUBECONFIG="+path).Run().Code == 0
	})
	return path
}

func TestCIExamplesPlanAndDeploy(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"github.yaml", "gitlab.yaml"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			text, reader := readExampleFile(t, h.Repo("examples/ci/"+name)), planAccount(t, h)
			require.NoError(t, yaml.UnmarshalStrict([]byte(text), new(any)))
			lines := regexp.MustCompile(`(?m)davit deploy .*$`).FindAllString(text, -1)
			require.Len(t, lines, 4)
			job := func(kubeconfig string, lines []string) *harness.Command {
				script := "davit() { \"$DAVIT\" \"$@\"; }\n" + strings.Join(lines, "\n")
				credentials := map[string]string{"github.yaml": "KAPP_KUBECONFIG_YAML=" + readExampleFile(t, kubeconfig), "gitlab.yaml": "KUBECONFIG=" + kubeconfig}
				return h.Command("sh", "-ec", script).Env("DAVIT="+h.Binary(), "APP=web", "KAPP_NAMESPACE="+h.Namespace, credentials[name])
			}
			planning, deploying, config := lines[:3], lines[3:], filepath.Join(h.Dir, "config")

			for _, revision := range []string{"v1", "v2"} {
				require.NoError(t, os.RemoveAll(config))
				require.NoError(t, os.CopyFS(config, os.DirFS(h.Repo("examples/hello/"+revision))))
				job(reader, planning).OK()
				assert.Contains(t, readExampleFile(t, filepath.Join(h.Dir, "plan.md")), "configmap/hello-flags")
				assert.Contains(t, job(reader, deploying).Exits(1).Stderr, "forbidden")
				job(h.Kubeconfig, deploying).OK()
				assert.Equal(t, revision == "v1", h.Exists("configmap/hello-flags"))
			}
			job(h.Kubeconfig, deploying).OK()
			h.File("config/unreviewed.yaml", reviewedConfigMap("unreviewed"))
			assert.Contains(t, job(h.Kubeconfig, deploying).Exits(1).Stderr, "was not expected")
		})
	}
}

func TestDryRunNeedsGetButCanDoWithoutList(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	args := []string{"deploy", "-a", "web", "-f", h.Repo("examples/hello/v1")}
	dryRunWithOnly := func(verb string) *harness.Command {
		limited := h.As(harness.Rule{Verbs: "get,list", Resources: "configmaps,secrets,services"}, harness.Rule{Verbs: verb, Resources: "deployments"})
		return limited.Davit(append(args, "--diff-run")...)
	}

	assert.Contains(t, dryRunWithOnly("list").Exits(1).Stderr, `cannot get resource "deployments"`)
	h.Davit(append(args, "-y")...).OK()
	assert.Contains(t, dryRunWithOnly("get").OK().Stdout, "0 create, 0 delete, 0 update", "the inventory names the Deployment")
}

func TestGitHubExamplePassesActionlint(t *testing.T) {
	t.Parallel()
	actionlint, err := exec.LookPath("actionlint")
	if err != nil {
		t.Skip("actionlint is not on PATH")
	}
	output, err := exec.CommandContext(t.Context(), actionlint, "../../../examples/ci/github.yaml").CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

func TestControllerExampleReportsUsedNamespaces(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	binary, crd := filepath.Join(h.Dir, "controller"), h.Repo("examples/controller/crd.yaml")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, h.Repo("examples/controller")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	h.Kubectl("apply", "-f", crd).OK()
	h.Eventually("Bundles are served", func() bool { return h.Kubectl("get", "bundles").Run().Code == 0 })
	controller := h.Command(binary).Start()
	uses := func(namespaces ...string) {
		want := `["` + strings.Join(namespaces, `","`) + `"]`
		h.Eventually("the status has "+want, func() bool { return h.Get("bundle/greeting").String("status", "usedNamespaces") == want })
	}
	add := func(object string) {
		h.Kubectl("patch", "bundle/greeting", "--type=json", "-p", `[{op: add, path: /spec/resources/-, value: `+object+`}]`).OK()
	}

	h.Kubectl("apply", "-f", h.Repo("examples/controller/bundle.yaml")).OK()
	uses(h.Namespace)
	assert.Equal(t, "hello", h.Get("configmap/greeting").String("data", "text"))

	elsewhere := h.NewNamespace()
	add(reviewedConfigMap("far, namespace: " + elsewhere))
	uses(h.Namespace, elsewhere)

	add(`{apiVersion: example.invalid/v1, kind: Unknown, metadata: {name: bad}}`)
	h.Eventually("the status has the error", func() bool { return strings.Contains(h.Get("bundle/greeting").String("status", "error"), "Unknown") })

	h.Kubectl("delete", "bundle/greeting", "--timeout=1m").OK()
	assert.False(t, h.Exists("configmap/far", "-n", elsewhere))
	controller.Signal(os.Interrupt)
	assert.Zero(t, controller.Wait().Code)
}

func BenchmarkGoAPI(b *testing.B) {
	h := harness.New(b)
	documents := make([]string, 1000)
	for i := range documents {
		documents[i] = reviewedConfigMap(fmt.Sprint("item-", i))
	}
	client, err := deploy.Connect(cluster.Options{Kubeconfig: h.Kubeconfig})
	require.NoError(b, err)
	request := deploy.Request{App: deploy.App{Name: "app"}, Files: []string{h.Manifest(documents...)}}
	plan := func(b *testing.B, changes int) *deploy.Plan {
		p, err := client.Plan(b.Context(), request)
		require.NoError(b, err)
		require.Len(b, p.Changes, changes)
		return p
	}
	_, err = plan(b, len(documents)).Apply(b.Context(), deploy.ApplyOptions{})
	require.NoError(b, err)

	b.Run("plan", func(b *testing.B) {
		for b.Loop() {
			plan(b, 0)
		}
	})
	b.Run("plan and no-op apply", func(b *testing.B) {
		for b.Loop() {
			_, err := plan(b, 0).Apply(b.Context(), deploy.ApplyOptions{})
			require.NoError(b, err)
		}
	})
}
