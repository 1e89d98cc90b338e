package execute

import (
	"context"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// reassureKapp is the one exception to one write for each resource. Taking an app back, kapp sees
// the server's defaults as a change unless it finds its own fingerprint, which can only be made
// from the write's reply. Mostly that costs one idle update. But the server refuses such an update
// of a Job or a Pod, and a versioned or always replaced resource would be created anew.
// Without an inventory, davit needs that fingerprint itself where the server has dropped a field.
func (w *writer) reassureKapp(ctx context.Context, stored *resource.Object) *resource.Object {
	strategy, named := stored.Annotation(resource.AnnotationUpdateStrategy)
	recreated := stored.HasAnnotation(resource.AnnotationVersioned) || plan.Strategy(strategy) == plan.AlwaysReplace ||
		!named && w.Plan.DefaultUpdateStrategy() == plan.AlwaysReplace
	timeToLive, expires := resource.Get(stored.Tree(), "spec", "ttlSecondsAfterFinished")
	needed := recreated || runsOnce(stored) || w.WithoutInventory && w.Differ.NeedsFingerprint(w.subject, stored)
	if !needed || expires && timeToLive == int64(0) {
		return stored
	}
	fingerprint := w.Differ.KappFingerprint(stored)
	if fingerprint == "" {
		return stored
	}
	patch := resource.Tree{"annotations": resource.Tree{resource.AnnotationOriginalDiffMD5: fingerprint}}
	// The annotation only spares a later update, so a deploy does not fail for want of it.
	if patched, err := w.Cluster.PatchMetadata(ctx, w.api, stored.Without("metadata", "resourceVersion"), patch, cluster.Store); err == nil {
		return patched
	}
	return stored
}
