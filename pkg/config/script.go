package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// ErrScriptAborted matches the error of a script that hit a limit or crashed its interpreter.
// Running it again is pointless: it gives the same error at once.
var ErrScriptAborted = errors.New("the script was aborted")

// script is the text of an overlay or of a wait rule.
type script struct {
	runner *scriptRunner
	// file is overlayFile or waitScriptFile.
	file   string
	source string
}

// check finds syntax errors, which ytt would report only on the first run, in some later deploy.
func (s script) check() error {
	_, err := s.run(nil)
	return err
}

// run returns the script's result for the values. With nil values, it only compiles the script.
func (s script) run(values resource.Tree) (any, error) {
	request := resource.Tree{"file": s.file, "source": s.source}
	if values != nil {
		request["values"] = values
	}
	reply, err := s.runner.call(s.source, resource.JSON(request))
	if err != nil {
		return nil, err
	}
	if message, failed := reply["error"].(string); failed {
		return nil, errors.New(message)
	}
	return reply["result"], nil
}

// scriptRunner runs the scripts of one Config, one at a time, in a child process. ytt's interpreter
// cannot be interrupted or limited, and it can overflow the stack, which Go cannot recover from.
type scriptRunner struct {
	mu  sync.Mutex
	ctx context.Context
	// process is started on demand, and stopped by idle.
	process *scriptProcess
	idle    *time.Timer
	// aborted has errors by source, so that an endless script costs its time once, not once for each resource.
	aborted map[string]error
}

const scriptProcessIdleTime = 5 * time.Second

func newScriptRunner() *scriptRunner {
	return &scriptRunner{ctx: context.Background(), aborted: map[string]error{}}
}

// BindScripts makes the Config's scripts end with the context, until release is called.
func (c *Config) BindScripts(ctx context.Context) (release func()) {
	if c == Default() {
		return func() {} // it has no scripts, and is shared
	}
	c.scripts.bind(ctx)
	return func() {
		c.scripts.bind(context.Background())
		c.scripts.stop()
	}
}

func (r *scriptRunner) bind(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ctx = ctx
}

func (r *scriptRunner) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.process != nil {
		r.idle.Stop()
		_ = r.process.stop() // it was idle, so how it ended does not matter
		r.process = nil
	}
}

func (r *scriptRunner) call(source string, request []byte) (resource.Tree, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, context.Cause(r.ctx)
	}
	if err := r.aborted[source]; err != nil {
		return nil, err
	}
	if r.process == nil {
		process, err := startScriptProcess()
		if err != nil {
			return nil, fmt.Errorf("starting the process that runs scripts: %w", err)
		}
		r.process = process
		r.idle = time.AfterFunc(scriptProcessIdleTime, r.stop)
	}
	reply, err := r.process.call(r.ctx, request)
	if err == nil {
		r.idle.Reset(scriptProcessIdleTime)
		return reply, nil
	}
	r.idle.Stop()
	r.process = nil
	if errors.Is(err, ErrScriptAborted) {
		r.aborted[source] = err
	}
	return nil, err
}

// scriptProcess is a copy of this program that runs serveScripts.
type scriptProcess struct {
	cmd      *exec.Cmd
	requests io.Writer
	replies  *resource.Decoder
	stderr   bytes.Buffer
}

func startScriptProcess() (*scriptProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &scriptProcess{cmd: exec.Command(self, scriptProcessArg)}
	p.cmd.Env = append(os.Environ(), "GOTRACEBACK=none") // a crash must not leave a core dump
	p.cmd.Stderr = &p.stderr
	p.requests, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.replies = resource.NewStreamDecoder(replies)
	return p, p.cmd.Start()
}

// call sends a request and returns the reply. After an error, the process has ended.
func (p *scriptProcess) call(ctx context.Context, request []byte) (resource.Tree, error) {
	keepAlive := context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })
	_, _ = p.requests.Write(request) // if this fails, so does the read
	reply, err := p.replies.Object("", "")
	if interrupted := !keepAlive(); interrupted {
		_ = p.stop()
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrScriptAborted, p.stopAndExplain())
	}
	return reply.Tree(), nil
}

func (p *scriptProcess) stop() error {
	_ = p.cmd.Process.Kill() // it may have ended already
	return p.cmd.Wait()
}

// stopAndExplain says why the process gave no reply.
func (p *scriptProcess) stopAndExplain() string {
	exit := p.stop()
	firstLine, _, _ := strings.Cut(p.stderr.String(), "\n")
	switch {
	case strings.Contains(firstLine, "goroutine stack exceeds"):
		return "its calls or values are nested too deeply (hint: Does a function call itself without end, or a list or map hold itself?)"
	case firstLine != "":
		return firstLine
	}
	return fmt.Sprintf("its process ended (%v)", exit)
}
