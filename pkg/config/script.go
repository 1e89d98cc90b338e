package config

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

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

// run returns the script's result for some objects by name. Without any, it only compiles the script.
func (s script) run(objects resource.Tree) (any, error) {
	reply, err := s.runner.call(scriptRequest{file: s.file, source: s.source, objects: objects})
	if err != nil {
		return nil, err
	}
	if message, failed := reply["error"].(string); failed {
		return nil, errors.New(message)
	}
	return reply["result"], nil
}

// scriptRequest is one run of a script.
type scriptRequest struct {
	file, source string
	objects      resource.Tree
	// memory is the heap that it may use, in bytes.
	memory int64
}

const (
	// workPerProcess is how long a Config's scripts must have run to be worth the start of another process.
	workPerProcess = 30 * time.Millisecond
	// minScriptMemory is the least that a run gets, however many go side by side.
	minScriptMemory = 32 << 20
)

// scriptRunner runs the scripts of one Config. Runs that go side by side divide the limit on memory
// among them, and one that needs more than its share is run again alone.
type scriptRunner struct {
	shares *semaphore.Weighted

	mu  sync.Mutex
	ctx context.Context
	// aborted has errors by source, so that an endless script costs its time once, not once for each resource.
	aborted map[string]error
	// worked is the time of all runs that have ended.
	worked time.Duration
	// outgrewShare says that a run has needed more memory than its share, so the rest run one at a time.
	outgrewShare bool
}

func newScriptRunner() *scriptRunner {
	return &scriptRunner{shares: semaphore.NewWeighted(maxScriptMemory), ctx: context.Background(), aborted: map[string]error{}}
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

func (r *scriptRunner) call(request scriptRequest) (resource.Tree, error) {
	for {
		ctx, share := r.nextShare()
		if r.shares.Acquire(ctx, share) != nil {
			return nil, context.Cause(ctx)
		}
		request.memory = max(share, minScriptMemory)
		reply, err := r.attempt(ctx, request)
		r.shares.Release(share)
		if !errors.Is(err, errOutgrewShare) {
			return reply, err
		}
	}
}

var errOutgrewShare = errors.New("the script needs more than its share of memory")

// nextShare returns the context and the part of the memory for a run. The more work the scripts
// have proved to be, the smaller the part, down to one for each core.
func (r *scriptRunner) nextShare() (context.Context, int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outgrewShare {
		return r.ctx, maxScriptMemory
	}
	sideBySide := min(1+int64(r.worked/workPerProcess), int64(runtime.GOMAXPROCS(0)))
	return r.ctx, maxScriptMemory / sideBySide
}

// attempt runs a script unless it has been aborted, and notes how that went.
func (r *scriptRunner) attempt(ctx context.Context, request scriptRequest) (resource.Tree, error) {
	r.mu.Lock()
	aborted := r.aborted[request.source]
	r.mu.Unlock()
	if aborted != nil {
		return nil, aborted
	}
	started := time.Now()
	reply, err := scriptProcesses.call(ctx, request)

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case errors.Is(err, errScriptMemory) && request.memory < maxScriptMemory:
		r.outgrewShare = true
		return nil, errOutgrewShare
	case errors.Is(err, ErrScriptAborted):
		r.aborted[request.source] = err
	case request.objects != nil:
		r.worked += time.Since(started)
	}
	return reply, err
}
