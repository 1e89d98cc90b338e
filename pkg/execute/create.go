package execute

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// fresh returns the object that a create sends.
func (w *writer) fresh() *resource.Object {
	target := w.Differ.Clean(w.subject)
	if w.replacement != nil {
		target = w.replacement.Target
	}
	// A replacement has these of the old object, as does a manifest that was exported from a cluster.
	for _, key := range []string{"resourceVersion", "uid", "generation"} {
		target = target.Without("metadata", key)
	}
	if w.createdFor != "" {
		target = target.WithAnnotation(resource.AnnotationCreatedFor, w.createdFor)
	}
	return w.Differ.Stamp(target, w.subject)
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
	var marks []drift.Mark
	if w.replacement != nil {
		marks = w.replacement.Marks
	}
	w.stored(ctx, sent, reply, marks)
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
	case w.change.Strategy == "" && !w.App.Belongs(current) && !isDefaultAccount(current):
		return w.failed("Creating", exists)
	}
	result, err := w.Differ.Compare(w.subject, w.Plan.Known(current))
	if err != nil {
		return err
	}
	upToDate := !result.Changed && !current.Transient()
	if upToDate || w.change.Strategy == plan.FallbackOnUpdateOrNoop && result.Target.HasAnnotation(resource.AnnotationNoop) {
		w.outcome.Object = current
		return nil
	}
	if err := w.Plan.MayTake(current); err != nil {
		return err
	}
	return w.update(ctx, result, current)
}

func isDefaultAccount(obj *resource.Object) bool {
	return obj.GroupKind() == resource.ServiceAccount && obj.Name() == "default"
}
