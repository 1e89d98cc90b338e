package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// recreateHook deletes what has the hook's name now, and creates the hook. The plan cannot know what
// that is: hooks remove themselves, and one may run in both phases.
func (w *writer) recreateHook(ctx context.Context) error {
	if w.change.Replaces && !hooks.RunsToCompletion(w.subject) {
		w.replacement = &w.change.Result
	}
	current, err := w.get(ctx)
	if err != nil {
		return err
	}
	planned := w.change.Live
	switch {
	case current == nil:
		return w.create(ctx)
	case planned != nil && planned.UID() == current.UID():
	case hooks.IsStorage(current) && !current.Terminating(), !w.App.Belongs(current) && !hooks.Is(current):
		return errors.New("Its name was taken since the plan was made")
	case w.Plan.Protects(current):
		w.outcome.Object = current
		w.notice = keepingBoundHook(current)
		return nil
	}
	if err := w.Plan.MayTake(current); err != nil {
		return err
	}
	return w.replace(ctx, current)
}

func keepingBoundHook(hook *resource.Object) string {
	return fmt.Sprintf("Keeping %s against its hook delete policy, because it is bound. To let it go, annotate it with %s",
		hook, resource.AnnotationAllowDataLoss)
}

// untilHookEnds keeps waiting for a hook that is ready or suspended, but has not run to its end.
func untilHookEnds(t *task, state readiness.State) readiness.State {
	if t.change.Hook == nil || t.change.Wait != plan.WaitReconcile || state.Status != readiness.OK {
		return state
	}
	running := t.subject.GroupKind() == resource.Pod && resource.String(t.outcome.Object.Tree(), "status", "phase") != "Succeeded"
	switch {
	case !running && !state.Paused:
		return state
	case t.outcome.Gone:
		return errored("It was deleted before it was seen to complete")
	}
	return readiness.State{Status: readiness.Ongoing, Message: "Waiting for the hook to complete"}
}

// hookTasks returns the tasks of one phase's hooks.
func (s *scheduler) hookTasks(phase hooks.Phase) []*task {
	return slices.DeleteFunc(slices.Clone(s.tasks), func(t *task) bool { return t.change.Hook == nil || t.change.Hook.Phase != phase })
}

// succeed finishes a task. The last hook of a phase first deletes those that ask for it, which
// stay until then because later hooks may need them.
func (s *scheduler) succeed(t *task) {
	if t.change.Hook == nil {
		s.finish(t)
		return
	}
	phase := s.hookTasks(t.change.Hook.Phase)
	othersToCome := slices.ContainsFunc(phase, func(other *task) bool { return other != t && other.state != finished })
	spent := slices.DeleteFunc(phase, func(other *task) bool { return !other.change.Hook.DeleteOnSuccess })
	if othersToCome || len(spent) == 0 {
		s.finish(t)
		return
	}
	s.setState(t, writing)
	deletions := s.hookDeletions(spent)
	s.inBackground(func() error { return deletions.send(s.writeCtx) }, func(err error) {
		deletions.record()
		s.finish(t)
		if err != nil {
			s.abort(failure{err: err})
		}
	})
}

// deleteHooksAfterFailure applies the delete policies to a phase that ended early. It comes after
// the diagnosis, which reads the logs.
func (s *scheduler) deleteHooksAfterFailure(ctx context.Context) {
	blamed := func(t *task) bool {
		return slices.ContainsFunc(s.failures, func(f failure) bool { return slices.Contains(f.about, t) })
	}
	for _, phase := range []hooks.Phase{hooks.Pre, hooks.Post} {
		var spent []*task
		stillRunning := false
		for _, t := range s.hookTasks(phase) {
			succeeded := t.finalOutcome().Finished
			stillRunning = stillRunning || t.waiting() && !succeeded && !blamed(t)
			if succeeded && t.change.Hook.DeleteOnSuccess || blamed(t) && t.change.Hook.DeleteOnFailure {
				spent = append(spent, t)
			}
		}
		if stillRunning {
			continue
		}
		deletions := s.hookDeletions(spent)
		if err := deletions.send(ctx); err != nil {
			s.Emit(Event{Kind: Notice, Text: err.Error()})
		}
		deletions.record()
	}
}

// hookDeletion is one deletion by a hook's policy. Its writer holds all that a worker touches.
type hookDeletion struct {
	task   *task
	writer *writer
}

type hookDeletions []hookDeletion

func (s *scheduler) hookDeletions(tasks []*task) hookDeletions {
	var deletions hookDeletions
	for _, t := range tasks {
		if t.outcome.Applied && t.outcome.Object != nil && !t.outcome.Gone {
			w := &writer{Executor: s.Executor, change: t.change, subject: t.subject, outcome: t.outcome}
			deletions = append(deletions, hookDeletion{task: t, writer: w})
		}
	}
	return deletions
}

func (d hookDeletions) send(ctx context.Context) error {
	return parallel.Each(d, cluster.MaxInFlight, func(_ int, deletion hookDeletion) error {
		if err := deletion.writer.deleteHook(ctx); err != nil {
			return fmt.Errorf("Applying the delete policy of hook %s: %w", deletion.writer.subject, err)
		}
		return nil
	})
}

func (d hookDeletions) record() {
	for _, deletion := range d {
		deletion.task.outcome.Gone = deletion.writer.outcome.Gone
		if notice := deletion.writer.notice; notice != "" {
			deletion.writer.Emit(Event{Kind: Notice, Text: notice})
		}
	}
}

func (w *writer) deleteHook(ctx context.Context) error {
	if err := w.App.MayWrite(); err != nil {
		return err
	}
	w.api, w.served = w.App.API(w.subject)
	_, err := w.removeLatest(ctx, w.outcome.Object, func(ctx context.Context, live *resource.Object) error {
		if guard.Kept(live) {
			return nil // someone has marked it during the run
		}
		if w.Plan.Protects(live) {
			w.notice = keepingBoundHook(live)
			return nil
		}
		_, err := w.Cluster.Delete(ctx, w.api, live, cluster.Store)
		if err != nil && !apierrors.IsNotFound(err) {
			return w.failed("Deleting", err)
		}
		w.outcome.Gone = true
		return nil
	})
	return err
}

// withPreHooks adds the app's pre hooks to the parts of a webhook's server, which cannot be installed or repaired before them.
func withPreHooks(server, members []*resource.Object) []*resource.Object {
	if len(server) == 0 {
		return nil
	}
	preHooks := slices.Concat(hooks.State{}.Select(members, hooks.Install, hooks.Pre), hooks.State{}.Select(members, hooks.Upgrade, hooks.Pre))
	return append(server, preHooks...)
}
