package manifest

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inFolder makes files in a new working directory. Content that starts with "-> " makes a link.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, link := strings.CutPrefix(content, "-> "); link {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
}

func sources(in *Input) []string {
	var names []string
	for _, file := range in.Files {
		names = append(names, file.Source)
	}
	return names
}

func TestSourcesAreReadInOrder(t *testing.T) {
	inFolder(t, map[string]string{
		"app/a/b.yml": yamlA, "app/a.YAML": yamlA, "app/.hidden.json": jsonA, "app/README.md": "text", "app/empty.yml": "",
		"app/linked": "-> ../other", "app/twice": "-> ../other", "other/c.yaml": yamlA, "app/gone": "-> nowhere", "any.txt": yamlB,
	})
	in, err := Read(t.Context(), []string{"any.txt", "-", "app"}, strings.NewReader(two))
	require.NoError(t, err)
	assert.Equal(t, []string{
		"file 'any.txt'", "stdin", "file 'app/.hidden.json'", "file 'app/a.YAML'", "file 'app/a/b.yml'", "file 'app/empty.yml'", "file 'app/linked/c.yaml'",
	}, sources(in))
	assert.Equal(t, "b:1 a:1 b:6 a:1 a:1 a:1 a:1", listing(in))
	assert.Equal(t, []string{"app/gone: skipped, as this link leads nowhere"}, in.Warnings)
}

func TestMountedConfigMap(t *testing.T) {
	inFolder(t, map[string]string{
		"app/..old/a.yml": yamlB, "app/..new/a.yml": yamlA, "app/..data": "-> ..new", "app/a.yml": "-> ..data/a.yml",
	})
	in, err := Read(t.Context(), []string{"app"}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"file 'app/a.yml'"}, sources(in))
	assert.Equal(t, "a:1", listing(in))
}

// Windows lists a junction as an irregular file, which os.Stat then follows like a link.
func TestAnIrregularEntryIsFollowed(t *testing.T) {
	inFolder(t, map[string]string{"junction": "-> target", "target/a.yml": yamlA})
	walk := folderWalk{visited: map[int64][]*visitedFolder{}}
	require.NoError(t, walk.visit("junction", fs.ModeIrregular))
	require.NoError(t, walk.visit("target", fs.ModeDir))
	assert.Equal(t, []string{filepath.Join("junction", "a.yml")}, walk.files)
}

func TestSourceFaults(t *testing.T) {
	inFolder(t, map[string]string{
		"loop/sub/up": "-> ..", "dangling/a.yml": "-> nowhere", "chart/Chart.yaml": "name: web", "base/kustomization.yml": "resources: []", "huge.yml": "",
	})
	require.NoError(t, os.Truncate("huge.yml", maxInputSize+1))
	for source, want := range map[string]string{
		"absent.yml": "stat absent.yml: no such file or directory",
		"loop":       "loop/sub/up: this link leads back",
		"dangling":   "stat dangling/a.yml: no such file or directory",
		"chart":      "chart/Chart.yaml:1: this is a Helm chart",
		"base":       "base/kustomization.yml:1: this is a kustomization",
		"huge.yml":   "huge.yml: the input is larger than the limit of 128 MiB",
		"-":          "'-' to be given only once",
	} {
		_, err := Read(t.Context(), []string{source, source}, strings.NewReader(""))
		assert.ErrorContains(t, err, want)
	}
}

func TestURLs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case password != "canary" || r.URL.Query().Get("token") != "canary" || r.URL.Path == "/denied":
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/reset":
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/moved":
			w.Header().Set("Location", "/%zz?token=canary")
			w.WriteHeader(http.StatusFound)
		case r.URL.Path == "/cut":
			w.Header().Set("Content-Length", "1000")
		}
		_, _ = io.WriteString(w, two)
	}))
	defer server.Close()
	read := func(path string) (*Input, error) {
		return Read(t.Context(), []string{strings.Replace(server.URL, "//", "//user:canary@", 1) + path + "?token=canary"}, nil)
	}

	in, err := read("/app.yml")
	require.NoError(t, err)
	assert.Equal(t, []string{"HTTP URL '" + server.URL + "/app.yml'"}, sources(in))
	assert.Equal(t, server.URL+"/app.yml:6", in.Objects()[1].Origin().String())

	for path, want := range map[string]string{
		"/denied": "/denied': 403 Forbidden", "/reset": "/reset': EOF", "/moved": "malformed URL", "/cut": "unexpected EOF", "/%zz": "well-formed",
	} {
		_, err := read(path)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "canary")
	}
}

func TestCancelEndsAWaitForStdin(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Read(ctx, []string{"-"}, stdin)
	assert.ErrorIs(t, err, context.Canceled)
}
