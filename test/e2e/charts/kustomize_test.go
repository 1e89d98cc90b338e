package charts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestKustomizations(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"kustomize", "kubectl"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			path := "PATH=" + folderWith(t, h, program, program)
			h.File("base/web.yaml", web("web:1"))
			h.File("base/kustomization.yaml", "resources: [web.yaml]")
			h.File("-prod; x/kustomization.yaml", "{resources: [../base], images: [{name: web, newTag: '2'}]}")
			extra := h.Manifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}")
			run := func(h *harness.Env) *harness.Command {
				return h.Davit("deploy", "-a", "shop", "-y", "-k", "-prod; x", "-f", extra).Env(path)
			}
			run(h).OK()
			assert.Equal(t, "web:2", h.Get("deployment/web").String("spec", "template", "spec", "containers", "0", "image"))
			assert.True(t, h.Exists("configmap/extra"))
			requireNoop(t, h, run)

			proxy := h.Proxy()
			for broken, want := range map[string]string{
				"resources: [web.yaml, absent.yaml]":                                     "absent.yaml",
				"secretGenerator: [{name: db, literals: [user=canary-1, canary-2]}]":     "invalid literal source",
				"patches: [{patch: '{kind: Secret, stringData: {password: canary-3}}'}]": "patch",
			} {
				h.File("base/kustomization.yaml", broken)
				output := run(proxy.Env).Exits(1).Output()
				assert.Contains(t, output, want)
				assert.NotContains(t, output, "canary")
			}
			assert.Empty(t, proxy.Requests(harness.Writes))
		})
	}
}

func TestPipedInputIsConfirmedAtTheTerminal(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	h := harness.New(t)
	h.File("app.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n")
	// A test's own folder can be too long a path for a socket.
	folder, err := os.MkdirTemp("", "tmux")
	require.NoError(t, err)
	socket := filepath.Join(folder, "socket")
	t.Cleanup(func() {
		assert.NoError(t, exec.Command("tmux", "-S", socket, "kill-server").Run())
		assert.NoError(t, os.RemoveAll(folder))
	})
	tmux := func(args ...string) string {
		return h.Command("tmux", append([]string{"-f", os.DevNull, "-S", socket}, args...)...).OK().Stdout
	}
	script := h.File("script", `cat app.yaml | "$1" deploy -a shop -f -; echo "[exit $?]"; read -r`)
	tmux("new-session", "-d", "bash", script, h.Binary())
	shows := func(text string) {
		h.Eventually("the screen shows "+text, func() bool { return strings.Contains(tmux("capture-pane", "-p"), text) })
	}

	shows("Continue?")
	assert.False(t, h.Exists("configmap/settings"))
	tmux("send-keys", "y", "Enter")
	shows("[exit 0]")
	assert.True(t, h.Exists("configmap/settings"))
}
