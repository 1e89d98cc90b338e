// Package harness runs end-to-end tests: the built davit against the sandbox's real API server.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestDeploy(t *testing.T) {
//		t.Parallel()
//		h := harness.New(t)
//		h.Davit("deploy", "-a", "web", "-y", "-f", h.Manifest(web)).OK()
//		assert.Equal(t, "2", h.Get("deployment/web").String("spec", "replicas"))
//	}
//
// Tests share the cluster. Each has its own namespace, and names cluster-scoped objects after it.
package harness

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/sandbox"
)

var (
	// The cluster and the binary are made on first use, so that listing or skipping tests costs nothing.
	startCluster = sync.OnceValues(func() (*sandbox.Sandbox, error) {
		var err error
		cluster, err = sandbox.Start(context.Background(), sandbox.Options{Progress: os.Stderr})
		return cluster, err
	})
	buildDavit = sync.OnceValues(func() (string, error) { return Build(cluster.Dir) })
	cluster    *sandbox.Sandbox
	serial     atomic.Int64
)

// Main runs a package's tests and then stops the sandbox that they shared.
func Main(m *testing.M) {
	// These tests mostly wait, so more run at once than there are processors, unless -parallel says otherwise.
	_ = flag.Set("test.parallel", strconv.Itoa(max(8, runtime.GOMAXPROCS(0)))) // every test binary has the flag
	m.Run()
	if cluster != nil {
		cluster.Stop()
	}
}

// Build compiles davit into dir, with -race if the caller has it, and returns its path.
// $DAVIT_TEST_BINARY names a ready binary to use instead.
func Build(dir string) (string, error) {
	if ready := os.Getenv("DAVIT_TEST_BINARY"); ready != "" {
		return filepath.Abs(ready)
	}
	root, err := sandbox.Root()
	if err != nil {
		return "", err
	}
	// go test reuses a result until something that the test read changes, so read the source folders.
	for _, folder := range []string{"go.mod", "cmd", "pkg"} {
		if err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	binary := filepath.Join(dir, "davit")
	build := exec.Command("go", slices.Concat([]string{"build"}, raceFlags(), []string{"-o", binary, "./cmd/davit"})...)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building davit: %w\n%s", err, output)
	}
	return binary, nil
}

// Env is one test's view of the cluster. Its methods fail the test on any error.
type Env struct {
	// Namespace is the test's own, and the default of its commands.
	Namespace string
	// Dir is the test's own folder, in which its commands run.
	Dir string
	// Kubeconfig is the path of the file that its commands use.
	Kubeconfig string
	// Cluster is the shared sandbox.
	Cluster *sandbox.Sandbox

	t       testing.TB
	access  sandbox.Access
	admin   *Env
	clients *clients
}

// New gives the test a fresh namespace and folder, with the rights of an administrator.
// Neither is deleted afterwards: they go with the sandbox.
func New(t testing.TB) *Env {
	t.Helper()
	shared, err := startCluster()
	require.NoError(t, err)
	// t.TempDir would take commas from the test's name, at which -f splits a path.
	h := &Env{Dir: filepath.Join(shared.Dir, unique("folder")), Cluster: shared, t: t}
	require.NoError(t, os.Mkdir(h.Dir, 0o700))
	t.Cleanup(h.failOnRaces)
	h.Namespace = h.NewNamespace()
	h.admin = h.with(sandbox.Access{Namespace: h.Namespace})
	h.admin.admin = h.admin
	return h.admin
}

// with returns the same namespace and folder, reached in another way.
func (h *Env) with(access sandbox.Access) *Env {
	h.t.Helper()
	other := *h
	other.access, other.clients = access, &clients{}
	other.Kubeconfig = filepath.Join(h.Cluster.Dir, unique("kubeconfig"))
	require.NoError(h.t, os.WriteFile(other.Kubeconfig, []byte(h.Cluster.KubeconfigFor(access)), 0o600))
	return &other
}

// NewNamespace makes one more namespace and returns its name.
// All such names have one length and sort in the order of their making, so tables line up the same on every run.
func (h *Env) NewNamespace() string {
	h.t.Helper()
	name := unique("test")
	require.NoError(h.t, h.Cluster.CreateNamespace(h.t.Context(), name))
	return name
}

// File writes text as it is to a path under Dir, and returns the full path.
func (h *Env) File(name, text string) string {
	h.t.Helper()
	path := filepath.Join(h.Dir, name)
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(h.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Manifest writes YAML documents to a new file, with the test's namespace in place of ${NS}, and returns its path.
func (h *Env) Manifest(documents ...string) string {
	h.t.Helper()
	return h.File(unique("manifest")+".yaml", strings.ReplaceAll(strings.Join(documents, "\n---\n"), "${NS}", h.Namespace))
}

// Repo returns the full path of a file of the checkout, such as "examples/hello/v1".
func (h *Env) Repo(name string) string {
	h.t.Helper()
	root, err := sandbox.Root()
	require.NoError(h.t, err)
	return filepath.Join(root, name)
}

// AppendLog adds lines to the log of every container of that name in the test's namespace, now or to come.
// Call it once, with empty text if need be, before anything follows that log.
func (h *Env) AppendLog(container, text string) {
	h.t.Helper()
	require.NoError(h.t, h.Cluster.AppendLog(h.t.Context(), h.Namespace, container, text))
}

func unique(prefix string) string { return fmt.Sprintf("%s-%05d", prefix, serial.Add(1)) }

// NeedsKubernetes skips a test of something that came with that minor release.
func (h *Env) NeedsKubernetes(minor uint) {
	h.t.Helper()
	if h.Cluster.Kubernetes.Minor() < minor {
		h.t.Skipf("Kubernetes is older than 1.%d", minor)
	}
}
