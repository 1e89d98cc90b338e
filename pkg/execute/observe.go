package execute

import (
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

type watchKey struct {
	apiVersion, kind, namespace string
}

// watch follows the app's objects of one kind.
type watch struct {
	query cluster.Query
	ended bool
	// lastEvent is when it last showed a sign of life.
	lastEvent time.Time
}

func (w *watch) covers(t *task) bool {
	inScope := w.query.Namespace == "" || w.query.Namespace == t.subject.Namespace()
	return inScope && t.subject.GroupKind() == w.query.API.GroupKind()
}

// follow keeps track of a task's object: by one watch for its whole kind where that is possible,
// and otherwise by polling.
func (s *scheduler) follow(t *task) {
	if !s.App.Belongs(t.outcome.Object) || !s.watchKind(t) {
		t.wait.source = fromPolling
	}
	if t.wait.source != fromWatch {
		s.poll(t, t.backoff.Next())
	}
}

// watchAhead opens the watch beside the write if a wait is likely to follow, which saves a round trip.
func (s *scheduler) watchAhead(t *task) {
	lingers := t.subject.GroupKind() == resource.Namespace || t.subject.GroupKind() == resource.CRD || len(t.subject.Finalizers()) > 0
	if t.change.Wait == plan.WaitDelete && lingers || t.change.Wait == plan.WaitReconcile && s.Judge.TakesTime(t.subject) {
		// A kind that comes with this run may not be served for a moment yet.
		if _, served := s.App.API(t.subject); served {
			s.watchKind(t)
		}
	}
}

// watchKind starts the watch that covers a task's object, unless it has been. It reports whether that watch runs.
func (s *scheduler) watchKind(t *task) bool {
	query, key := s.queryFor(t)
	if !query.API.Supports("watch") {
		return false
	}
	if s.watches[key] == nil {
		_, since := s.App.Scope(t.subject.GroupKind(), t.subject.Namespace())
		s.watches[key] = &watch{query: query}
		s.startWatch(s.watches[key], since)
	}
	return !s.watches[key].ended
}

// queryFor returns the query that finds a task's object among the app's others of its kind.
func (s *scheduler) queryFor(t *task) (cluster.Query, watchKey) {
	query, _ := s.App.Scope(t.subject.GroupKind(), t.subject.Namespace())
	query.API, _ = s.App.API(t.subject)
	return query, watchKey{query.API.APIVersion, query.API.Kind, query.Namespace}
}

func (s *scheduler) startWatch(w *watch, since string) {
	run := func() error {
		return s.Cluster.Watch(s.readCtx, w.query, since, func(event cluster.WatchEvent) {
			s.post(func() { s.watched(w, event) })
		})
	}
	// Whatever ends the watch, polling takes over, and reports an error if it meets one too.
	s.inBackground(run, func(error) {
		w.ended = true
		for _, t := range s.waits {
			if w.covers(t) && t.wait.source != fromPolling {
				t.wait.source = fromPolling
				s.poll(t, t.backoff.Next())
			}
		}
	})
}

func (s *scheduler) watched(w *watch, event cluster.WatchEvent) {
	w.lastEvent = time.Now()
	if event.Object != nil {
		s.observe(s.byKey[event.Object.Key()], observation{event.Object, event.Deleted})
		return
	}
	// The watch has started afresh, so it will never tell of what was deleted in the meantime.
	for _, t := range s.listed(w, event.Listed) {
		if t.outcome.Applied {
			s.missing(t, t.backoff.Next())
		} else {
			t.wait.source = fromGetThenWatch
		}
	}
}

// listed takes in a full list of what a watch covers, and returns the unfinished tasks whose objects it lacks.
func (s *scheduler) listed(w *watch, objects []*resource.Object) (absent []*task) {
	found := map[*task]bool{}
	for _, obj := range objects {
		t := s.byKey[obj.Key()]
		found[t] = true
		s.observe(t, observation{object: obj})
	}
	for _, t := range s.tasks {
		if w.covers(t) && !found[t] && t.state != finished && t.wait.source != fromPolling {
			absent = append(absent, t)
		}
	}
	return absent
}

// missing deals with an applied task whose object a list lacks. What is to be deleted existed before
// the list was made, so it is gone. What was written may be newer than the list, and is read after the pause.
func (s *scheduler) missing(t *task, pause time.Duration) {
	if t.change.Wait != plan.WaitDelete {
		s.poll(t, pause)
		return
	}
	t.outcome.Gone = true
	t.wait.stale = true
}

// observe takes in a version of a task's object. The task is nil for an object that is not in the plan.
func (s *scheduler) observe(t *task, observed observation) {
	if t == nil || t.wait.observed.object != nil && older(observed.object, t.wait.observed.object) {
		return
	}
	t.wait.observed = observed
	if t.state == finished {
		s.observeFinished(t)
		return
	}
	t.wait.stale = true
	if !t.outcome.Applied {
		return
	}
	t.updateObject()
	if readiness.NeedsChildren(t.subject) {
		s.requestRefresh(refreshChildren)
	}
}

// poll reads a task's object once, after a pause.
func (s *scheduler) poll(t *task, pause time.Duration) {
	api, _ := s.App.API(t.subject)
	if t.wait.source == fromGetThenWatch {
		t.wait.source = fromWatch
	}
	var obj *resource.Object
	get := func() (err error) {
		if err := cluster.Sleep(s.readCtx, pause); err != nil {
			return err
		}
		s.pollSlots <- struct{}{}
		defer func() { <-s.pollSlots }()
		obj, err = s.Cluster.Get(s.readCtx, api, t.subject.Namespace(), t.subject.Name())
		return err
	}
	s.inBackground(get, func(err error) { s.polled(t, obj, err) })
}

func (s *scheduler) polled(t *task, obj *resource.Object, err error) {
	switch {
	case !t.waiting() || t.outcome.Gone:
	case err != nil:
		t.endWait(s.apiError("Getting", t.subject, err))
	default:
		s.got(t, obj)
		if obj != nil && t.wait.source == fromPolling {
			s.poll(t, t.backoff.Next())
		}
	}
}

// got takes in the answer to a get, which is nil for an object that does not exist.
func (s *scheduler) got(t *task, obj *resource.Object) {
	if obj != nil {
		s.observe(t, observation{object: obj})
		return
	}
	t.outcome.Gone = true
	t.wait.stale = true
}
