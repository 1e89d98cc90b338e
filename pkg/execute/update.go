package execute

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// conflictAttempts bounds how often a write is repeated because someone else wrote first.
const conflictAttempts = 10

// update sends an approved comparison, and carries it over to the latest version on a conflict.
func (w *writer) update(ctx context.Context, approved diff.Result, planned *resource.Object) error {
	if approved.IgnoredByUpdate() {
		return fmt.Errorf("Updating resource %s: %s cannot be changed\n%s", w.subject, approved.ImmutableField(), plan.ReplaceAdvice)
	}
	target := approved.Target.With(planned.ResourceVersion(), "metadata", "resourceVersion")
	current := planned
	for attempt := 1; ; attempt++ {
		sent := w.Differ.WithExcluded(w.Differ.Stamp(target, w.subject), current)
		reply, err := w.underLatestSchema(ctx, func(mode cluster.WriteMode) (*resource.Object, error) {
			return w.Cluster.Update(ctx, w.api, sent, mode)
		})
		switch {
		case err == nil:
			w.stored(ctx, sent, reply, approved.Marks)
			return nil
		case w.change.Strategy == plan.FallbackOnReplace && rejectsTransition(err):
			return w.withReplacementOf(current, func() error { return w.replaceRejected(ctx, current, err) })
		case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
			return w.failed("Updating", err)
		case attempt == conflictAttempts:
			return fmt.Errorf("Failed to update due to resource conflict (tried multiple times): %w%s", w.failed("Updating", err), busyWriter(current))
		}
		conflict := w.apiError("Updating", w.subject, err)
		current, err = w.get(ctx)
		if err != nil {
			return err
		}
		if current == nil {
			return w.withReplacementOf(planned, func() error { return w.create(ctx) })
		}
		done, err := w.alreadyApplied(approved, sent, planned, current)
		if done || err != nil {
			return err
		}
		target, err = w.Differ.CarryOver(approved, planned, current)
		if err != nil {
			return fmt.Errorf("Failed to update due to resource conflict (approved diff no longer matches): %w: %w", conflict, err)
		}
	}
}

// busyWriter names who is likely to have written between each read and its update.
func busyWriter(current *resource.Object) string {
	if name := drift.NewestWriter(current).Name; name != "" {
		return "\nIt was last written by " + name
	}
	return ""
}

// withReplacementOf has write create what the update would have left of an object, and not the bare input.
func (w *writer) withReplacementOf(old *resource.Object, write func() error) error {
	replacement, err := w.Differ.CompareReplacement(w.subject, w.Plan.Known(old))
	if err != nil {
		return err
	}
	w.replacement = &replacement
	return write()
}

// alreadyApplied also fails if another app has taken the object since the plan.
func (w *writer) alreadyApplied(approved diff.Result, sent, planned, current *resource.Object) (bool, error) {
	if !w.App.Belongs(current) {
		if w.App.Belongs(planned) || !resource.Equal(planned.Labels(), current.Labels()) {
			return false, w.Plan.MayTake(current)
		}
		return false, nil
	}
	result, err := w.Differ.Compare(w.subject, w.Plan.Known(current))
	if err != nil || result.Changed || result.Unrecorded || current.Transient() {
		return false, err
	}
	w.outcome.Object = current
	if resource.Contains(current.Annotations(), sent.Annotations()) {
		// This was our own write, whose reply was lost.
		w.outcome.Fingerprint = w.Differ.Fingerprint(sent, current, approved.Marks)
	}
	return true, nil
}
