package config

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// The limits on one run of a script.
const (
	maxScriptTime   = 10 * time.Second
	maxScriptMemory = 256 << 20
	maxScriptStack  = 16 << 20
	// maxScriptResult is well above what an API server stores, and protects the parent's memory.
	maxScriptResult = 8 << 20
	// maxResultDepth stays below what the parent's JSON decoder takes.
	maxResultDepth = 1000
)

const scriptCheckInterval = 5 * time.Millisecond

// scriptProcessArg makes any program that links this package run scripts for its parent, in place
// of its main function. So programs that use the Go API need no set-up.
const scriptProcessArg = "--davit-run-scripts"

func init() {
	if len(os.Args) == 2 && os.Args[1] == scriptProcessArg {
		serveScripts()
	}
}

// serveScripts answers each request on stdin with one reply on stdout. It never returns.
func serveScripts() {
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // the parent decides what they mean
	runtime.GOMAXPROCS(2)                                        // one for the script, one for enforceLimits
	debug.SetMaxStack(maxScriptStack)
	debug.SetGCPercent(400) // little outlives a run, so the default would collect every few runs

	messages := make(chan resource.Tree)
	go readMessages(messages)
	ask := func(path any) any {
		send(resource.JSON(resource.Tree{"wanted": path}))
		return (<-messages)["value"]
	}
	compiled := compiledScripts{}
	for request := range messages {
		memory := resource.Int(request, "memory")
		debug.SetMemoryLimit(memory * 3 / 4) // so that garbage is collected before it counts
		done := make(chan struct{})
		go enforceLimits(memory, done)
		reply := compiled.reply(request, ask)
		close(done)
		send(reply)
	}
}

func send(message []byte) {
	_, _ = os.Stdout.Write(message) // without a parent, readMessages ends the process
}

// readMessages ends the process as soon as the parent has gone, even in the middle of a script.
func readMessages(messages chan<- resource.Tree) {
	decoder := resource.NewStreamDecoder(os.Stdin)
	for {
		message, err := decoder.Object("", "")
		if err != nil {
			abort("its input could not be read")
		}
		messages <- message.Tree()
	}
}

// enforceLimits counts ticks and not the clock, so that time spent suspended is not held against a script.
func enforceLimits(memory int64, done <-chan struct{}) {
	ticker := time.NewTicker(scriptCheckInterval)
	defer ticker.Stop()
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range maxScriptTime / scriptCheckInterval {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		metrics.Read(heap)
		if heap[0].Value.Uint64() > uint64(memory) {
			abort(errScriptMemory.Error())
		}
	}
	abort(fmt.Sprintf("it ran for more than %s", maxScriptTime))
}

var errScriptMemory = fmt.Errorf("it used more than %d MiB of memory", maxScriptMemory>>20)

func abort(reason string) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(1)
}

// maxCompiledScripts keeps the cache of a long-lived process from using up the scripts' memory.
const maxCompiledScripts = 64

// evaluator runs a compiled script on objects by name.
type evaluator func(objects resource.Tree) (any, error)

var compilers = map[string]func(source string) (evaluator, error){overlayFile: compileOverlay, waitScriptFile: compileWaitScript}

// compiledScripts caches scripts by file name and source.
type compiledScripts map[[2]string]evaluator

func (c compiledScripts) reply(request resource.Tree, ask func(path any) any) []byte {
	result, err := recovering(func() (any, error) { return c.run(request, ask) })
	reply := resource.Tree{"result": result}
	if err != nil {
		reply = resource.Tree{"error": shortTraceback(err)}
	}
	encoded := resource.JSON(reply)
	if len(encoded) > maxScriptResult {
		abort(fmt.Sprintf("its result is larger than %d MiB", maxScriptResult>>20))
	}
	return encoded
}

func (c compiledScripts) run(request resource.Tree, ask func(path any) any) (any, error) {
	file := resource.String(request, "file")
	source := resource.String(request, "source")
	key := [2]string{file, source}
	if c[key] == nil {
		if len(c) == maxCompiledScripts {
			clear(c)
		}
		compiled, err := compilers[file](source)
		if err != nil {
			return nil, err
		}
		c[key] = compiled
	}
	objects := resource.Map(request, "objects")
	if len(objects) == 0 {
		return nil, nil
	}
	result, err := c[key](askForWithheld(objects, resource.List(request, "withheld"), ask))
	if err != nil {
		return nil, err
	}
	return fromYtt(result, 0)
}

// shortTraceback keeps the start of an error: ytt adds two lines for every call that led to it.
func shortTraceback(err error) string {
	const maxLines = 20
	lines := strings.SplitN(err.Error(), "\n", maxLines+1)
	if len(lines) > maxLines {
		lines[maxLines] = "    ..."
	}
	return strings.Join(lines, "\n")
}
