package execute

import (
	"context"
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
	t.wait.written = t.outcome.Object
	t.reportedAt = time.Time{}
	t.backoff = cluster.Backoff{First: firstPause, Max: s.Options.WaitInterval}
	s.judge(t)
	if t.wait.readiness.Status != readiness.Ongoing {
		return
	}
	t.wait.lasted = true
	s.follow(t)
	if readiness.NeedsChildren(t.subject) {
		s.requestRefresh(refreshChildren)
	}
}

// judge works out a task's readiness from the latest version of its object.
func (s *scheduler) judge(t *task) {
	t.updateObject()
	t.wait.stale = false
	t.wait.readiness = untilHookEnds(t, s.readinessOf(t))
	t.wait.readiness.Message = s.scrub(t.wait.readiness.Message)
}

func (s *scheduler) readinessOf(t *task) readiness.State {
	obj := t.outcome.Object
	switch {
	case t.wait.err != nil:
		return errored(t.wait.err.Error())
	case t.change.Wait == plan.WaitNoop, t.change.Wait == plan.WaitDelete && t.outcome.Gone:
		return readiness.State{}
	case t.change.Wait == plan.WaitDelete:
		return readiness.Deleting(obj)
	}
	known := readiness.Context{
		Children: t.wait.children, Started: t.wait.started, Now: time.Now(), Timers: &t.wait.timers, ImageTimeout: s.imageTimeout(t),
	}
	if t.outcome.Gone || obj.Terminating() {
		// An object that is removed once it is done, such as a Job with no time to live, counts by its last state.
		last := s.Judge.State(obj.Without("metadata", "deletionTimestamp"), known)
		mayRemoveItself := runsOnce(obj) || t.outcome.Gone && obj.GroupKind().Custom()
		if mayRemoveItself && last.Status != readiness.Ongoing && !last.Paused {
			return last
		}
	}
	if t.outcome.Gone {
		return errored(vanished(obj))
	}
	if edit := s.overwritten(t, obj); edit != "" {
		return errored(edit)
	}
	state := s.Judge.State(obj, known)
	switch {
	case state.Paused:
		return s.whilePaused(t, state)
	case state.Status == readiness.Failed && t.failedBeforeRun() && t.change.State.Message == state.Message:
		return s.whileRecovering(t, state)
	}
	return state
}

func errored(message string) readiness.State {
	return readiness.State{Status: readiness.Errored, Message: message}
}

func vanished(obj *resource.Object) string {
	message := "It was deleted before it was seen to be ready"
	if account, isToken := obj.TokenAccount(); isToken {
		message += ". Kubernetes does that if its ServiceAccount, " + account.Name + ", does not exist"
	}
	return message
}

// whilePaused takes a paused rollout or a suspended Job for done, if that is what the input asked for.
func (s *scheduler) whilePaused(t *task, state readiness.State) readiness.State {
	switch {
	case !t.change.AsksToPause():
		return readiness.State{Status: readiness.Ongoing, Message: state.Message + ", though not by the input. Waiting for it to be resumed"}
	case runsOnce(t.subject) && s.Plan.Graph.Awaited(t.index):
		return readiness.State{Status: readiness.Ongoing, Message: state.Message + ", and a change rule makes other changes wait for it"}
	}
	return state
}

// whileRecovering gives an object that had failed before the run time to profit from its changes.
func (s *scheduler) whileRecovering(t *task, failure readiness.State) readiness.State {
	until := t.wait.started.Add(s.recoveryTime(t.outcome.Object))
	if !time.Now().Before(until) {
		return failure
	}
	message := "Waiting to recover from a failure that predates this run: " + failure.Message
	return readiness.State{Status: readiness.Ongoing, Message: message, Recheck: until}
}

// imageTimeout is longer for the Pods of an unchanged workload if the run may have brought the
// credentials that they lack, because the kubelet takes its time to try again.
func (s *scheduler) imageTimeout(t *task) time.Duration {
	const longestPullBackoff = 5 * time.Minute
	if t.change.Op == plan.Noop && s.Options.ImageTimeout > 0 && s.coming.credentials[t.subject.Namespace()] {
		return s.Options.ImageTimeout + longestPullBackoff
	}
	return s.Options.ImageTimeout
}

