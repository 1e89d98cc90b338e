package execute

import (
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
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
}

func (w *watch) covers(t *task) bool {
	inScope := w.query.Namespace == "" || w.query.Namespace == t.subject.Namespace()
	return inScope && t.subject.GroupKind() == w.query.API.GroupKind()
}

// follow keeps track of a task's object: by one watch for its whole kind where that is possible,
// and otherwise by polling.
func (s *scheduler) follow(t *task) {
	query, since := s.App.Scope(t.subject.GroupKind(), t.subject.Namespace())
	query.API, _ = s.App.API(t.subject)
	key := watchKey{query.API.APIVersion, query.API.Kind, query.Namespace}
	switch w := s.watches[key]; {
	case !s.App.Belongs(t.outcome.Object) || !query.API.Supports("watch") || w != nil && w.ended:
		t.wait.source = fromPolling
	case w == nil:
		s.watches[key] = &watch{query: query}
		go s.runWatch(s.watches[key], since)
	}
	if t.wait.source != fromWatch {
		s.poll(t)
	}
}

func (s *scheduler) runWatch(w *watch, since string) {
	// Whatever ends the watch, polling takes over, and reports an error if it meets one too.
	_ = parallel.Guard(func() error {
		return s.Cluster.Watch(s.readCtx, w.query, since, func(event cluster.WatchEvent) {
			s.post(func() { s.watched(w, event) })
		})
	})
	s.post(func() {
		w.ended = true
		for _, t := range s.waits {
			if w.covers(t) && t.wait.source != fromPolling {
				t.wait.source = fromPolling
				s.poll(t)
			}
		}
	})
}

func (s *scheduler) watched(w *watch, event cluster.WatchEvent) {
	if event.Object == nil {
		s.listed(w, event.Listed)
		return
	}
	s.observe(s.byKey[event.Object.Key()], observation{event.Object, event.Deleted})
}

// listed takes in a full list of what a watch covers.
func (s *scheduler) listed(w *watch, objects []*resource.Object) {
	found := map[*task]bool{}
	for _, obj := range objects {
		t := s.byKey[obj.Key()]
		found[t] = true
		s.observe(t, observation{object: obj})
	}
	for _, t := range s.tasks {
		switch {
		case !w.covers(t) || found[t] || t.state == finished || t.wait.source == fromPolling:
		case !t.outcome.Applied:
			t.wait.source = fromGetThenWatch
		case t.change.Wait == plan.WaitDelete:
			// It existed before the list was made, so it is gone.
			t.outcome.Gone = true
			t.wait.stale = true
		default:
			s.poll(t) // its write may be newer than the list
		}
	}
}

// observe takes in a version of a task's object. The task is nil for an object that is not in the plan.
func (s *scheduler) observe(t *task, observed observation) {
	if t == nil || t.state == finished {
		return
	}
	t.wait.observed = observed
	t.wait.stale = true
	if !t.outcome.Applied {
		return
	}
	t.updateObject()
	if readiness.NeedsChildren(t.subject) {
		s.refreshChildren()
	}
}

// poll reads a task's object once, after a pause.
func (s *scheduler) poll(t *task) {
	api, _ := s.App.API(t.subject)
	pause := t.backoff.Next()
	if t.wait.source == fromGetThenWatch {
		t.wait.source = fromWatch
	}
	go func() {
		var obj *resource.Object
		err := parallel.Guard(func() (err error) {
			if err := cluster.Sleep(s.readCtx, pause); err != nil {
				return err
			}
			s.pollSlots <- struct{}{}
			defer func() { <-s.pollSlots }()
			obj, err = s.Cluster.Get(s.readCtx, api, t.subject.Namespace(), t.subject.Name())
			return err
		})
		s.post(func() { s.polled(t, obj, err) })
	}()
}

func (s *scheduler) polled(t *task, obj *resource.Object, err error) {
	switch {
	case t.wait.readiness.Status != readiness.Ongoing:
	case err != nil:
		t.wait.stale = false
		t.wait.readiness = readiness.State{Status: readiness.Errored, Message: s.apiError("Getting", t.subject, err).Error()}
	case obj == nil:
		t.outcome.Gone = true
		t.wait.stale = true
	default:
		s.observe(t, observation{object: obj})
		if t.wait.source == fromPolling {
			s.poll(t)
		}
	}
}
