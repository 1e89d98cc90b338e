package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/cli"
	"github.com/davit-deploy/davit/test/harness"
)

func TestKubeconfigSources(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.line("kapp deploy -a memo -f note.yml -y").OK()
	for _, line := range []string{
		`KUBECONFIG=absent kapp ls --kubeconfig "$GOOD"`,
		`KUBECONFIG=absent KAPP_KUBECONFIG="$GOOD" kapp ls`,
		`KAPP_KUBECONFIG=absent kapp ls --kubeconfig "$GOOD"`,
		`KAPP_KUBECONFIG_YAML="$(cat "$GOOD")" kapp ls --kubeconfig /dev/null --kubeconfig-context absent`,
		`KAPP_KUBECONFIG_YAML='{' kapp ls --kubeconfig-yaml "$(cat "$GOOD")"`,
		`KAPP_KUBECONFIG_CONTEXT=absent kapp ls --kubeconfig-context "$(kubectl config current-context)"`,
	} {
		assert.Equal(t, "memo\t\n", s.line(line+" --column name").Env("GOOD="+s.Kubeconfig).OK().Stdout, line)
	}
	assert.Contains(t, s.line("KAPP_KUBECONFIG_CONTEXT=absent kapp ls").Exits(1).Stderr, `"absent"`)
}

func TestServerWarnings(t *testing.T) {
	t.Parallel()
	const warning = `Warning: unknown field "colour"`
	assert.Contains(t, newShell(t).line("kapp deploy -a app -f stray-field.yml -y").OK().Stdout, warning)
	assert.NotContains(t, newShell(t).line("kapp deploy -a app -f stray-field.yml -y --warnings=false").OK().Output(), warning)
}

func TestDebugAndProfile(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	assert.Regexp(t, `[AP]M: debug: GET .*/configmaps`, s.line("kapp ls --tty --debug").OK().Stdout)
	assert.Regexp(t, `[AP]M: debug: GET .*/configmaps`, s.line("kapp ls --debug").OK().Stderr)
	s.line("kapp deploy -a memo -f note.yml -y").OK()
	assert.Regexp(t, `debug: .*configmap/note`, s.line("KAPP_DEBUG_RESOURCE_WITH_HISTORY=true kapp deploy -a memo -f note.yml").OK().Stdout)
	for _, kind := range []string{"cpu", "heap", "goroutine", "threadcreate", "block", "mutex"} {
		s.line(fmt.Sprintf("kapp version --profile %s --profile-output %[1]s.pprof && gzip -t < %[1]s.pprof", kind)).OK()
		assert.FileExists(t, filepath.Join(s.Dir, kind+".pprof"))
	}
}

func TestWaitTimeouts(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const deploy = "sed s/http:1/missing:1/ server.yml | kapp deploy -a web -f - -y "
	assert.Contains(t, s.line(deploy+"--wait-timeout 300ms").Exits(1).Stderr, "Timed out waiting after 300ms for resources")
	assert.Contains(t, s.line(deploy+"--wait-resource-timeout 300ms").Exits(1).Stderr, "Resource timed out waiting after 300ms")
	s.line(deploy + "--wait=false").OK()
}

func TestTreeShowsOwners(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.line("kapp deploy -a web -f server.yml -y").OK()
	assert.Regexp(t, `^server +\tDeployment\t\n L server-\w+ +\tReplicaSet\t\n L\.\. server-\w+-\w+\tPod\t\n$`,
		s.line("kapp inspect -a web -t --column name,kind").OK().Stdout)
}

func TestLogFlags(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.AppendLog("http", "first\nsecond\n")
	s.AppendLog("proxy", "relayed\n")
	s.line("kapp deploy -a web -f server.yml -y").OK()

	assert.Regexp(t, `^server-\S+ > http \| second\n$`, s.line("kapp logs -a web -c 'h%' --lines 1").OK().Stdout)
	assert.Regexp(t, `^server-\S+ \| relayed\n$`, s.line("kapp logs -a web -c proxy --container-tag=false -m 'server%'").OK().Stdout)
	assert.Empty(t, s.line("kapp logs -a web -m other").OK().Stdout)

	following := s.line("mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; kapp logs -a web -f >&4").Exits(1)
	assert.Equal(t, 1, strings.Count(following.Stderr, "broken pipe"), "following ends once nobody reads")
}

func TestHangupIsIgnoredUnderNohup(t *testing.T) {
	t.Parallel()
	run := newShell(t).line("trap '' HUP; exec kapp deploy -a memo -f note.yml").Start()
	run.WaitFor("Continue? [yN]: ")
	run.Signal(syscall.SIGHUP)
	run.Type("y\n")
	assert.Equal(t, 0, run.Wait().Code)
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.line("kapp deploy -a memo -f note.yml -y && kapp deploy -a blog -f blog-1.yml -y").OK()
	assert.Equal(t, "memo\n:4\n", s.line("kapp __complete inspect -a m").OK().Stdout)
	assert.Equal(t, ":4\n", s.line("kapp __complete inspect -n absent -a m").OK().Stdout)
	assert.Equal(t, "last\nfirst\n:4\n", s.line("kapp __complete deploy --prune ''").OK().Stdout)
	assert.Contains(t, s.line("source <(kapp completion bash) && complete -p kapp").OK().Stdout, "__start_kapp")
	for _, name := range []string{"zsh", "fish", "powershell"} {
		assert.Contains(t, s.Davit("completion", name).OK().Stdout, name+" completion for davit")
	}
}

func TestHelpUsesTheNameItWasRunBy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		args := strings.Fields(cmd.CommandPath() + " --help")[1:]
		assert.Contains(t, h.Davit(args...).OK().Stdout, "Usage:\n  "+cmd.CommandPath())
		help := h.DavitAsKapp(args...).OK().Stdout
		assert.Contains(t, help, "Usage:\n  kapp")
		assert.NotContains(t, help, "  davit ")
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(cli.Command())
}
