// Package charts tests deploys of Helm charts and kustomizations, and Helm's hooks.
package charts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// eachHelm runs a test with Helm 3 and with Helm 4. It passes the PATH on which that one is "helm".
func eachHelm(t *testing.T, test func(t *testing.T, h *harness.Env, helm helm)) {
	t.Parallel()
	for _, name := range []string{"helm3", "helm"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			test(t, h, helmOf(t, h, name))
		})
	}
}

// helm is one release of Helm, alone in a folder.
type helm struct{ folder string }

func helmOf(t *testing.T, h *harness.Env, name string) helm {
	t.Helper()
	return helm{folder: folderWith(t, h, name, "helm")}
}

// folderWith returns a folder that holds one of the sandbox's programs, under a name.
func folderWith(t *testing.T, h *harness.Env, program, name string) string {
	t.Helper()
	target := filepath.Join(h.Cluster.Bin, program)
	folder := t.TempDir()
	require.NoError(t, os.Symlink(target, filepath.Join(folder, name)))
	return folder
}

func (helm helm) run(h *harness.Env, args ...string) *harness.Command {
	return h.Command(filepath.Join(helm.folder, "helm"), args...)
}

// deploy prepares a deploy of the chart in the test's folder as the app "shop".
func (helm helm) deploy(h *harness.Env, args ...string) *harness.Command {
	return h.Davit(append([]string{"deploy", "-a", "shop", "--chart", "shop", "-y"}, args...)...).Env("PATH=" + helm.folder)
}

// writeChart writes the chart "shop", with files by their paths in it.
func writeChart(h *harness.Env, files map[string]string) {
	h.File("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	for name, text := range files {
		h.File("shop/"+name, strings.ReplaceAll(text, "${NS}", h.Namespace))
	}
}

func deployFiles(h *harness.Env, documents ...string) *harness.Command {
	return h.Davit("deploy", "-a", "shop", "-y", "-f", h.Manifest(documents...))
}

func web(image string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "` + image + `"}]}`
}

// hook describes a Job that is a hook.
type hook struct {
	name, events, weight, policy string
	// script is "true" by default. With "exit 1" the Job fails.
	script string
	// spec and podSpec are further fields, each ending in a comma.
	spec, podSpec string
}

func (k hook) metadata() string {
	annotations := fmt.Sprintf("helm.sh/hook: %q", k.events)
	if k.weight != "" {
		annotations += fmt.Sprintf(", helm.sh/hook-weight: %q", k.weight)
	}
	if k.policy != "" {
		annotations += fmt.Sprintf(", helm.sh/hook-delete-policy: %q", k.policy)
	}
	return fmt.Sprintf("metadata: {name: %s, annotations: {%s}}\n", k.name, annotations)
}

func (k hook) job() string {
	return "apiVersion: batch/v1\nkind: Job\n" + k.metadata() + fmt.Sprintf(
		`spec: {%s backoffLimit: 0, template: {spec: {%s restartPolicy: Never, containers: [{name: %s, image: tool, command: [sh, -c, "%s"]}]}}}`,
		k.spec, k.podSpec, k.name, k.script+" ")
}

// as returns the hook as an object of a core kind.
func (k hook) as(kind, fields string) string {
	return "apiVersion: v1\nkind: " + kind + "\n" + k.metadata() + fields
}

// requireNoop deploys again through a proxy, and requires that nothing is planned or written.
func requireNoop(t *testing.T, h *harness.Env, again func(*harness.Env) *harness.Command) {
	t.Helper()
	proxy := h.Proxy()
	assert.Contains(t, again(proxy.Env).OK().Stdout, "0 create, 0 delete, 0 update, 0 noop")
	require.Empty(t, proxy.Requests(harness.Writes))
}
