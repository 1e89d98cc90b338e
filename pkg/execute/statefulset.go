package execute

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// handOverPods makes the Pods of a deleted StatefulSet fit its successor. A Pod that did not would
// hold its name for good, and the successor could neither adopt it nor create another.
func (w *writer) handOverPods(ctx context.Context, old, next *resource.Object) error {
	selector := func(set *resource.Object) resource.Tree { return resource.Map(set.Tree(), "spec", "selector") }
	oldClaims := claimTemplateNames(old)
	gainsClaims := slices.ContainsFunc(claimTemplateNames(next), func(name string) bool { return !slices.Contains(oldClaims, name) })
	if !gainsClaims && resource.Equal(selector(old), selector(next)) {
		return nil
	}
	pods, err := w.podsOf(ctx, old)
	labels := resource.Tree{"labels": resource.Map(next.Tree(), "spec", "template", "metadata", "labels")}
	for i := 0; err == nil && i < len(pods); i++ {
		pod := pods[i].Without("metadata", "resourceVersion")
		if gainsClaims {
			_, err = w.Cluster.Delete(ctx, cluster.Pods, pod, w.mode) // the volumes of a Pod cannot be changed
		} else {
			_, err = w.Cluster.PatchMetadata(ctx, cluster.Pods, pod, labels, w.mode)
		}
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			err = nil // it has gone
		}
	}
	// The old StatefulSet is gone, so the new one has to be created whatever happened here.
	if err != nil && ctx.Err() == nil {
		w.notice = fmt.Sprintf("The Pods of %s do not fit it any more, and have to be deleted by hand: %s", w.subject, w.scrub(err.Error()))
	}
	return context.Cause(ctx)
}

func claimTemplateNames(statefulSet *resource.Object) []string {
	var names []string
	for _, template := range resource.Maps(statefulSet.Tree(), "spec", "volumeClaimTemplates") {
		names = append(names, resource.String(template, "metadata", "name"))
	}
	return names
}

// podsOf goes by labels and names, as the garbage collector may have removed the ownerReferences already.
func (w *writer) podsOf(ctx context.Context, statefulSet *resource.Object) ([]*resource.Object, error) {
	const podName = "statefulset.kubernetes.io/pod-name"
	list, err := w.Cluster.List(ctx, cluster.Query{API: cluster.Pods, Namespace: statefulSet.Namespace(), Labels: podName, MetadataOnly: true})
	selected := resource.Map(statefulSet.Tree(), "spec", "selector", "matchLabels")
	return slices.DeleteFunc(list.Items, func(pod *resource.Object) bool {
		return pod.GenerateName() != statefulSet.Name()+"-" || !resource.Contains(pod.Labels(), selected)
	}), err
}
