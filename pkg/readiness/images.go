package readiness

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

const invalidImageName = "InvalidImageName"

// pullFailures are the kubelet's reasons for a container that waits because it has no image.
var pullFailures = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed", invalidImageName,
}

// withImageFailures ends an ongoing wait if one of the workload's new Pods cannot get an image.
func withImageFailures(state State, workload *resource.Object, c Context) State {
	for _, pod := range newPods(workload, c.Children) {
		for _, status := range slices.Concat(containerStatuses(pod)) {
			reason := resource.String(status, "state", "waiting", "reason")
			if !slices.Contains(pullFailures, reason) {
				continue
			}
			container := resource.String(status, "name")
			cause := describe("Pod "+pod.Name()+", container "+container, reason, resource.String(status, "state", "waiting", "message"))
			// A status can lag behind a corrected name.
			if reason == invalidImageName && resource.String(status, "image") == declaredImage(workload, container) {
				return lackingImage(failed("Invalid image name: %s", cause))
			}
			if c.ImageTimeout <= 0 {
				continue
			}
			deadline := c.deadline("image "+pod.UID()+" "+container, c.ImageTimeout)
			if !c.Now.Before(deadline) {
				return lackingImage(timedOut(deadline, "Could not pull an image for %s (see --wait-image-timeout): %s", c.ImageTimeout, cause))
			}
			state.Recheck = earliest(state.Recheck, deadline)
		}
	}
	return state
}

func lackingImage(failure State) State {
	failure.LacksImage = true
	return failure
}

// newPods returns the Pods of a workload's current revision. Older ones are about to be replaced.
func newPods(workload *resource.Object, children []*resource.Object) []*resource.Object {
	owner := workload
	var revision resource.Label
	switch kind := workload.GroupKind(); {
	case kind == resource.Pod:
		return []*resource.Object{workload}
	case kind != resource.Job && !observed(workload):
		return nil
	case kind == resource.Deployment:
		i := slices.IndexFunc(children, func(child *resource.Object) bool { return isCurrentReplicaSet(child, workload) })
		if i < 0 {
			return nil
		}
		owner = children[i]
	case kind == resource.StatefulSet:
		revision = updateRevision(workload)
	case kind == resource.DaemonSet:
		generation, _ := workload.Annotation("deprecated.daemonset.template.generation")
		revision = resource.Label{Key: "pod-template-generation", Value: generation}
	}
	return slices.DeleteFunc(podsOf(owner, children), func(pod *resource.Object) bool { return revision.Key != "" && !pod.HasLabel(revision) })
}

// podsOf returns the Pods of one owner that are not being deleted.
func podsOf(owner *resource.Object, objects []*resource.Object) []*resource.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *resource.Object) bool {
		return obj.GroupKind() != resource.Pod || obj.Terminating() || !obj.OwnedBy(owner)
	})
}
