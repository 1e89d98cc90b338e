package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	// stragglerDelay is how long the slowest writes of a batch may hold up the rest of the run.
	stragglerDelay = 200 * time.Millisecond
	// stopGrace is how long writes under way get to return once the run has to stop.
	stopGrace  = 5 * time.Second
	firstPause = 25 * time.Millisecond
)

// task is a change and how far it has come. Only the scheduler's goroutine touches it.
type task struct {
	Outcome
	waitState
	index  int
	change *plan.RawChange
	// subject is the change's object, with a name even if that was to be generated.
	subject *resource.Object
	pause   time.Duration
	// lastRetry is why the operation is to be tried again.
	lastRetry error
}

// backOff returns a pause that doubles with each call, up to a limit.
func (t *task) backOff(limit time.Duration) time.Duration {
	t.pause = min(max(2*t.pause, firstPause), limit)
	return t.pause
}

// run is the scheduler. Everything that happens elsewhere reaches it as a function on inbox.
type run struct {
	*Executor
	// writes outlives an interruption by stopGrace; background ends with the run.
	writes, background context.Context
	inbox              chan func()

	order *order.Run
	tasks []*task
	byKey map[resource.Key]*task

	queue    []*task
	writing  int
	retrying map[*task]bool
	// arrived are applied, and not yet awaited.
	arrived           []*task
	applied, finished int
	// lastWrite is when a write last began or returned, lastProgress when a change was applied or finished.
	lastWrite, lastProgress time.Time

	waiter
	failures []failure
	stopping bool
}

// Run carries out the plan, and returns what became of each change, also after an error. When ctx
// ends, it starts nothing more and lets the writes under way return. When permit ends, it abandons them.
func (e Executor) Run(ctx, permit context.Context) ([]Outcome, error) {
	e.Options, e.coming = e.Options.withDefaults(), upcoming(e.Plan)
	writes, endWrites := context.WithCancel(permit)
	defer endWrites()
	background, endBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer endBackground()
	r := &run{
		Executor: &e, writes: writes, background: background, inbox: make(chan func(), 4*cluster.MaxInFlight),
		order: e.Plan.Graph.Start(), byKey: map[resource.Key]*task{}, retrying: map[*task]bool{}, lastProgress: time.Now(), waiter: newWaiter(e.Options.WaitConcurrency),
	}
	for i, change := range e.Plan.Changes {
		t := &task{index: i, change: change, subject: named(change.Object()), Outcome: Outcome{Object: change.Live}}
		if change == e.ahead {
			t.Outcome = e.aheadOutcome
		}
		r.tasks, r.byKey[t.subject.Key()] = append(r.tasks, t), t
	}
	err := parallel.Guard(func() error { return r.loop(ctx, endWrites) })
	outcomes := make([]Outcome, len(r.tasks))
	for i, t := range r.tasks {
		// A run that stops has not concluded the waits that the write's reply had settled.
		t.Finished = t.Finished || !t.started.IsZero() && t.state.Status == readiness.OK
		outcomes[i] = t.Outcome
	}
	return outcomes, err
}

// CreateHome carries out, before Run, the change that creates the namespace for an app's record.
func (e *Executor) CreateHome(ctx context.Context, change *plan.RawChange, appName string) error {
	w := &writer{Executor: e, change: change, subject: change.Input, createdFor: appName}
	if err := w.apply(ctx); err != nil {
		return fmt.Errorf("%s: %w", change, err)
	}
	e.ahead, e.aheadOutcome = change, w.outcome
	return nil
}

func named(obj *resource.Object) *resource.Object {
	if obj.Name() != "" {
		return obj
	}
	return obj.With(resource.GeneratedName(obj.GenerateName()), "metadata", "name")
}

func (r *run) loop(ctx context.Context, endWrites func()) error {
	clock := time.NewTicker(stragglerDelay / 4)
	defer clock.Stop()
	interrupted := ctx.Done()
	var grace *time.Timer
	for {
		r.stopping = r.stopping || ctx.Err() != nil
		if !r.stopping {
			r.advance()
		}
		if r.stopping && grace == nil {
			grace = time.AfterFunc(stopGrace, endWrites)
		}
		if r.writing == 0 && (r.stopping || r.idle()) {
			return r.result(ctx)
		}
		select {
		case handle := <-r.inbox:
			handle()
			for range len(r.inbox) {
				(<-r.inbox)()
			}
		case <-clock.C:
		case <-interrupted:
			interrupted = nil
		}
	}
}

func (r *run) idle() bool { return len(r.queue)+len(r.retrying)+len(r.arrived)+len(r.awaited) == 0 }

// post hands work to the scheduler's goroutine.
func (r *run) post(handle func()) {
	select {
	case r.inbox <- handle:
	case <-r.background.Done():
	}
}

