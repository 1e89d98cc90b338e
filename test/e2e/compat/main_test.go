// Package compat tests the command line as scripts and terminals see it.
package compat

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

var update = flag.Bool("update", false, "rewrite the sessions in testdata with what the commands print now")

func TestMain(m *testing.M) { harness.Main(m) }

// shell runs command lines among the files of testdata/manifests, with davit on the PATH under both its names.
type shell struct {
	*harness.Env
	path string
}

func newShell(t *testing.T) shell {
	t.Helper()
	h, bin := harness.New(t), t.TempDir()
	require.NoError(t, os.CopyFS(h.Dir, os.DirFS("testdata/manifests")))
	for _, name := range []string{"davit", "kapp"} {
		require.NoError(t, os.Symlink(h.Binary(), filepath.Join(bin, name)))
	}
	return shell{h, strings.Join([]string{bin, h.Cluster.Bin, os.Getenv("PATH")}, string(os.PathListSeparator))}
}

func (s shell) line(text string) *harness.Command {
	return s.Command("bash", "-c", text).Env("PATH="+s.path, "NS="+s.Namespace)
}
