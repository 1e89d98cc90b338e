package execute

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

func (w *writer) remove(ctx context.Context) error {
	takenOver, err := w.removeLatest(ctx, w.change.Live, func(ctx context.Context, live *resource.Object) error {
		// Someone may have asked for the object to be kept while the plan awaited its approval.
		if w.change.Strategy == plan.Orphan || guard.Kept(live) {
			return w.orphan(ctx, live)
		}
		return w.delete(ctx, live)
	})
	if takenOver {
		w.notice = fmt.Sprintf("Leaving %s alone: it was taken over or created anew since the plan was made", w.subject)
	}
	return err
}

// removeLatest calls send, whose request holds for one resourceVersion only. On a conflict it reads
// the object again and retries, unless that is no longer the one in the plan.
func (w *writer) removeLatest(ctx context.Context, planned *resource.Object, send func(context.Context, *resource.Object) error) (takenOver bool, err error) {
	live := planned
	for attempt := 1; ; attempt++ {
		err = send(ctx, live)
		if !apierrors.IsConflict(err) || attempt == 2*conflictAttempts {
			return false, err
		}
		live, err = w.get(ctx)
		if err != nil {
			return false, err
		}
		if live == nil || live.UID() != planned.UID() || w.App.Belongs(planned) && !w.App.Belongs(live) {
			w.outcome.Gone = true
			w.outcome.Successor = live
			return live != nil && !live.HasLabel(resource.Label{Key: resource.LabelOrphaned}), nil
		}
	}
}

// delete deletes an object if the guard still lets it, and first frees what has to outlive it.
func (w *writer) delete(ctx context.Context, live *resource.Object) error {
	w.outcome.Object = live
	if !w.api.Supports("delete") {
		w.outcome.Gone = true
		w.notice = fmt.Sprintf("Leaving %s alone: its kind cannot be deleted", w.subject)
		return nil
	}
	if live.Terminating() {
		return nil
	}
	verdict, err := w.verdict(ctx, live)
	switch {
	case err != nil:
		return err
	case verdict.Stay != nil:
		w.notice = fmt.Sprintf("Keeping %s, because %s", w.subject, verdict.Stay)
		return w.orphan(ctx, live)
	case verdict.Refusal != nil:
		return verdict.Refusal
	}
	if err := w.release(ctx, verdict.Releases); err != nil {
		return err
	}
	if live.GroupKind() == resource.Namespace {
		w.App.NamespaceGoing(live)
	}
	send := w.Cluster.Delete
	if w.change.Op != plan.Delete && live.GroupKind() == resource.StatefulSet {
		send = w.Cluster.DeleteOrphaning
	}
	lingering, err := send(ctx, w.api, live, w.mode)
	if err != nil {
		return w.failed("Deleting", err)
	}
	w.outcome.Gone = lingering == nil
	if lingering != nil {
		w.outcome.Object = lingering
	}
	return nil
}

// verdict returns the guard's last word on a deletion.
func (w *writer) verdict(ctx context.Context, live *resource.Object) (guard.Verdict, error) {
	planned := w.change.Verdict
	// A server check removes nothing, so it cannot tell what the earlier deletions will leave.
	if planned == nil || w.mode != cluster.Store && len(planned.After) > 0 {
		return guard.Verdict{}, nil
	}
	if w.mode != cluster.Store || !planned.Rechecks() {
		return *planned, nil
	}
	if err := w.checkObstacles(ctx, planned.After); err != nil {
		return guard.Verdict{}, err
	}
	current, err := w.App.Recheck(ctx, w.change.Live, live)
	if err != nil {
		return guard.Verdict{}, err
	}
	return planned.Revised(*current), nil
}

// checkObstacles asks for a retry while a deletion that has to come first is under way. The order
// of the changes sees to that only in a run that waits.
func (w *writer) checkObstacles(ctx context.Context, obstacles []resource.Key) error {
	if len(obstacles) == 0 {
		return nil
	}
	for _, change := range w.Plan.Changes {
		if change.Op != plan.Delete || !slices.Contains(obstacles, change.Live.Key()) {
			continue
		}
		current, err := w.getOther(ctx, change.Live.Ref())
		if err != nil {
			return err
		}
		if current != nil && current.Terminating() {
			return retryable{fmt.Errorf("Waiting for %s to go", current)}
		}
	}
	return nil
}

func (w *writer) apiOf(ref resource.Ref) cluster.API {
	api, _ := w.App.API(resource.New(resource.Tree{"apiVersion": ref.APIVersion, "kind": ref.Kind}, resource.Origin{}))
	return api
}

// getOther reads an object that is not the change's own.
func (w *writer) getOther(ctx context.Context, ref resource.Ref) (*resource.Object, error) {
	obj, err := w.Cluster.Get(ctx, w.apiOf(ref), ref.Namespace, ref.Name)
	if err != nil {
		return nil, fmt.Errorf("Getting resource %s: %w", ref, w.Differ.Masker.ScrubError(cluster.Describe(err)))
	}
	return obj, nil
}

// controllerReaction is how long a controller is given to put back an ownerReference.
const controllerReaction = time.Second

// release takes kept objects from their owners. It fails if a controller undoes that, as the
// garbage collector would then delete them after all.
func (w *writer) release(ctx context.Context, releases []guard.Release) error {
	for _, release := range releases {
		if err := w.removeOwners(ctx, release); err != nil {
			return err
		}
	}
	if len(releases) == 0 || w.mode != cluster.Store {
		return nil
	}
	if err := cluster.Sleep(ctx, controllerReaction); err != nil {
		return err
	}
	for _, release := range releases {
		current, err := w.getOther(ctx, release.Resource)
		if err != nil {
			return err
		}
		if current != nil && len(otherOwners(current, release)) < len(current.Owners()) {
			return &guard.Refusal{Resource: w.subject.Ref(), Action: guard.Delete, Dangers: []error{&guard.KeptError{Kept: release.Resource}}}
		}
	}
	return nil
}

func (w *writer) removeOwners(ctx context.Context, release guard.Release) error {
	for attempt := 1; ; attempt++ {
		current, err := w.getOther(ctx, release.Resource)
		if current == nil {
			return err
		}
		_, err = w.Cluster.PatchMetadata(ctx, w.apiOf(release.Resource), current, resource.Tree{"ownerReferences": otherOwners(current, release)}, w.mode)
		if err == nil || apierrors.IsNotFound(err) {
			return nil
		}
		if !apierrors.IsConflict(err) || attempt == conflictAttempts {
			return w.apiError("Patching", current, err)
		}
	}
}

func otherOwners(obj *resource.Object, release guard.Release) []any {
	others := []any{}
	for _, ref := range resource.Maps(obj.Tree(), "metadata", "ownerReferences") {
		if !slices.Contains(release.Owners, resource.String(ref, "uid")) {
			others = append(others, ref)
		}
	}
	return others
}

// orphan takes the object out of the app, and leaves it on the cluster.
func (w *writer) orphan(ctx context.Context, live *resource.Object) error {
	labels := resource.Tree{resource.LabelOrphaned: ""}
	for _, key := range w.App.LabelKeys() {
		labels[key] = nil
	}
	_, err := w.Cluster.PatchMetadata(ctx, w.api, live, resource.Tree{"labels": labels}, w.mode)
	if err != nil && !apierrors.IsNotFound(err) {
		return w.failed("Patching", err)
	}
	w.outcome.Gone = true
	return nil
}
