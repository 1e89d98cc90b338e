package readiness

import (
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// A StatefulSet's controller replaces no Pod while one is unready, not even that Pod itself. So a
// rollout that has failed stays stuck after the template is corrected, until someone deletes the Pod.

const revisionLabel = "controller-revision-hash"

func updateRevision(set *resource.Object) resource.Label {
	return resource.Label{Key: revisionLabel, Value: resource.String(set.Tree(), "status", "updateRevision")}
}

func partition(set *resource.Object) int64 {
	return resource.Int(set.Tree(), "spec", "updateStrategy", "rollingUpdate", "partition")
}

// MayBeStuck reports whether a live object is a StatefulSet with a Pod that is not ready.
func MayBeStuck(obj *resource.Object) bool {
	return obj.GroupKind() == resource.StatefulSet && statusInt(obj, "readyReplicas") < statusInt(obj, "replicas")
}

// UnreadyPods returns the unready Pods of a live StatefulSet that a rolling update to the wanted
// version of it would cover.
func UnreadyPods(set, wanted *resource.Object, pods []*resource.Object) []*resource.Object {
	if set.GroupKind() != resource.StatefulSet || !rollsOut(wanted) {
		return nil
	}
	first := resource.Int(wanted.Tree(), "spec", "ordinals", "start") + partition(wanted)
	return slices.DeleteFunc(podsOf(set, pods), func(pod *resource.Object) bool {
		ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name(), set.Name()+"-"), 10, 64)
		return err != nil || ordinal < first || Holds(pod, "Ready")
	})
}

// StuckPods returns the unready Pods of earlier revisions, which hold up a StatefulSet's rollout.
func StuckPods(set *resource.Object, pods []*resource.Object) []*resource.Object {
	if !observed(set) {
		return nil
	}
	return slices.DeleteFunc(UnreadyPods(set, set, pods), func(pod *resource.Object) bool { return pod.HasLabel(updateRevision(set)) })
}

// Starting reports whether an unready Pod shows no fault, and so may become ready by itself.
func Starting(pod *resource.Object) bool {
	return !slices.ContainsFunc(Problems(pod), func(problem Problem) bool {
		return problem.ExitCode != nil || !slices.Contains([]string{"NotReady", "ContainerCreating", "PodInitializing"}, problem.Reason)
	})
}