func runsOnce(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Job || obj.GroupKind() == resource.Pod
}

func (t *task) failedBeforeRun() bool {
	return t.change.State.Status == readiness.Failed && t.outcome.Object.UID() == t.change.Live.UID()
}

func (s *scheduler) recoveryTime(obj *resource.Object) time.Duration {
	switch {
	case runsOnce(obj) || !slices.ContainsFunc(s.Plan.Changes, (*plan.RawChange).Writes):
		return 0
	case obj.GroupKind() == resource.CRD:
		return 3 * time.Second // the API server itself judges its names
	}
	return max(30*time.Second, time.Duration(resource.Int(obj.Tree(), "spec", "progressDeadlineSeconds"))*time.Second)
}

// checkWaits finishes or fails the tasks whose wait is over, and reports on the others.
func (s *scheduler) checkWaits() {
	now := time.Now()
	if s.count[awaited] == 0 {
		s.nextTick = now.Add(min(s.Options.WaitInterval, time.Second))
	}
	for _, t := range s.waits {
		if t.state == applied {
			s.setState(t, awaited)
		}
	}
	s.announceWaits()
	if len(s.waits) > 0 && now.After(s.nextTick) {
		s.nextTick = now.Add(s.Options.WaitInterval)
		s.requestRefresh(refreshQuiet)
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
	if t.wait.readiness.Status == readiness.Failed {
		s.makeWayForWait(t)
	}
	state := t.wait.readiness
	if !state.Deadline.IsZero() && !s.confirmedPast(state.Deadline) {
		return
	}
	if timeout := s.Options.ResourceTimeout; state.Status == readiness.Ongoing && timeout > 0 && s.confirmedPast(t.wait.started.Add(timeout)) {
		s.failWait(t, fmt.Errorf("Errored: Resource timed out waiting after %s", timeout))
		return
	}
	if state.Status != readiness.Ongoing || t.reportedAt.IsZero() {
		s.report(t)
	}
	switch state.Status {
	case readiness.Ongoing:
		if state.Unblocks {
			s.order.Done(t.index)
		}
	case readiness.OK:
		s.succeed(t)
	case readiness.Failed:
		s.failWait(t, fmt.Errorf("Finished unsuccessfully (%s)", state.Message))
	case readiness.Errored:
		s.failWait(t, errors.New("Errored: "+state.Message))
	}
}

func (s *scheduler) finish(t *task) {
	s.setState(t, finished)
	s.lastProgress = t.since
	s.order.Done(t.index)
	// A wait that is shorter than a round trip leaves others no more time than any write does.
	waited := t.wait.lasted && t.since.Sub(t.wait.started) > s.Cluster.RoundTrip()
	wasRetried := !t.retryingSince.IsZero() && t.change.Wait != plan.WaitNoop
	if waited || wasRetried {
		s.verification.noteWait(t)
	}
	if t.subject.IsWorkload() {
		s.oldPods.changedAt = t.since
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
	if t.isNews(fmt.Sprint(event.State.Status, event.State.Message, event.Children)) {
		s.emitFor(t, event)
	}
}

// reportOngoing says what a task that is not awaited yet is waiting for.
func (s *scheduler) reportOngoing(t *task, text string) {
	if t.isNews(text) {
		state := readiness.State{Status: readiness.Ongoing, Message: s.scrub(text)}
		s.emitFor(t, Event{Kind: Progress, State: state, Done: s.count[finished], Total: len(s.tasks)})
	}
}

type progressKey struct{}

// withProgress lets an operation that has to wait say what for, through reportProgress.
func withProgress(ctx context.Context, report func(text string)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

func reportProgress(ctx context.Context, text string) {
	if report, found := ctx.Value(progressKey{}).(func(string)); found {
		report(text)
	}
}
