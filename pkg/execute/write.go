package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// conflictAttempts bounds how often a write is repeated because someone else wrote first.
const conflictAttempts = 10

// writer carries out the operation of one change.
type writer struct {
	*Executor
	change  *plan.RawChange
	subject *resource.Object
	mode    cluster.WriteMode
	// createdFor names the app whose record the new namespace is for.
	createdFor string

	api     cluster.API
	served  bool
	outcome Outcome
	notice  string
}

func (w *writer) apply(ctx context.Context) (err error) {
	w.api, w.served = w.App.API(w.subject)
	switch {
	case w.change.Op == plan.Exists:
		err = w.exists(ctx)
	case w.change.Op == plan.Delete:
		err = w.remove(ctx)
	case w.change.Strategy == plan.AlwaysReplace:
		err = w.replace(ctx, w.change.Live)
	case w.change.Op == plan.Update:
		err = w.update(ctx, w.change.Result, w.change.Live)
	case w.change.Live != nil && w.mode == cluster.Store:
		if err = w.awaitGone(ctx, w.change.Live); err == nil {
			err = w.create(ctx)
		}
	default:
		err = w.create(ctx)
	}
	w.outcome.Applied = err == nil
	return err
}

func (w *writer) get(ctx context.Context) (*resource.Object, error) {
	obj, err := w.Cluster.Get(ctx, w.api, w.subject.Namespace(), w.subject.Name())
	if err != nil {
		return nil, w.failed("Getting", err)
	}
	return obj, nil
}

func (w *writer) exists(ctx context.Context) (err error) {
	if w.outcome.Object, err = w.get(ctx); err == nil && w.outcome.Object == nil {
		return retryable{errors.New("External resource doesn't exists")}
	}
	return err
}

// fresh returns the object that a create sends.
func (w *writer) fresh() *resource.Object {
	input := w.Differ.Clean(w.subject)
	// Manifests exported from a cluster carry these, and the server takes no new object that has them.
	target := input.Without("metadata", "resourceVersion").Without("metadata", "uid")
	if w.createdFor != "" {
		target = target.WithAnnotation(resource.AnnotationCreatedFor, w.createdFor)
	}
	return w.Differ.Stamp(target, input)
}

func (w *writer) stored(ctx context.Context, sent, reply *resource.Object) {
	if w.mode != cluster.Store {
		return
	}
	w.outcome.Object, w.outcome.Gone, w.outcome.Fingerprint = w.reassureKapp(ctx, reply), false, w.Differ.Fingerprint(sent, reply)
}

// underLatestSchema sends a write. For a moment after a CRD has changed, the server still goes by
// the old schema and would drop the new fields without failing. So where this run redefines the
// kind, the write is strict until the server accepts it, or has had time to catch up.
func (w *writer) underLatestSchema(ctx context.Context, write func(cluster.WriteMode) (*resource.Object, error)) (*resource.Object, error) {
	const strictAttempts = 7 // about three seconds
	if w.mode == cluster.Store && w.served && w.coming.redefined[w.subject.GroupKind()] {
		backoff := cluster.Backoff{First: firstPause, Max: 2 * time.Second}
		for range strictAttempts {
			if reply, err := write(cluster.StrictStore); !apierrors.IsBadRequest(err) && !apierrors.IsInvalid(err) {
				return reply, err
			}
			if err := backoff.Wait(ctx); err != nil {
				return nil, err
			}
		}
	}
	return write(w.mode)
}

func (w *writer) create(ctx context.Context) error {
	sent := w.fresh()
	reply, err := w.underLatestSchema(ctx, func(mode cluster.WriteMode) (*resource.Object, error) {
		if !w.served && mode < cluster.DryRun {
			return w.Cluster.CreateOfNewKind(ctx, w.api, sent)
		}
		return w.Cluster.Create(ctx, w.api, sent, mode)
	})
	switch {
	case apierrors.IsAlreadyExists(err):
		return w.createFallback(ctx, err)
	case w.change.Live != nil && quotaHeldBy(w.change.Live, sent, err):
		return retryable{w.failed("Creating", err)} // the quota's controller has yet to see the old object go
	case err != nil:
		return w.failed("Creating", err)
	}
	w.stored(ctx, sent, reply)
	return nil
}

// createFallback updates an object that has appeared since the plan, where that is asked for or
// cannot surprise: the app's own, and the account that every new namespace is given.
func (w *writer) createFallback(ctx context.Context, exists error) error {
	current, err := w.get(ctx)
	switch {
	case err != nil:
		return err
	case current == nil:
		return retryable{w.apiError("Creating", w.subject, exists)}
	case w.change.Strategy == "" && !w.App.Belongs(current) && (current.GroupKind() != resource.ServiceAccount || current.Name() != "default"):
		return w.failed("Creating", exists)
	}
	result, err := w.Differ.Compare(w.subject, w.Plan.Known(current))
	if err != nil {
		return err
	}
	settled := !result.Changed && !current.Transient()
	if settled || w.change.Strategy == plan.FallbackOnUpdateOrNoop && result.Target.HasAnnotation(resource.AnnotationNoop) {
		w.outcome.Object = current
		return nil
	}
	if err := w.Plan.MayTake(current); err != nil {
		return err
	}
	return w.update(ctx, result, current)
}

// update sends an approved comparison, and carries it over to the latest version on a conflict.
func (w *writer) update(ctx context.Context, approved diff.Result, planned *resource.Object) error {
	target, current := approved.Target.With(planned.ResourceVersion(), "metadata", "resourceVersion"), planned
	for attempt := 1; ; attempt++ {
		sent := w.Differ.Stamp(target, w.subject)
		reply, err := w.underLatestSchema(ctx, func(mode cluster.WriteMode) (*resource.Object, error) {
			return w.Cluster.Update(ctx, w.api, sent, mode)
		})
		switch {
		case err == nil:
			w.stored(ctx, sent, reply)
			return nil
		case w.change.Strategy == plan.FallbackOnReplace && rejectsTransition(err):
			return w.replace(ctx, current)
		case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
			return w.failed("Updating", err)
		case attempt == conflictAttempts:
			return fmt.Errorf("Failed to update due to resource conflict (tried multiple times): %w", w.failed("Updating", err))
		}
		conflict := w.apiError("Updating", w.subject, err)
		if current, err = w.get(ctx); err != nil {
			return err
		} else if current == nil {
			return w.create(ctx)
		}
		if done, err := w.alreadyApplied(sent, planned, current); done || err != nil {
			return err
		}
		if target, err = w.Differ.Reconcile(approved, planned, current); err != nil {
			return fmt.Errorf("Failed to update due to resource conflict (approved diff no longer matches): %w: %w", conflict, err)
		}
	}
}

// alreadyApplied also fails if another app has taken the object since the plan.
func (w *writer) alreadyApplied(sent, planned, current *resource.Object) (bool, error) {
	if !w.App.Belongs(current) {
		if w.App.Belongs(planned) || !resource.Equal(planned.Labels(), current.Labels()) {
			return false, w.Plan.MayTake(current)
		}
		return false, nil
	}
	result, err := w.Differ.Compare(w.subject, w.Plan.Known(current))
	if err != nil || result.Changed || current.Transient() {
		return false, err
	}
	if w.outcome.Object = current; resource.Contains(current.Annotations(), sent.Annotations()) {
		w.outcome.Fingerprint = w.Differ.Fingerprint(sent, current) // our own write, whose reply was lost
	}
	return true, nil
}
