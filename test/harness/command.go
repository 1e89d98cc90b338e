package harness

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// patience bounds every wait. It only ends a test that has hung.
const patience = 2 * time.Minute

// Command is a program that has not been started.
type Command struct {
	h       *Env
	program string
	args    []string
	env     []string
	stdin   io.Reader
}

// Result is what a finished program left.
type Result struct {
	Stdout, Stderr string
	// Code is the exit code, or -1 if a signal ended the program.
	Code int
}

// Output returns stdout followed by stderr.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Binary returns the path of the built davit.
func (h *Env) Binary() string {
	h.t.Helper()
	binary, err := buildDavit()
	require.NoError(h.t, err)
	return binary
}

// Davit prepares a run of the built binary.
func (h *Env) Davit(args ...string) *Command {
	h.t.Helper()
	return h.Command(h.Binary(), args...)
}

// DavitAsKapp prepares a run of the built binary through a link named kapp.
func (h *Env) DavitAsKapp(args ...string) *Command {
	h.t.Helper()
	link := filepath.Join(h.t.TempDir(), "kapp")
	require.NoError(h.t, os.Symlink(h.Binary(), link))
	return h.Command(link, args...)
}

// PeerKapp prepares a run of the real kapp that $PEER_KAPP names, and skips the test without one.
func (h *Env) PeerKapp(args ...string) *Command {
	h.t.Helper()
	kapp := os.Getenv("PEER_KAPP")
	if kapp == "" {
		h.t.Skip("PEER_KAPP is not set")
	}
	return h.Command(kapp, args...)
}

// Kubectl prepares a run of the real kubectl.
func (h *Env) Kubectl(args ...string) *Command {
	return h.Command(filepath.Join(h.Cluster.Bin, "kubectl"), args...)
}

// Command prepares a run of any program, in Dir, with an environment that leads only to the sandbox.
func (h *Env) Command(program string, args ...string) *Command {
	return &Command{h: h, program: program, args: args, env: append(h.Cluster.Environ(), "KUBECONFIG="+h.Kubeconfig, h.raceOptions())}
}

// Stdin sets the program's whole input.
func (c *Command) Stdin(text string) *Command {
	c.stdin = strings.NewReader(text)
	return c
}

// Env adds or overrides variables, each written as NAME=value.
func (c *Command) Env(variables ...string) *Command {
	c.env = append(c.env, variables...)
	return c
}

// Run runs the program to its end, whatever its exit code.
func (c *Command) Run() Result {
	c.h.t.Helper()
	if c.stdin == nil {
		c.Stdin("")
	}
	return c.Start().Wait()
}

// OK runs the program and requires exit code 0.
func (c *Command) OK() Result {
	c.h.t.Helper()
	return c.Exits(0)
}

// Exits runs the program and requires that exit code.
func (c *Command) Exits(code int) Result {
	c.h.t.Helper()
	result := c.Run()
	require.Equal(c.h.t, code, result.Code, "exit code of %s", c)
	return result
}

// String returns the command line.
func (c *Command) String() string {
	return filepath.Base(c.program) + " " + strings.Join(c.args, " ")
}

// Process is a program running in the background. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr syncBuffer
	done           chan struct{}
	hung           bool
}

// Start runs the program in the background. Unless Stdin was set, its input is a pipe that Type writes to.
func (c *Command) Start() *Process {
	t := c.h.t
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	p := &Process{t: t, cmd: exec.CommandContext(ctx, c.program, c.args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.WaitDelay = c.h.Dir, c.env, 5*time.Second
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = c.stdin, &p.stdout, &p.stderr
	t.Cleanup(cancel)
	if c.stdin == nil {
		var err error
		p.stdin, err = p.cmd.StdinPipe()
		require.NoError(t, err)
	}
	require.NoError(t, c.h.clients.start(p))
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // the exit code is the result
		p.hung = ctx.Err() != nil
		c.h.clients.forget(p)
		t.Logf("$ %s\n%.4000s%.4000s[%s]", c, &p.stdout, &p.stderr, p.cmd.ProcessState)
	}()
	t.Cleanup(func() {
		cancel()
		<-p.done
	})
	return p
}

// Type writes text to the program's input; end an answer with a newline.
func (p *Process) Type(text string) {
	p.t.Helper()
	_, err := io.WriteString(p.stdin, text)
	require.NoError(p.t, err)
}

// CloseStdin ends the program's input.
func (p *Process) CloseStdin() {
	p.t.Helper()
	require.NoError(p.t, p.stdin.Close())
}

// Signal sends a signal to the program.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// Output returns stdout followed by stderr, so far.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// WaitFor returns once the program has printed text, and fails the test if it ends first.
func (p *Process) WaitFor(text string) {
	p.t.Helper()
	for !strings.Contains(p.Output(), text) {
		select {
		case <-p.done:
			require.Contains(p.t, p.Output(), text, "the program ended first")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Wait returns once the program has ended.
func (p *Process) Wait() Result {
	p.t.Helper()
	<-p.done
	require.False(p.t, p.hung, "killed after %s", patience)
	return Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.cmd.ProcessState.ExitCode()}
}

// clients are the running programs of one Env, which a proxy's faults can kill.
type clients struct {
	mu      sync.Mutex
	running []*Process
}

func (c *clients) start(p *Process) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := p.cmd.Start(); err != nil {
		return err
	}
	c.running = append(c.running, p)
	return nil
}

func (c *clients) forget(p *Process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = slices.DeleteFunc(c.running, func(other *Process) bool { return other == p })
}

func (c *clients) signal(signal os.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.running {
		_ = p.cmd.Process.Signal(signal) // it may just have ended
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
