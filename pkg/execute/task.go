package execute

import (
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// taskState is how far a task has come.
//
//	pending ─> (held) ─> queued ─> writing ─> applied ─> awaited ─> finished
//	                       ^        │   │                   │
//	                    backingOff <┘   └─────> failed <────┘
type taskState uint8

const (
	// pending: the order holds the task back.
	pending taskState = iota
	// held: it is a prune whose turn has come, and old Pods may still be running or the input has to be read again.
	held
	// queued: it waits for a free worker.
	queued
	// writing: a worker carries out its operation.
	writing
	// backingOff: the operation failed, and will be retried after a pause.
	backingOff
	// applied: the operation has succeeded. The wait is announced once the rest of the batch is written.
	applied
	// awaited: its object is not ready, or not gone, yet.
	awaited
	finished
	failed

	taskStates = iota
)

// task is a change and its progress. Only the scheduler's goroutine may touch its mutable fields.
type task struct {
	// index is the position in the plan's changes, and the node in its graph.
	index  int
	change *plan.RawChange
	// subject is the change's object, with a name even if that was to be generated.
	subject *resource.Object

	state taskState
	// since is when it entered its state.
	since   time.Time
	outcome Outcome
	// backoff paces the retries of the operation, and later the polls.
	backoff cluster.Backoff
	// retryErr is the last failure of an operation that is being retried.
	retryErr error
	// retryingSince is when the first attempt failed.
	retryingSince time.Time
	// makesWayFor is the task for whose sake this delete was taken out of the default order.
	makesWayFor *task
	wait        wait
	// reported is the text of the last Progress or Retrying event.
	reported   string
	reportedAt time.Time
}

// wait is what is known about a task's object while it is awaited.
type wait struct {
	started time.Time
	// lasted says that the object was not ready, or not gone, at once.
	lasted bool
	// written is the object as the wait found it: the reply to the write, if there was one.
	written   *resource.Object
	readiness readiness.State
	// stale says that something has changed since readiness was worked out.
	stale  bool
	source source
	// observed is the latest news from a watch or a poll that outcome does not reflect yet.
	observed observation
	children []*resource.Object
	// warnings are the messages of recent warning events about the object and its Pods.
	warnings []string
	timers   readiness.Timers
	// err ends the wait, whatever state the object is in.
	err error
	// stuckPods has what was done about the Pods that block a StatefulSet's rollout, by their UIDs.
	stuckPods map[string]podDeletion
}

// source is where news of an object comes from.
type source uint8

const (
	fromWatch source = iota
	// fromGetThenWatch is for an object that a restarted watch did not list. One read settles whether it exists.
	fromGetThenWatch
	fromPolling
)

// observation is a version of an object. If gone is set, it is the last one.
type observation struct {
	object *resource.Object
	gone   bool
}

// waiting reports whether the task is past its operation and has not ended.
func (t *task) waiting() bool { return t.state == applied || t.state == awaited }

// endWait makes the wait fail when it is next checked.
func (t *task) endWait(err error) {
	t.wait.err = err
	t.wait.stale = true
}

// unstarted reports whether the task's operation has yet to be queued.
func (t *task) unstarted() bool { return t.state == pending || t.state == held }

// isNews reports whether a text differs from the last one reported, or that was a while ago. It notes the text as reported.
func (t *task) isNews(text string) bool {
	if text == t.reported && time.Since(t.reportedAt) <= time.Minute {
		return false
	}
	t.reported = text
	t.reportedAt = time.Now()
	return true
}

// updateObject moves the latest observation into the outcome, unless it is older than what is
// there: a watch starts from the time of planning, so it replays versions from before the write.
func (t *task) updateObject() {
	observed := t.wait.observed
	t.wait.observed = observation{}
	switch {
	case observed.object == nil || t.outcome.Gone || t.change.Wait == plan.WaitNoop:
	case older(observed.object, t.outcome.Object):
	case observed.object.UID() == t.outcome.Object.UID():
		t.outcome.Object = observed.object
		t.outcome.Gone = observed.gone
	default:
		t.outcome.Gone = true // another object has taken its name
	}
}

func older(a, b *resource.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion(), b.ResourceVersion())
	if err != nil {
		// Extension servers may have versions that cannot be ordered.
		return a.Generation() < b.Generation() || a.CreatedAt().Before(b.CreatedAt())
	}
	return order < 0
}

// finalOutcome also counts a task as finished if it was ready when the run stopped.
func (t *task) finalOutcome() Outcome {
	outcome := t.outcome
	outcome.Finished = outcome.Applied && t.state == finished || t.waiting() && t.wait.readiness.Status == readiness.OK
	return outcome
}

func withGeneratedName(obj *resource.Object) *resource.Object {
	if obj.Name() != "" {
		return obj
	}
	return obj.With(resource.GeneratedName(obj.GenerateName()), "metadata", "name")
}

func objectsOf(tasks []*task) []*resource.Object {
	objects := make([]*resource.Object, len(tasks))
	for i, t := range tasks {
		objects[i] = t.outcome.Object
	}
	return objects
}
