package execute

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// beginWait judges the write's reply, and starts to follow the object if it is not ready yet.
func (s *scheduler) beginWait(t *task) {
	s.setState(t, applied)
	s.waits = append(s.waits, t)
	t.wait.started = time.Now()
	t.backoff = cluster.Backoff{First: firstPause, Max: s.Options.WaitInterval}
	s.judge(t)
	if t.wait.readiness.Status != readiness.Ongoing {
		return
	}
	s.follow(t)
	if readiness.NeedsChildren(t.subject) {
		s.refreshChildren()
	}
}

// judge works out a task's readiness from the latest version of its object.
func (s *scheduler) judge(t *task) {
	t.updateObject()
	t.wait.stale = false
	t.wait.readiness = s.readinessOf(t)
	t.wait.readiness.Message = s.scrub(t.wait.readiness.Message)
}

func (s *scheduler) readinessOf(t *task) readiness.State {
	obj := t.outcome.Object
	switch {
	case t.change.Wait == plan.WaitNoop, t.change.Wait == plan.WaitDelete && t.outcome.Gone:
		return readiness.State{}
	case t.change.Wait == plan.WaitDelete:
		return readiness.Deleting(obj)
	}
	context := readiness.Context{Children: t.wait.children, Started: t.wait.started, Now: time.Now()}
	if t.outcome.Gone || obj.Terminating() {
		// An object that is removed once it is done, such as a Job with no time to live, counts by its last state.
		last := s.Judge.State(obj.Without("metadata", "deletionTimestamp"), context)
		mayRemoveItself := runsOnce(obj) || t.outcome.Gone && obj.GroupKind().Custom()
		if mayRemoveItself && last.Status != readiness.Ongoing {
			return last
		}
	}
	if t.outcome.Gone {
		return readiness.State{Status: readiness.Errored, Message: "It was deleted before it was seen to be ready"}
	}
	state := s.Judge.State(obj, context)
	if state.Status == readiness.Failed && t.failedBeforeRun() && t.change.State.Message == state.Message {
		until := t.wait.started.Add(s.recoveryTime(obj))
		if context.Now.Before(until) {
			message := "Waiting to recover from a failure that predates this run: " + state.Message
			return readiness.State{Status: readiness.Ongoing, Message: message, Recheck: until}
		}
	}
	return state
}

func runsOnce(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Job || obj.GroupKind() == resource.Pod
}

func (t *task) failedBeforeRun() bool {
	return t.change.State.Status == readiness.Failed && t.outcome.Object.UID() == t.change.Live.UID()
}

// recoveryTime is how long an object that had failed already gets to profit from this run's changes.
func (s *scheduler) recoveryTime(obj *resource.Object) time.Duration {
	const atLeast = 30 * time.Second
	if runsOnce(obj) || !slices.ContainsFunc(s.Plan.Changes, (*plan.RawChange).Writes) {
		return 0
	}
	return max(atLeast, time.Duration(resource.Int(obj.Tree(), "spec", "progressDeadlineSeconds"))*time.Second)
}

// checkWaits finishes or fails the tasks whose wait is over, and reports on the others.
func (s *scheduler) checkWaits() {
	now := time.Now()
	if s.count[awaited] == 0 {
		s.nextTick = now.Add(min(s.Options.WaitInterval, time.Second))
	}
	for _, t := range s.waits {
		s.setState(t, awaited)
	}
	s.announceWaits()
	if len(s.waits) > 0 && now.After(s.nextTick) {
		s.nextTick = now.Add(s.Options.WaitInterval)
		s.refreshChildren()
	}
	for _, t := range s.waits {
		s.checkWait(t, now)
	}
	s.waits = slices.DeleteFunc(s.waits, func(t *task) bool { return !t.waiting() })
}

func (s *scheduler) checkWait(t *task, now time.Time) {
	if recheck := t.wait.readiness.Recheck; t.wait.stale || !recheck.IsZero() && now.After(recheck) {
		s.judge(t)
	}
	state := t.wait.readiness
	if timeout := s.Options.ResourceTimeout; state.Status == readiness.Ongoing && timeout > 0 && now.Sub(t.wait.started) > timeout {
		s.failWait(t, fmt.Errorf("Errored: Resource timed out waiting after %s", timeout))
		return
	}
	if state.Status != readiness.Ongoing || t.wait.reportedAt.IsZero() {
		s.report(t)
	}
	switch state.Status {
	case readiness.Ongoing:
		if state.Unblocks {
			s.order.Done(t.index)
		}
	case readiness.OK:
		s.setState(t, finished)
		s.lastProgress = now
		s.order.Done(t.index)
	case readiness.Failed:
		s.failWait(t, fmt.Errorf("Finished unsuccessfully (%s)", state.Message))
	case readiness.Errored:
		s.failWait(t, errors.New("Errored: "+state.Message))
	}
}

func (s *scheduler) failWait(t *task, err error) {
	s.setState(t, failed)
	s.lastProgress = time.Now()
	s.fail(failure{err: fmt.Errorf("waiting on %s %s: %w", t.change.Wait, t.change.Object(), err), about: []*task{t}})
	s.stopping = s.stopping || !s.Options.ContinueAfterWaitError
}

func (s *scheduler) waitTimeout() failure {
	var late []*task
	var names []string
	for _, t := range s.tasks {
		if t.state == awaited {
			late = append(late, t)
			names = append(names, t.change.Object().String())
		}
	}
	err := fmt.Errorf("Timed out waiting after %s for resources: [%s]", s.Options.WaitTimeout, strings.Join(names, ", "))
	return failure{err: err, about: late}
}

// announceWaits says how many changes are awaited, if that is news.
func (s *scheduler) announceWaits() {
	event := Event{Kind: Waiting, Count: s.count[awaited], Done: s.count[finished], Total: len(s.tasks)}
	if event.Count == 0 || s.stopping || event.Count == s.announced.Count && event.Done == s.announced.Done {
		return
	}
	s.announced = event
	s.Emit(event)
}

// report emits a task's readiness, unless the same was said within the last minute.
func (s *scheduler) report(t *task) {
	event := Event{Kind: Progress, State: t.wait.readiness, Done: s.count[finished], Total: len(s.tasks)}
	if event.State.Status == readiness.Ongoing && !t.subject.HasAnnotation(resource.AnnotationDisableAssociatedWait) {
		for _, child := range t.wait.children {
			state := s.Judge.State(child, readiness.Context{})
			state.Message = s.scrub(state.Message)
			event.Children = append(event.Children, Child{Resource: child.Ref(), State: state})
		}
	}
	text := fmt.Sprint(event.State.Status, event.State.Message, event.Children)
	if text == t.wait.reported && time.Since(t.wait.reportedAt) <= time.Minute {
		return
	}
	t.wait.reported = text
	t.wait.reportedAt = time.Now()
	s.emitFor(t, event)
}
