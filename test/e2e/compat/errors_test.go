package compat

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestBadInputWritesNothing(t *testing.T) {
	t.Parallel()
	const good = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\n---\n"
	for name, test := range map[string]struct {
		file, content string
		want          []string
	}{
		"missing file": {file: "absent.yml", want: []string{"absent.yml", "no such file"}},
		"broken YAML":  {file: "app.yml", content: good + "kind: [ConfigMap\n", want: []string{"app.yml:5", "invalid YAML"}},
		"unknown kind": {
			file: "app.yml", content: good + "apiVersion: example.test/v1\nkind: Gizmo\nmetadata: {name: g}\n",
			want: []string{"Expected to find kind 'example.test/v1/Gizmo'", "app.yml:5"},
		},
		"empty input": {file: "app.yml", content: "# nothing yet\n---\n", want: []string{"Trying to apply empty set of resources"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t).Proxy()
			p.File("app.yml", test.content)
			result := p.Davit("deploy", "-a", "app", "-f", test.file, "-y", "--apply-exit-status").Exits(1)
			assert.True(t, strings.HasPrefix(result.Stderr, "davit: Error: "), result.Stderr)
			for _, want := range test.want {
				assert.Contains(t, result.Stderr, want)
			}
			assert.Empty(t, p.Requests(harness.Writes))
		})
	}
}

func TestUnreachableClusterIsNamed(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	kubeconfig := s.File("closed", `{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: "https://`+address+`"}}]}`)

	result := s.Davit("deploy", "-a", "memo", "-f", "note.yml", "-y", "--kubeconfig", kubeconfig, "--inventory-file", "inventory.yml").Exits(1)

	assert.Contains(t, result.Stderr, address)
	assert.Contains(t, result.Stderr, "connection refused")
	assert.NoFileExists(t, s.Dir+"/inventory.yml")
}

func TestSeveralFailuresAreListed(t *testing.T) {
	t.Parallel()
	result := newShell(t).line("kapp deploy -a bad -f portless.yml -y --exit-early-on-apply-error=false").Exits(1)

	items := strings.Split(result.Stderr, "\n\n  - ")
	require.Len(t, items, 3)
	assert.Equal(t, "kapp: Error: ", items[0])
	slices.Sort(items[1:])
	assert.Regexp(t, `^create service/east .*Required value \(reason: Invalid\)\s*$`, items[1])
	assert.Regexp(t, `^create service/west .*Required value \(reason: Invalid\)\s*$`, items[2])
}

func TestFailedOutputExitsOne(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no /dev/full")
	}
	s := newShell(t)
	s.line("davit deploy -a memo -f note.yml -y").OK()
	for _, command := range []string{
		"version", "--help", "ls", "ls --json", "completion bash", "tools crds", "inventory -a memo -o json",
		"deploy -a memo -f note.yml --diff-run --diff-exit-status",
		"deploy -a memo -f note-changed.yml -y",
		"deploy -a memo -f note-changed.yml -y -o yaml",
		"delete -a memo -y",
	} {
		assert.Contains(t, s.line("davit "+command+" >/dev/full").Exits(1).Stderr, "no space left on device", command)
	}
	assert.Equal(t, "hello", s.Get("configmap/note").String("data", "text"), "a plan that nobody could see is not applied")
}

func TestClosedPipeExitsOne(t *testing.T) {
	t.Parallel()
	// The FIFO has lost its only reader before davit starts.
	result := newShell(t).line("mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; davit deploy -a memo -f note.yml --diff-run --diff-exit-status >&4").Exits(1)
	assert.Contains(t, result.Stderr, "broken pipe")
}
