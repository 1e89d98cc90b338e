// Package manual holds the README and the docs to the built binary, and checks their links.
package manual

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// reader returns a function that prepares a shell command as a reader of the manual would run it:
// beside the examples, with davit on PATH, in the namespace "default". Its users cannot run in parallel.
func reader(t *testing.T, h *harness.Env) func(line string) *harness.Command {
	t.Helper()
	require.NoError(t, os.CopyFS(filepath.Join(h.Dir, "examples"), os.DirFS(h.Repo("examples"))))
	require.NoError(t, os.Symlink(h.Binary(), filepath.Join(h.Dir, "davit")))
	return func(line string) *harness.Command {
		return h.Command("sh", "-c", `PATH="$PWD:$PATH"; `+line).Env("KUBECONFIG=" + h.Cluster.Kubeconfig)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
