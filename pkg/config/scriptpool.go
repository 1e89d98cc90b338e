package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

const scriptProcessIdleTime = 5 * time.Second

// maxScriptProcesses leaves room for other Configs beside an endless script, even on one core.
var maxScriptProcesses = max(4, runtime.GOMAXPROCS(0))

// scriptProcesses run the scripts of all Configs. They are child processes because ytt's interpreter
// cannot be interrupted or limited, and can overflow the stack, which Go cannot recover from.
var scriptProcesses = &scriptPool{slots: make(chan struct{}, maxScriptProcesses)}

// scriptPool starts processes on demand, and stops them once no script has run for a while.
type scriptPool struct {
	slots chan struct{}

	mu        sync.Mutex
	idle      []*scriptProcess
	idleTimer *time.Timer
}

func (p *scriptPool) call(ctx context.Context, request scriptRequest) (resource.Tree, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	process, err := p.take()
	if err != nil {
		return nil, fmt.Errorf("starting the process that runs scripts: %w", err)
	}
	reply, err := process.call(ctx, request)
	if err == nil {
		p.putBack(process)
	}
	return reply, err
}

func (p *scriptPool) take() (*scriptProcess, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return startScriptProcess()
	}
	last := len(p.idle) - 1
	process := p.idle[last]
	p.idle = p.idle[:last]
	return process, nil
}

func (p *scriptPool) putBack(process *scriptProcess) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, process)
	if p.idleTimer != nil {
		p.idleTimer.Stop()
	}
	p.idleTimer = time.AfterFunc(scriptProcessIdleTime, p.stopIdle)
}

func (p *scriptPool) stopIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, process := range p.idle {
		_ = process.stop() // it was idle, so how it ended does not matter
	}
	p.idle = nil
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
func (p *scriptProcess) call(ctx context.Context, request scriptRequest) (resource.Tree, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go p.watchMemory(ctx, request.memory, cancel)
	cancelKill := context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })
	reply, err := p.exchange(request)
	killed := !cancelKill()
	if killed {
		_ = p.stop()
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrScriptAborted, p.stopAndExplain())
	}
	return reply, nil
}

// exchange sends a request, and then each withheld field that the script reads, until it has the reply.
func (p *scriptProcess) exchange(request scriptRequest) (resource.Tree, error) {
	objects, withheld := withholdLargeFields(request.objects)
	message := resource.JSON(resource.Tree{
		"file": request.file, "source": request.source, "memory": request.memory, "objects": objects, "withheld": withheld,
	})
	for {
		_, _ = p.requests.Write(message) // if this fails, so does the read
		reply, err := p.replies.Object("", "")
		if err != nil {
			return nil, err
		}
		wanted := resource.Strings(reply.Tree(), "wanted")
		if len(wanted) == 0 {
			return reply.Tree(), nil
		}
		message = withheldMessage(request.objects, wanted)
	}
}

// watchMemory backs up the process's own check, which stands still while the garbage collector
// waits for one huge copy to end. It needs Linux's /proc.
func (p *scriptProcess) watchMemory(ctx context.Context, maxHeap int64, abort func(error)) {
	maxResident := maxHeap + maxScriptMemory/2 // the heap is not all that a process holds
	ticker := time.NewTicker(scriptCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.cmd.Process.Pid))
		var pages, residentPages int
		if _, err := fmt.Sscan(string(statm), &pages, &residentPages); err != nil {
			return
		}
		if int64(residentPages*os.Getpagesize()) > maxResident {
			abort(fmt.Errorf("%w: %w", ErrScriptAborted, errScriptMemory))
		}
	}
}

func (p *scriptProcess) stop() error {
	_ = p.cmd.Process.Kill() // it may have ended already
	return p.cmd.Wait()
}

// stopAndExplain says why the process gave no reply.
func (p *scriptProcess) stopAndExplain() error {
	_ = p.stop() // ProcessState says how it ended
	firstLine, _, _ := strings.Cut(p.stderr.String(), "\n")
	switch {
	case strings.Contains(firstLine, "goroutine stack exceeds"):
		return errors.New("its calls or values are nested too deeply (hint: Does a function call itself without end, or a list or map hold itself?)")
	case strings.Contains(firstLine, "out of memory"), firstLine == errScriptMemory.Error():
		return errScriptMemory
	case firstLine != "":
		return errors.New(firstLine)
	}
	return fmt.Errorf("its process ended (%s)", p.cmd.ProcessState)
}
