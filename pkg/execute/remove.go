package execute

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

func (w *writer) remove(ctx context.Context) error {
	taken, err := w.delete(ctx, w.change.Live, func(ctx context.Context, live *resource.Object) error {
		// Someone may have asked for the object to be kept while the plan awaited its approval.
		if strategy, _ := live.Annotation(resource.AnnotationDeleteStrategy); w.change.Strategy == plan.Orphan || plan.Strategy(strategy) == plan.Orphan {
			return w.orphan(ctx, live)
		}
		return w.deleteOutright(ctx, live)
	})
	if taken {
		w.notice = fmt.Sprintf("Leaving %s alone: it was taken over or created anew since the plan was made", w.subject)
	}
	return err
}

// delete sends a removal that holds for one version of the object only. If that has changed, it
// looks again, and reports true for an object that is no longer the one in the plan.
func (w *writer) delete(ctx context.Context, live *resource.Object, send func(context.Context, *resource.Object) error) (taken bool, err error) {
	planned := live
	for attempt := 1; ; attempt++ {
		if err = send(ctx, live); !apierrors.IsConflict(err) || attempt == 2*conflictAttempts {
			return false, err
		}
		if live, err = w.get(ctx); err != nil {
			return false, err
		}
		if live == nil || live.UID() != planned.UID() || w.App.Belongs(planned) && !w.App.Belongs(live) {
			w.outcome.Gone, w.outcome.Successor = true, live
			return live != nil && !live.HasLabel(resource.Label{Key: resource.LabelOrphaned}), nil
		}
	}
}

func (w *writer) deleteOutright(ctx context.Context, live *resource.Object) error {
	if w.outcome.Object = live; !w.api.Supports("delete") {
		w.outcome.Gone, w.notice = true, fmt.Sprintf("Leaving %s alone: its kind cannot be deleted", w.subject)
		return nil
	}
	if live.Terminating() {
		return nil
	}
	if plan.HoldsData(live) {
		if err := w.App.MayRemove(ctx, w.change, live); err != nil {
			return err
		}
	}
	lingering, err := w.Cluster.Delete(ctx, w.api, live, w.mode)
	if err != nil {
		return w.failed("Deleting", err)
	}
	if w.outcome.Gone = lingering == nil; lingering != nil {
		w.outcome.Object = lingering
	}
	return nil
}

func (w *writer) orphan(ctx context.Context, live *resource.Object) error {
	labels := resource.Tree{resource.LabelOrphaned: ""}
	for _, key := range w.App.LabelKeys() {
		labels[key] = nil
	}
	if _, err := w.Cluster.PatchMetadata(ctx, w.api, live, resource.Tree{"labels": labels}, w.mode); err != nil && !apierrors.IsNotFound(err) {
		return w.failed("Patching", err)
	}
	w.outcome.Gone = true
	return nil
}
