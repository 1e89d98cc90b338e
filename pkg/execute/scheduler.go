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
	// stopGrace is how long writes in flight get to return once the run has to stop.
	stopGrace  = 5 * time.Second
	firstPause = 25 * time.Millisecond
)

// scheduler moves each task through its states. One goroutine owns it: workers, watches and timers
// send their results to its inbox, as functions for that goroutine to call.
type scheduler struct {
	*Executor
	// writeCtx outlives an interruption by stopGrace. readCtx ends with the run.
	writeCtx, readCtx context.Context
	inbox             chan func()

	order *order.Run
	tasks []*task
	byKey map[resource.Key]*task
	// count is the number of tasks in each state.
	count [taskStates]int
	// queue has the queued tasks, and waits the applied and awaited ones, each in order of arrival.
	queue, waits []*task
	// retrying counts the tasks that have a retryErr, and appliedTotal those whose operation has succeeded.
	retrying, appliedTotal int
	// lastWrite is when a write last began or returned, lastProgress when a change was applied or finished.
	lastWrite, lastProgress time.Time

	watches map[watchKey]*watch
	// pollSlots limits the polls in flight.
	pollSlots    chan struct{}
	refresh      refresher
	oldPods      oldPods
	verification verification
	// deletes has the tasks that delete an object.
	deletes []*task
	// nextTick is when the awaited objects are read again, and nextRetryCheck when the retries are looked into.
	nextTick, nextRetryCheck time.Time
	// announced is the last Waiting event.
	announced Event

	failures []failure
	stopping bool
}

func newScheduler(writeCtx, readCtx context.Context, e *Executor) *scheduler {
	s := &scheduler{
		Executor:     e,
		writeCtx:     writeCtx,
		readCtx:      readCtx,
		inbox:        make(chan func(), 4*cluster.MaxInFlight),
		order:        e.Plan.Graph.Start(),
		byKey:        make(map[resource.Key]*task, len(e.Plan.Changes)),
		lastProgress: time.Now(),
		watches:      map[watchKey]*watch{},
		pollSlots:    make(chan struct{}, e.Options.WaitConcurrency),
	}
	for i, change := range e.Plan.Changes {
		t := &task{
			index:   i,
			change:  change,
			subject: withGeneratedName(change.Object()),
			outcome: Outcome{Object: change.Live},
			backoff: cluster.Backoff{First: firstPause, Max: e.Options.ApplyInterval},
		}
		if change == e.appNamespace {
			t.outcome = e.appNamespaceOutcome
		}
		if change.Op == plan.Delete && change.Removes() {
			s.deletes = append(s.deletes, t)
		}
		s.tasks = append(s.tasks, t)
		s.byKey[t.subject.Key()] = t
	}
	s.count[pending] = len(s.tasks)
	return s
}

func (s *scheduler) setState(t *task, state taskState) {
	s.count[t.state]--
	s.count[state]++
	t.state = state
	t.since = time.Now()
}

func (s *scheduler) loop(ctx context.Context, cancelWrites func()) error {
	clock := time.NewTicker(stragglerDelay / 4)
	defer clock.Stop()
	interrupted := ctx.Done()
	var grace *time.Timer
	s.prepareOldPods()
	for {
		if ctx.Err() != nil {
			s.stopping = true
		}
		if !s.stopping {
			s.advance()
		}
		if s.stopping && grace == nil {
			grace = time.AfterFunc(stopGrace, cancelWrites)
		}
		if s.count[writing] == 0 && (s.stopping || s.idle() && s.verifiedAtEnd()) {
			return s.result(ctx)
		}
		select {
		case handle := <-s.inbox:
			handle()
			for range len(s.inbox) {
				(<-s.inbox)()
			}
		case <-clock.C:
		case <-interrupted:
			interrupted = nil
		}
	}
}

// idle reports whether every task has ended, or is held back by one that has failed.
func (s *scheduler) idle() bool {
	return s.count[pending]+s.count[finished]+s.count[failed] == len(s.tasks)
}

// verifiedAtEnd reports whether the run has failed anyway, or has read the input since its last wait.
func (s *scheduler) verifiedAtEnd() bool {
	return len(s.failures) > 0 || s.verifiedSince(s.verification.waitEnded)
}

// post hands work to the scheduler's goroutine.
func (s *scheduler) post(handle func()) {
	select {
	case s.inbox <- handle:
	case <-s.readCtx.Done():
	}
}

// inBackground runs work on a goroutine of its own, and then has the scheduler's goroutine call done.
func (s *scheduler) inBackground(work func() error, done func(error)) {
	go func() {
		err := parallel.Guard(work)
		s.post(func() { done(err) })
	}()
}

// emitFor sends an event about one task.
func (s *scheduler) emitFor(t *task, event Event) {
	event.Change = s.Plan.Masked(t.change)
	s.Emit(event)
}

// advance does all that can be done now. A batch is written before any of it is awaited, which
// keeps its lines together in the output.
func (s *scheduler) advance() {
	s.dispatch()
	for !s.stopping && (s.count[writing] == 0 || time.Since(s.lastWrite) > stragglerDelay) {
		s.checkWaits()
		s.checkRetries()
		batch := s.runnable()
		if len(batch) == 0 || s.stopping {
			s.announceWaits()
			s.checkTimeouts()
			return
		}
		s.startBatch(batch)
	}
}

