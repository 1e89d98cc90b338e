package execute

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// waitState is a task's part in waiting.
type waitState struct {
	started time.Time
	state   readiness.State
	// stale says that state has to be judged anew.
	stale bool
	// seen is the latest that a watch or a poll has told, which may be from before the write's reply.
	seen sighting
	// unconfirmed says that a watch began anew and did not list the object.
	unconfirmed bool
	polling     bool
	children    []*resource.Object
	// reported is the text of the last Progress event, and reportedAt its time.
	reported   string
	reportedAt time.Time
}

// waiter is the scheduler's part in waiting.
type waiter struct {
	awaited    []*task
	watches    map[watchKey]*watch
	polls      chan struct{}
	heading    [2]int
	nextReport time.Time
	// listing says that associated resources are being read; again, that they have to be once more.
	listing, again bool
}

func newWaiter(concurrency int) waiter {
	return waiter{watches: map[watchKey]*watch{}, polls: make(chan struct{}, concurrency)}
}

// arrive judges the write's reply, and begins to follow the object if that does not settle it.
func (r *run) arrive(t *task) {
	t.started, t.pause = time.Now(), 0
	r.arrived = append(r.arrived, t)
	if r.judge(t); t.state.Status == readiness.Ongoing {
		r.follow(t)
		if readiness.NeedsChildren(t.subject) {
			r.listChildren()
		}
	}
}

func (r *run) judge(t *task) {
	t.absorb()
	t.stale, t.state = false, r.stateOf(t)
	t.state.Message = r.Differ.Masker.Scrub(t.state.Message)
}

func (r *run) stateOf(t *task) readiness.State {
	switch {
	case t.change.Wait == plan.WaitNoop, t.change.Wait == plan.WaitDelete && t.Gone:
		return readiness.State{}
	case t.change.Wait == plan.WaitDelete:
		return readiness.Deleting(t.Object)
	}
	context := readiness.Context{Children: t.children, Started: t.started, Now: time.Now()}
	state := r.Judge.State(t.Object, context)
	if t.Gone || t.Object.Terminating() {
		// An object that is removed once it is done, such as a Job with no time to live, goes with its result.
		last := r.Judge.State(t.Object.Without("metadata", "deletionTimestamp"), context)
		if runsOnce(t.Object) && last.Status != readiness.Ongoing || t.Gone && t.Object.GroupKind().Custom() && last.Status != readiness.Ongoing {
			return last
		} else if t.Gone {
			return readiness.State{Status: readiness.Errored, Message: "It was deleted before it was seen to be ready"}
		}
	}
	if state.Status == readiness.Failed && t.failedBefore(state) {
		if until := t.started.Add(r.recoveryTime(t)); context.Now.Before(until) {
			return readiness.State{Status: readiness.Ongoing, Message: "Waiting to recover from a failure that predates this run: " + state.Message, Recheck: until}
		}
	}
	return state
}

func runsOnce(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Job || obj.GroupKind() == resource.Pod
}

func (t *task) failedBefore(now readiness.State) bool {
	return t.change.State.Status == readiness.Failed && t.change.State.Message == now.Message && t.Object.UID() == t.change.Live.UID()
}

// recoveryTime is how long something that had failed already gets to profit from this run's changes.
func (r *run) recoveryTime(t *task) time.Duration {
	const atLeast = 30 * time.Second
	if runsOnce(t.Object) || !slices.ContainsFunc(r.Plan.Changes, (*plan.RawChange).Writes) {
		return 0
	}
	return max(atLeast, time.Duration(resource.Int(t.Object.Tree(), "spec", "progressDeadlineSeconds"))*time.Second)
}

// judgeAwaited finishes or fails the changes whose wait is over, and reports on the others.
func (r *run) judgeAwaited() {
	now := time.Now()
	if len(r.awaited) == 0 {
		r.nextReport = now.Add(min(r.Options.WaitInterval, time.Second))
	}
	r.awaited, r.arrived = append(r.awaited, r.arrived...), nil
	if r.headWaiting(); len(r.awaited) > 0 && now.After(r.nextReport) {
		r.nextReport = now.Add(r.Options.WaitInterval)
		r.listChildren()
	}
	r.awaited = slices.DeleteFunc(r.awaited, func(t *task) bool {
		if t.stale || !t.state.Recheck.IsZero() && now.After(t.state.Recheck) {
			r.judge(t)
		}
		if t.state.Status == readiness.Ongoing && r.Options.ResourceTimeout > 0 && now.Sub(t.started) > r.Options.ResourceTimeout {
			r.failWait(t, fmt.Errorf("Errored: Resource timed out waiting after %s", r.Options.ResourceTimeout))
			return true
		}
		if t.state.Status != readiness.Ongoing || t.reportedAt.IsZero() {
			r.report(t)
		}
		return r.conclude(t)
	})
}

// conclude acts on a task's state, and reports whether its wait is over.
func (r *run) conclude(t *task) bool {
	switch t.state.Status {
	case readiness.Ongoing:
		if t.state.Unblocks {
			r.order.Done(t.index)
		}
		return false
	case readiness.OK:
		t.Finished, r.finished, r.lastProgress = true, r.finished+1, time.Now()
		r.order.Done(t.index)
	case readiness.Failed:
		r.failWait(t, fmt.Errorf("Finished unsuccessfully (%s)", t.state.Message))
	case readiness.Errored:
		r.failWait(t, errors.New("Errored: "+t.state.Message))
	}
	return true
}

func (r *run) failWait(t *task, err error) {
	r.lastProgress = time.Now()
	r.fail(failure{err: fmt.Errorf("waiting on %s %s: %w", t.change.Wait, t.change.Object(), err), about: []*task{t}}, r.Options.ContinueAfterWaitError)
}

func (r *run) waitTimeout() failure {
	slices.SortFunc(r.awaited, func(a, b *task) int { return cmp.Compare(a.index, b.index) })
	names := make([]string, len(r.awaited))
	for i, t := range r.awaited {
		names[i] = t.change.Object().String()
	}
	return failure{err: fmt.Errorf("Timed out waiting after %s for resources: [%s]", r.Options.WaitTimeout, strings.Join(names, ", ")), about: r.awaited}
}

// headWaiting says how many changes are awaited, whenever that is news.
func (r *run) headWaiting() {
	if heading := [2]int{len(r.awaited), r.finished}; heading[0] > 0 && heading != r.heading && !r.stopping {
		r.heading = heading
		r.Emit(Event{Kind: Waiting, Count: len(r.awaited), Done: r.finished, Total: len(r.tasks)})
	}
}

// report emits a task's state, unless the same was said within the last minute.
func (r *run) report(t *task) {
	event := Event{Kind: Progress, Change: r.Plan.Masked(t.change), State: t.state, Done: r.finished, Total: len(r.tasks)}
	if t.state.Status == readiness.Ongoing && !t.subject.HasAnnotation(resource.AnnotationDisableAssociatedWait) {
		for _, child := range t.children {
			state := r.Judge.State(child, readiness.Context{})
			state.Message = r.Differ.Masker.Scrub(state.Message)
			event.Children = append(event.Children, Child{Resource: child.Ref(), State: state})
		}
	}
	if text := fmt.Sprint(event.State.Status, event.State.Message, event.Children); text != t.reported || time.Since(t.reportedAt) > time.Minute {
		t.reported, t.reportedAt = text, time.Now()
		r.Emit(event)
	}
}
