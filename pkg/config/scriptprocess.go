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

	"carvel.dev/ytt/pkg/template"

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

// serveScripts answers each JSON request on stdin with one reply on stdout. It never returns.
func serveScripts() {
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP) // the parent decides what they mean
	runtime.GOMAXPROCS(2)                                        // one for the script, one for enforceLimits
	debug.SetMaxStack(maxScriptStack)
	debug.SetMemoryLimit(maxScriptMemory * 3 / 4) // so that garbage is collected before it counts

	requests := make(chan resource.Tree)
	go readRequests(requests)
	compiled := compiledScripts{}
	for request := range requests {
		done := make(chan struct{})
		go enforceLimits(done)
		reply := compiled.reply(request)
		close(done)
		_, _ = os.Stdout.Write(reply) // without a parent, readRequests ends the process
	}
}

// readRequests ends the process as soon as the parent has gone, even in the middle of a script.
func readRequests(requests chan<- resource.Tree) {
	decoder := resource.NewStreamDecoder(os.Stdin)
	for {
		request, err := decoder.Object("", "")
		if err != nil {
			abort("its input could not be read")
		}
		requests <- request.Tree()
	}
}

// enforceLimits counts ticks and not the clock, so that time spent suspended is not held against a script.
func enforceLimits(done <-chan struct{}) {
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
		if heap[0].Value.Uint64() > maxScriptMemory {
			abort(tooMuchMemory())
		}
	}
	abort(fmt.Sprintf("it ran for more than %s", maxScriptTime))
}

func tooMuchMemory() string {
	return fmt.Sprintf("it used more than %d MiB of memory", maxScriptMemory>>20)
}

func abort(reason string) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(1)
}

// maxCompiledScripts keeps the cache of a long-lived process from using up the scripts' memory.
const maxCompiledScripts = 64

// compiledScripts caches templates by file name and source.
type compiledScripts map[[2]string]*template.CompiledTemplate

func (c compiledScripts) reply(request resource.Tree) []byte {
	result, err := recovering(func() (any, error) { return c.run(request) })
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

func (c compiledScripts) run(request resource.Tree) (any, error) {
	file := resource.String(request, "file")
	source := resource.String(request, "source")
	language := scriptLanguages[file]
	key := [2]string{file, source}
	if c[key] == nil {
		if len(c) == maxCompiledScripts {
			clear(c)
		}
		compiled, err := language.compile(source)
		if err != nil {
			return nil, err
		}
		if err := checkSyntax(file, compiled); err != nil {
			return nil, err
		}
		c[key] = compiled
	}
	values, given := request["values"].(resource.Tree)
	if !given {
		return nil, nil
	}
	result, err := language.evaluate(yttRun{compiled: c[key], values: values})
	if err != nil {
		return nil, err
	}
	return fromYtt(result, 0)
}

var scriptLanguages = map[string]struct {
	compile  func(source string) (*template.CompiledTemplate, error)
	evaluate func(yttRun) (any, error)
}{
	overlayFile:    {compileOverlay, evaluateOverlay},
	waitScriptFile: {compileWaitScript, evaluateWaitScript},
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
