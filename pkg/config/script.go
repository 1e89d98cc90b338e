package config

import (
	"context"
	"errors"
	"sync"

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

// scriptRunner runs the scripts of one Config, one at a time, so that they share one limit on memory.
type scriptRunner struct {
	mu  sync.Mutex
	ctx context.Context
	// aborted has errors by source, so that an endless script costs its time once, not once for each resource.
	aborted map[string]error
}

func newScriptRunner() *scriptRunner {
	return &scriptRunner{ctx: context.Background(), aborted: map[string]error{}}
}

// BindScripts makes the Config's scripts end with the context, until release is called.
func (c *Config) BindScripts(ctx context.Context) (release func()) {
	if c == Default() {
		return func() {} // it has no scripts, and is shared
	}
	previous := c.scripts.bind(ctx)
	return func() { c.scripts.bind(previous) }
}

func (r *scriptRunner) bind(ctx context.Context) (previous context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	previous = r.ctx
	r.ctx = ctx
	return previous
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
	reply, err := scriptProcesses.call(r.ctx, request)
	if errors.Is(err, ErrScriptAborted) {
		r.aborted[source] = err
	}
	return reply, err
}
