package faults

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestASignalWhileWaitingIsToldAndRecorded(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			run := w.startStuck(w.Env)
			run.Signal(signal)

			result := run.Wait()
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, "Interrupted after 1 of 2 changes were applied")
			assert.Contains(t, result.Stderr, "create deployment/web (apps/v1) namespace: "+w.home+" (still awaited)")
			after := w.read()
			w.checkTracked(after)
			assert.Contains(t, after.objects, "Secret/old")
			change := w.JSON(after.records[0].String("data", "spec"))
			assert.Equal(t, "false", change.String("lastChange", "successful"))
			assert.Equal(t, `["`+w.home+`"]`, change.String("lastChange", "namespaces"))
			assert.Contains(t, w.Davit("app-change", "ls", "-a", "app", "--json").OK().Stdout, "(interrupted)")
			w.Davit(w.deploy(base, "--lock-timeout=1ms")...).OK()
		})
	}
}

func TestASignalBeforeTheFirstWriteLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(world) *harness.Process{
		"at the prompt": func(w world) *harness.Process { return w.atPrompt(w.deploy(base)) },
		"while reading": func(w world) *harness.Process {
			p := w.Proxy()
			p.Inject(harness.Before(func() { <-w.t.Context().Done() }), harness.Reads)
			run := p.Davit(w.deploy(base)...).Start()
			w.Eventually("it reads", func() bool { return len(p.Requests()) > 0 })
			return run
		},
		"while the input is awaited": func(w world) *harness.Process {
			p := w.Proxy()
			run := p.Davit("deploy", "-a", "app", "-y", "-f", "-").Start()
			w.Eventually("it reads", func() bool { return len(p.Requests()) > 0 })
			return run
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			run := start(w)
			run.Signal(os.Interrupt)

			result := run.Wait()
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, "Interrupted")
			assert.True(t, w.read().empty())
		})
	}
}

func TestASignalWhileWaitingForTheLockLeavesItsHolderAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	writer, resume := w.hold(w.deploy(left))
	waiter := w.Davit(w.deploy(right)...).Start()
	waiter.WaitFor(waitingOnRun)
	waiter.Signal(os.Interrupt)
	assert.Equal(t, 1, waiter.Wait().Code)

	resume()
	assert.Zero(t, writer.Wait().Code)
	w.checkHolds(left)
}

func TestAWriteWithoutAnAnswerIsToldAndTracked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run, _ := w.hold(w.deploy(release{"Secret/slow": "a"}))
	run.Signal(os.Interrupt)

	assert.Contains(t, run.Wait().Stderr, "create secret/slow (v1) namespace: "+w.home+" (result unknown)")
	assert.Contains(t, w.read().records[0].String("data", "spec"), `"Kind":"Secret"`)
}

func TestASecondSignalEndsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.Proxy()
	p.Inject(harness.Signal(os.Interrupt), harness.Writes, harness.Path("/secrets"))
	p.Inject(harness.Before(func() { <-t.Context().Done() }), harness.Writes, harness.Path("/secrets"))
	p.Inject(harness.Signal(syscall.SIGTERM), harness.Method("PUT"), harness.Path("/configmaps/app-change-"))

	assert.Equal(t, -1, p.Davit(w.deploy(left)...).Run().Code)
	w.checkTracked(w.read())
}
