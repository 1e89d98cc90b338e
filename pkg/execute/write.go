package execute

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/handover"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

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
	// replacement is what a create sends in place of the input, once the change has turned out to be a replace.
	replacement *diff.Result
}

func (w *writer) apply(ctx context.Context) error {
	w.api, w.served = w.App.API(w.subject)
	err := w.perform(ctx)
	w.outcome.Applied = err == nil
	return err
}

func (w *writer) perform(ctx context.Context) error {
	switch {
	case w.change.Op == plan.Exists:
		return w.exists(ctx)
	case w.change.Op == plan.Delete:
		return w.remove(ctx)
	case w.change.Hook != nil && w.change.Hook.Replace:
		return w.recreateHook(ctx)
	case w.change.Replaces:
		w.replacement = &w.change.Result
		return w.replace(ctx, w.change.Live)
	case w.change.Op == plan.Update:
		return w.update(ctx, w.change.Result, w.change.Live)
	case w.change.Live != nil && w.mode == cluster.Store:
		if err := w.awaitGone(ctx, w.change.Live); err != nil {
			return err
		}
	}
	return w.create(ctx)
}

func (w *writer) get(ctx context.Context) (*resource.Object, error) {
	obj, err := w.Cluster.Get(ctx, w.api, w.subject.Namespace(), w.subject.Name())
	if err != nil {
		return nil, w.failed("Getting", err)
	}
	return obj, nil
}

func (w *writer) exists(ctx context.Context) error {
	obj, err := w.get(ctx)
	w.outcome.Object = obj
	if err == nil && obj == nil {
		return retryable{errors.New("External resource doesn't exists")}
	}
	return err
}

// stored records the reply to a write. The marks are those of the comparison that the write came from.
func (w *writer) stored(ctx context.Context, sent, reply *resource.Object, marks []drift.Mark) {
	if w.mode != cluster.Store {
		return
	}
	w.outcome.Object = w.writeKappFingerprint(ctx, reply)
	w.outcome.Gone = false
	w.outcome.Fingerprint = w.Differ.Fingerprint(sent, reply, marks)
}

// writeKappFingerprint is the one exception to one write for each resource; package handover says why.
// Without an inventory, davit needs that fingerprint itself where the server has dropped a field.
func (w *writer) writeKappFingerprint(ctx context.Context, stored *resource.Object) *resource.Object {
	strategy, _ := w.Plan.UpdateStrategyOf(stored) // a bad one fails the first update
	needed := handover.UpdateHarms(stored, strategy == plan.AlwaysReplace) || w.WithoutInventory && w.Differ.NeedsFingerprint(w.subject, stored)
	if !needed {
		return stored
	}
	patch := w.Differ.Kapp().Patch(stored)
	if patch == nil {
		return stored
	}
	patched, err := w.Cluster.PatchMetadata(ctx, w.api, stored.Without("metadata", "resourceVersion"), patch, cluster.Store)
	if err != nil {
		return stored // the annotation only spares a later update
	}
	return patched
}

// underLatestSchema sends a write. For a moment after a CRD has changed, the server still goes by
// the old schema and would drop the new fields without failing. So where this run redefines the
// kind, the write is strict until the server accepts it, or has had time to catch up.
func (w *writer) underLatestSchema(ctx context.Context, write func(cluster.WriteMode) (*resource.Object, error)) (*resource.Object, error) {
	const strictAttempts = 7 // about three seconds
	if w.mode == cluster.Store && w.served && w.coming.redefined[w.subject.GroupKind()] {
		backoff := cluster.Backoff{First: firstPause, Max: 2 * time.Second}
		for range strictAttempts {
			reply, err := write(cluster.StrictStore)
			if !apierrors.IsBadRequest(err) && !apierrors.IsInvalid(err) {
				return reply, err
			}
			if err := backoff.Wait(ctx); err != nil {
				return nil, err
			}
		}
	}
	return write(w.mode)
}
