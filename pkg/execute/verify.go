package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// While a run waits for one resource, the others can be deleted, be edited or fail. So after a wait
// it reads the input's objects again, before it prunes and before it reports success.

// verifyTimeout keeps a kind that cannot be read from holding up the run for long.
const verifyTimeout = 10 * time.Second

// verification is what is known about that reading.
type verification struct {
	// waitEnded is when the last wait ended, and upsertWaitEnded the last one that was not for a deletion.
	waitEnded, upsertWaitEnded time.Time
	// readAt is when the last complete reading began.
	readAt  time.Time
	running bool
}

func (v *verification) noteWait(t *task) {
	if t.change.Op == plan.Delete {
		v.waitEnded = time.Now()
	} else {
		v.noteUpsertWait()
	}
}

func (v *verification) noteUpsertWait() {
	v.waitEnded = time.Now()
	v.upsertWaitEnded = v.waitEnded
}

// awaitsVerification reports whether a task is a prune that has to follow a reading.
func (s *scheduler) awaitsVerification(t *task) bool {
	isPrune := t.change.Op == plan.Delete && t.change.Removes() && s.Plan.PrunesLast() && t.makesWayFor == nil
	return isPrune && s.verification.readAt.Before(s.verification.upsertWaitEnded)
}

// verifiedSince reports whether the input has been read since then. If not, it starts to.
func (s *scheduler) verifiedSince(since time.Time) bool {
	if !s.verification.running && s.verification.readAt.Before(since) {
		s.verify()
	}
	return !s.verification.readAt.Before(since)
}

func (s *scheduler) verify() {
	startedAt := time.Now()
	groups := s.groupByList(s.settledTasks())
	if len(groups) == 0 {
		s.verification.readAt = startedAt
		return
	}
	s.verification.running = true
	readAll := func() error {
		ctx, cancel := context.WithTimeout(s.readCtx, verifyTimeout)
		defer cancel()
		return parallel.Each(groups, s.Options.WaitConcurrency, func(_ int, group *rereadGroup) error { return s.reread(ctx, group) })
	}
	s.inBackground(readAll, func(panicked error) {
		if panicked != nil {
			s.abort(failure{err: panicked})
			return
		}
		for _, group := range groups {
			s.judgeReread(group)
		}
		s.verification.running = false
		s.verification.readAt = startedAt
	})
}

// settledTasks returns the finished tasks whose objects are meant to stay, and one for each unchanged resource of that sort.
func (s *scheduler) settledTasks() []*task {
	tasks := slices.DeleteFunc(slices.Clone(s.tasks), func(t *task) bool { return t.state != finished || t.change.Wait != plan.WaitReconcile })
	for _, change := range s.Plan.Unchanged {
		if change.Live != nil && !change.Input.HasAnnotation(resource.AnnotationDisableWait) {
			unchanged := &task{change: change, subject: change.Input, outcome: Outcome{Object: change.Live}, wait: wait{written: change.Live}}
			tasks = append(tasks, unchanged)
		}
	}
	return slices.DeleteFunc(tasks, func(t *task) bool { return !meantToStay(t) || t.outcome.Gone })
}

func meantToStay(t *task) bool {
	input := t.change.Input
	return input != nil && plan.Managed(input) && t.wait.written != nil && t.change.Hook == nil && !input.HasAnnotation("helm.sh/hook")
}

// rereadGroup is the objects that one list finds.
type rereadGroup struct {
	query   cluster.Query
	objects []*rereadObject
}

type rereadObject struct {
	task *task
	// known is the latest version that the run has seen, and current what the reading found: nil if it is gone.
	known, current *resource.Object
	err            error
}