// runnable returns the tasks that have become free to start since the last call.
func (s *scheduler) runnable() []*task {
	var batch []*task
	// A prune that is left for later ends without a write, and may release further tasks.
	for {
		ready := s.order.Ready()
		for _, index := range ready {
			if t := s.tasks[index]; s.awaitsOldPods(t) || s.awaitsVerification(t) {
				s.setState(t, held)
			} else {
				batch = append(batch, t)
			}
		}
		finishedBefore := s.count[finished]
		batch = append(batch, s.releaseHeld()...)
		if s.count[finished] == finishedBefore {
			return batch
		}
	}
}

func (s *scheduler) startBatch(batch []*task) {
	s.Emit(Event{Kind: Applying, Count: len(batch), Done: s.appliedTotal, Total: len(s.tasks)})
	slices.SortStableFunc(batch, func(a, b *task) int { return writePriority(a.subject) - writePriority(b.subject) })
	for _, t := range batch {
		s.byKey[t.subject.Key()] = t // a hook for both phases has two tasks
		switch {
		case t.change == s.appNamespace:
			s.writeReturned(t, s.appNamespaceOutcome, nil)
		case t.change.Op == plan.Noop || t.change.Strategy == plan.Skip:
			s.writeReturned(t, Outcome{Applied: true}, nil)
		default:
			s.enqueue(t)
		}
	}
	s.dispatch()
}

// writePriority orders the writes of a batch, lowest first. A workload sets controllers going, whose
// requests slow down later writes. And if a Service exists before its Pods, each Pod that comes or
// goes costs one more update of its endpoints.
func writePriority(obj *resource.Object) int {
	switch {
	case len(readiness.ChildKinds(obj)) > 0:
		return 2
	case obj.GroupKind() == resource.Service:
		return 1
	}
	return 0
}

func (s *scheduler) enqueue(t *task) {
	s.setState(t, queued)
	s.queue = append(s.queue, t)
}

// dispatch gives queued tasks to workers.
func (s *scheduler) dispatch() {
	for len(s.queue) > 0 && s.count[writing] < s.Options.Concurrency && !s.stopping {
		t := s.queue[0]
		s.queue = s.queue[1:]
		s.setState(t, writing)
		if t.retryErr == nil {
			s.lastWrite = time.Now()
		}
		s.watchAhead(t)
		go s.write(t)
	}
}

// write runs on a worker's goroutine.
func (s *scheduler) write(t *task) {
	w := &writer{Executor: s.Executor, change: t.change, subject: t.subject}
	ctx := withProgress(s.writeCtx, func(text string) {
		s.post(func() { s.reportOngoing(t, text) })
	})
	err := s.App.MayWrite()
	if err == nil {
		err = parallel.Guard(func() error { return w.checkAddressClash(ctx, w.apply(ctx)) })
	}
	s.post(func() {
		s.writeReturned(t, w.outcome, err)
		if w.notice != "" {
			s.emitFor(t, Event{Kind: Notice, Text: w.notice})
		}
	})
}

func (s *scheduler) writeReturned(t *task, outcome Outcome, err error) {
	// An earlier attempt may have landed, even if this one certainly did not.
	outcome.Uncertain = !outcome.Applied && (outcome.Uncertain || t.outcome.Uncertain)
	outcome.Object = cmp.Or(outcome.Object, t.outcome.Object)
	t.outcome = outcome
	err = s.makeWayForWrite(t, err)
	if _, canRetry := errors.AsType[retryable](err); canRetry {
		s.retryLater(t, err)
		return
	}
	if t.retryErr != nil {
		t.retryErr = nil
		s.retrying--
	}
	s.lastWrite = time.Now()
	s.lastProgress = s.lastWrite
	s.emitFor(t, Event{Kind: Applied})
	if err != nil {
		s.setState(t, failed)
		s.fail(failure{err: fmt.Errorf("%s: %w", t.change, err)})
		s.stopping = s.stopping || !s.Options.ContinueAfterApplyError
		return
	}
	s.appliedTotal++
	s.order.Applied(t.index)
	s.beginWait(t)
}

// fail notes a failure, unless the run is stopping already, which may well be its cause.
func (s *scheduler) fail(f failure) {
	if !s.stopping {
		s.failures = append(s.failures, f)
	}
}

// abort notes a failure and stops the run, whatever the options say.
func (s *scheduler) abort(f failure) {
	s.fail(f)
	s.stopping = true
}

func (s *scheduler) checkTimeouts() {
	waitDeadline := s.lastProgress.Add(s.Options.WaitTimeout)
	onlyRetries := s.retrying > 0 && s.count[writing] <= s.retrying
	switch {
	case s.stopping:
	case s.count[awaited] > 0:
		if s.confirmedPast(waitDeadline) {
			s.abort(s.waitTimeout())
		}
	case onlyRetries && time.Since(s.lastProgress) > s.Options.ApplyTimeout:
		s.abort(s.applyTimeout())
	case s.count[held] > 0 && s.oldPods.listedAt.After(waitDeadline):
		s.abort(s.oldPodsTimeout())
	}
}

func (s *scheduler) result(ctx context.Context) error {
	if len(s.failures) > 0 {
		err := s.explain(ctx)
		s.deleteHooksAfterFailure(s.writeCtx)
		return err
	}
	if s.count[finished] < len(s.tasks) || s.verification.readAt.Before(s.verification.waitEnded) {
		return cmp.Or(context.Cause(ctx), errors.New("Internal error (please report it): some changes never became runnable"))
	}
	s.Emit(Event{Kind: Complete, Done: len(s.tasks), Total: len(s.tasks)})
	return nil
}