// advance does all that can be done now. A batch of writes is seen through before any is awaited,
// which keeps its lines together.
func (r *run) advance() {
	r.dispatch()
	for !r.stopping && (r.writing == 0 || time.Since(r.lastWrite) > stragglerDelay) {
		r.judgeAwaited()
		ready := r.order.Ready()
		if len(ready) == 0 || r.stopping {
			r.headWaiting()
			r.checkTimeouts()
			return
		}
		r.Emit(Event{Kind: Applying, Count: len(ready), Done: r.applied, Total: len(r.tasks)})
		slices.SortStableFunc(ready, func(a, b int) int { return turn(r.tasks[a].subject) - turn(r.tasks[b].subject) })
		for _, index := range ready {
			switch t := r.tasks[index]; {
			case t.change == r.ahead:
				r.returned(t, r.aheadOutcome, nil)
			case t.change.Op == plan.Noop || t.change.Strategy == plan.Skip:
				r.returned(t, Outcome{Applied: true}, nil)
			default:
				r.queue = append(r.queue, t)
			}
		}
		r.dispatch()
	}
}

// turn orders the writes of a batch. A workload sets controllers going, whose requests slow all that
// come after it; and each Pod that comes or goes beside its Service is one more update of endpoints.
func turn(obj *resource.Object) int {
	switch {
	case len(readiness.ChildKinds(obj)) > 0:
		return 2
	case obj.GroupKind() == resource.Service:
		return 1
	}
	return 0
}

func (r *run) dispatch() {
	for len(r.queue) > 0 && r.writing < r.Options.Concurrency && !r.stopping {
		t := r.queue[0]
		r.queue, r.writing = r.queue[1:], r.writing+1
		if !r.retrying[t] {
			r.lastWrite = time.Now()
		}
		go func() {
			w := &writer{Executor: r.Executor, change: t.change, subject: t.subject}
			err := r.App.MayWrite()
			if err == nil {
				err = parallel.Guard(func() error { return w.apply(r.writes) })
			}
			r.post(func() {
				r.writing--
				r.returned(t, w.outcome, err)
				if w.notice != "" {
					r.Emit(Event{Kind: Notice, Change: r.Plan.Masked(t.change), Text: w.notice})
				}
			})
		}()
	}
}

func (r *run) returned(t *task, outcome Outcome, err error) {
	outcome.Uncertain = !outcome.Applied && (outcome.Uncertain || t.Uncertain)
	if outcome.Object == nil {
		outcome.Object = t.Object
	}
	t.Outcome = outcome
	if _, later := errors.AsType[retryable](err); later {
		if t.lastRetry == nil || t.lastRetry.Error() != err.Error() {
			r.Emit(Event{Kind: Retrying, Change: r.Plan.Masked(t.change), Text: err.Error()})
		}
		t.lastRetry, r.retrying[t] = err, true
		time.AfterFunc(t.backOff(r.Options.ApplyInterval), func() { r.post(func() { r.queue = append(r.queue, t) }) })
		return
	}
	delete(r.retrying, t)
	r.lastWrite, r.lastProgress = time.Now(), time.Now()
	r.Emit(Event{Kind: Applied, Change: r.Plan.Masked(t.change)})
	if err != nil {
		r.fail(failure{err: fmt.Errorf("%s: %w", t.change, err)}, r.Options.ContinueAfterApplyError)
		return
	}
	r.applied++
	r.arrive(t)
}

func (r *run) fail(f failure, goOn bool) {
	if !r.stopping {
		r.failures = append(r.failures, f)
	}
	r.stopping = r.stopping || !goOn
}

func (r *run) checkTimeouts() {
	quiet := time.Since(r.lastProgress)
	switch {
	case r.stopping:
	case len(r.awaited) > 0 && quiet > r.Options.WaitTimeout:
		r.fail(r.waitTimeout(), false)
	case len(r.awaited) == 0 && r.writing <= len(r.retrying) && quiet > r.Options.ApplyTimeout:
		for _, t := range r.tasks {
			if r.retrying[t] {
				r.fail(failure{err: fmt.Errorf("Timed out waiting after %s: Last error: %s: %w", r.Options.ApplyTimeout, t.change, t.lastRetry)}, false)
			}
		}
	}
}

func (r *run) result(ctx context.Context) error {
	if len(r.failures) > 0 {
		return r.explain(ctx)
	}
	if r.finished < len(r.tasks) {
		return cmp.Or(context.Cause(ctx), errors.New("Internal error (please report it): some changes never became runnable"))
	}
	r.Emit(Event{Kind: Complete, Done: r.finished, Total: len(r.tasks)})
	return nil
}