func (s *scheduler) groupByList(tasks []*task) []*rereadGroup {
	var groups []*rereadGroup
	byKey := map[watchKey]*rereadGroup{}
	for _, t := range tasks {
		query, key := s.queryFor(t)
		if byKey[key] == nil {
			query.Once = true
			byKey[key] = &rereadGroup{query: query}
			groups = append(groups, byKey[key])
		}
		byKey[key].objects = append(byKey[key].objects, &rereadObject{task: t, known: t.outcome.Object})
	}
	return groups
}

// reread lists only metadata, unless that shows a change. It gets what a list lacks, which may have
// lost the app's label, or be of a kind that the user may not list.
func (e *Executor) reread(ctx context.Context, group *rereadGroup) error {
	query := group.query
	query.MetadataOnly = true
	listed := e.listByName(ctx, query)
	var changed []*rereadObject
	for _, obj := range group.objects {
		if found := listed[nameOf(obj.known)]; found != nil && found.ResourceVersion() == obj.known.ResourceVersion() {
			obj.current = obj.known
		} else {
			changed = append(changed, obj)
		}
	}
	var whole map[string]*resource.Object
	if len(changed) > 0 && len(listed) > 0 {
		whole = e.listByName(ctx, group.query)
	}
	return parallel.Each(changed, e.Options.WaitConcurrency, func(_ int, obj *rereadObject) error {
		obj.current = whole[nameOf(obj.known)]
		if obj.current == nil {
			obj.current, obj.err = e.Cluster.Get(ctx, query.API, obj.known.Namespace(), obj.known.Name())
		}
		return nil
	})
}

func nameOf(obj *resource.Object) string { return obj.Namespace() + "/" + obj.Name() }

// listByName returns nothing if the list fails.
func (e *Executor) listByName(ctx context.Context, query cluster.Query) map[string]*resource.Object {
	list, _ := e.Cluster.List(ctx, query)
	byName := make(map[string]*resource.Object, len(list.Items))
	for _, obj := range list.Items {
		byName[nameOf(obj)] = obj
	}
	return byName
}

func (s *scheduler) judgeReread(group *rereadGroup) {
	var unread error
	for _, obj := range group.objects {
		switch {
		case obj.err != nil:
			unread = s.apiError("Getting", obj.task.subject, obj.err)
		case obj.current != obj.known:
			s.checkStillLive(obj.task, obj.current)
		}
	}
	if unread != nil {
		s.Emit(Event{Kind: Notice, Text: "Could not check that all of the input is still live: " + unread.Error()})
	}
}

// observeFinished takes in news of a task that has finished while others are awaited.
func (s *scheduler) observeFinished(t *task) {
	if t.change.Wait != plan.WaitReconcile || !meantToStay(t) {
		return
	}
	before := t.outcome
	t.updateObject()
	switch {
	case t.outcome.Gone && !before.Gone:
		s.checkStillLive(t, nil)
	case t.outcome.Object.ResourceVersion() != before.Object.ResourceVersion():
		s.checkStillLive(t, t.outcome.Object)
	}
}

// checkStillLive stops the run if an object that was ready is gone (current is nil), is no longer the input, or has failed.
func (s *scheduler) checkStillLive(t *task, current *resource.Object) {
	problem := s.whyNotLive(t, current)
	if problem == "" {
		return
	}
	if t.state == finished {
		s.setState(t, failed)
	}
	s.abort(failure{err: fmt.Errorf("%s: %s", t.change.Object(), problem)})
}

func (s *scheduler) whyNotLive(t *task, current *resource.Object) string {
	last := t.outcome.Object
	if current == nil || current.UID() != last.UID() || current.Terminating() {
		if readiness.RemovedWhenDone(last) || t.wait.written.Terminating() {
			return ""
		}
		return "The input is no longer live: it was deleted during the wait"
	}
	if edit := s.overwritten(t, current); edit != "" {
		return edit
	}
	if state := s.Judge.State(current, readiness.Context{}); state.Status == readiness.Failed {
		return "It was ready, and has failed since: " + s.scrub(state.Message)
	}
	return ""
}
