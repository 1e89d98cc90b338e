package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// terminal is a tmux window that runs one command line, and stays open after it.
type terminal struct {
	shell
	socket string
}

func (s shell) terminal(t *testing.T, width int, line string) terminal {
	t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is not installed")
	}
	// A test's own folder can be too long a path for a socket.
	dir, err := os.MkdirTemp("", "tmux")
	require.NoError(t, err)
	term := terminal{s, filepath.Join(dir, "socket")}
	t.Cleanup(func() {
		assert.NoError(t, exec.Command("tmux", "-S", term.socket, "kill-server").Run())
		assert.NoError(t, os.RemoveAll(dir))
	})
	script := s.File("script", "trap : INT; read -rs\n"+line+"\necho \"[exit $?]\"; read -r")
	term.tmux("new-session", "-d", "-x", strconv.Itoa(width), "-y", "40", "bash", script)
	term.tmux("pipe-pane", "cat > '"+filepath.Join(s.Dir, "sent")+"'")
	term.tmux("send-keys", "Enter")
	return term
}

func (term terminal) tmux(args ...string) string {
	return term.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", term.socket}, args...)...).Env("PATH=" + term.path).OK().Stdout
}

// shows waits for a pattern, and returns the screen with its history.
func (term terminal) shows(pattern string) (screen string) {
	wanted := regexp.MustCompile(pattern)
	term.Eventually("the screen shows "+pattern, func() bool {
		screen = term.tmux("capture-pane", "-p", "-S", "-")
		return wanted.MatchString(screen)
	})
	return screen
}

// sent waits for the command to end, and returns every byte that it sent to the terminal.
func (term terminal) sent() (text string) {
	term.Eventually("the command has ended", func() bool {
		content, _ := os.ReadFile(filepath.Join(term.Dir, "sent")) // it may not exist yet
		text = string(content)
		return strings.Contains(text, "[exit ")
	})
	return text
}

var (
	colours = regexp.MustCompile(`\x1b\[\d+m`)
	// drawing matches all else that davit may send: cursor up, and erasing a line or the screen below.
	drawing = regexp.MustCompile(`\x1b\[\d*[AJK]`)
)

func assertOnlyDraws(t *testing.T, sent string) {
	t.Helper()
	assert.NotRegexp(t, "[\x1b\a\u009b\u202e]", drawing.ReplaceAllString(colours.ReplaceAllString(sent, ""), ""))
}

func stuckDeployments(count int) []string {
	documents := make([]string, count)
	for i := range documents {
		documents[i] = fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web%d}, spec: {selector: {matchLabels: {run: web%[1]d}},
  template: {metadata: {labels: {run: web%[1]d}}, spec: {containers: [{name: http, image: example.test/missing}]}}}}`, i)
	}
	return documents
}

func TestLiveViewSaysWhatIsAwaited(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	term := s.terminal(t, 120, "davit deploy -a app -f note.yml --wait-check-interval 200ms -f "+s.Manifest(stuckDeployments(1)...))
	term.shows(`Continue\? \[yN\]:`)
	term.tmux("send-keys", "y", "Enter")
	term.shows(`█+░+ 1/2 done, 2 applied, 1 waiting, \d+s\ndeployment/web0 in \S+\n  Waiting for .*\n  .*ImagePullBackOff.* in pod/web0-`)

	term.tmux("resize-window", "-x", "40")
	term.shows(`░ 1/2 \d+s\ndeployment/web0 in \S+\n  Waiting for .*\n  .*ImagePullBackOff.*…\n`)
	term.tmux("resize-window", "-x", "120")
	term.shows(`1/2 done`)

	term.tmux("send-keys", "C-c")
	screen := term.shows(`\[exit 1\]`)
	assert.Regexp(t, `create deployment/web0 .*\n\ndavit: Error: Interrupted`, screen, "the view goes, and takes no other line with it")
	assert.NotContains(t, screen, "░")
	assert.Regexp(t, colours, term.sent())
	assertOnlyDraws(t, term.sent())
}

func TestLiveViewOfManyWithoutColour(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	term := s.terminal(t, 50, "NO_COLOR=1 davit deploy -a app -y -f "+s.Manifest(stuckDeployments(8)...))
	term.shows(`0/8 done, 8 applied, 8 waiting(.*\n)+and \d more\n`)
	term.tmux("send-keys", "C-c")
	assert.NotRegexp(t, colours, term.sent())
}

func TestLogsScrollAboveTheLiveView(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.AppendLog("http", "listening \x1b]0;title\a\n")
	term := s.terminal(t, 120, "davit deploy -a app -y --logs-all -f server.yml -f "+s.Manifest(stuckDeployments(1)...))
	term.shows(`logs \| server-\S+ > http \| listening \\x1b\]0;title\\a\n(.*\n)*█+░+ 1/2 done`)
	term.tmux("send-keys", "C-c")
	assertOnlyDraws(t, term.sent())
}

func TestDumbTerminalGetsPlainLines(t *testing.T) {
	t.Parallel()
	sent := newShell(t).terminal(t, 120, "TERM=dumb davit deploy -a memo -f note.yml -y").sent()
	assert.Contains(t, sent, " ---- applying 1 changes [0/1 done] ----")
	assert.NotContains(t, sent, "\x1b")
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const steering = `\e]0;title\a\e[6n\x9b2J\u202e`
	s.File("app.yml", `{apiVersion: v1, kind: ConfigMap, data: {text: "`+steering+`"},
  metadata: {name: note, annotations: {about: "`+steering+`", davit.dev/output.text: "{.data.text}"}}}`)
	s.File("name.yml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: "`+steering+`"}}`)
	commands := []string{
		"deploy -a app -f app.yml --diff-run -o json", "deploy -a app -f app.yml --diff-run -o markdown",
		"deploy -a app -f app.yml -y -c --diff-changes-yaml", "deploy -a name -f name.yml -y",
		"inspect -a app --raw", "cm ls -a app --values", "cm ls -a app --values --json",
		"outputs -a app", "outputs -a app text", "outputs -a app -o json", "tools inspect -f name.yml",
		`label -a $'\e]0;title\a'`,
	}
	sent := s.terminal(t, 200, "davit "+strings.Join(commands, "; echo [next]; davit ")).sent()

	assertOnlyDraws(t, sent)
	for i, output := range strings.Split(sent, "[next]") {
		assert.Contains(t, output, "0;title", commands[i])
	}
}
