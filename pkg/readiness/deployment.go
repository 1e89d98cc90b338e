package readiness

import (
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

func deploymentState(obj *resource.Object, c Context) State {
	if !observed(obj) {
		return awaitGeneration(obj)
	}
	for _, cond := range conditions(obj) {
		switch {
		case cond.name == "Progressing" && cond.status == conditionFalse:
			return failed("Deployment is not progressing: %s", cond.cause())
		case cond.name == "ReplicaFailure" && cond.status == conditionTrue:
			return ongoing("Deployment has encountered replica failure: %s", cond.cause())
		}
	}
	wanted := wantedReplicas(obj)
	updated := statusInt(obj, "updatedReplicas")
	old := statusInt(obj, "replicas") - updated
	unavailable := statusInt(obj, "unavailableReplicas")
	ready := statusInt(obj, "readyReplicas")
	available := statusInt(obj, "availableReplicas")
	atPlanTime := c.Started.IsZero() && len(c.Children) == 0
	switch {
	case resource.Bool(obj.Tree(), "spec", "paused") && wanted > 0 && (updated == 0 || old > 0):
		// A paused Deployment is still scaled, but nothing replaces its old Pods.
		return State{Message: "Rollout is paused", Paused: true}
	case NeedsChildren(obj) && !atPlanTime:
		return minimumReplicasState(obj, c.Children)
	case unavailable > 0:
		return ongoing("Waiting for %d unavailable replicas", unavailable)
	case ready < wanted:
		return ongoing("Waiting for %d/%d replicas to be ready", wanted-ready, wanted)
	case updated < wanted:
		return ongoing("Waiting for %d replicas to be updated", wanted-updated)
	case old > 0:
		return ongoing("Waiting for %d old replicas to be deleted", old)
	case available < wanted:
		return ongoing("Waiting for %d replicas to be available", wanted-available)
	}
	return State{}
}

func minimumReplicasState(obj *resource.Object, children []*resource.Object) State {
	text, _ := obj.Annotation(resource.AnnotationMinimumReplicasAvailable)
	digits, percent := strings.CutSuffix(text, "%")
	minimum, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return failed("Annotation %s must be a count or a percentage, as in 2 or 50%%", resource.AnnotationMinimumReplicasAvailable)
	}
	wanted := wantedReplicas(obj)
	if wanted == 0 {
		return State{}
	}
	if percent {
		minimum = minimum * wanted / 100
	}
	minimum = min(max(minimum, 1), wanted)

	i := slices.IndexFunc(children, func(child *resource.Object) bool { return isCurrentReplicaSet(child, obj) })
	if i < 0 {
		return ongoing("Waiting for the ReplicaSet of the current revision")
	}
	if !observed(children[i]) {
		return awaitGeneration(children[i])
	}
	if available := statusInt(children[i], "availableReplicas"); available < minimum {
		return ongoing("Waiting for at least %d available replicas (currently %d available)", minimum-available, available)
	}
	return State{}
}

func isCurrentReplicaSet(child, deployment *resource.Object) bool {
	current, _ := deployment.Annotation(resource.AnnotationRevision)
	revision, found := child.Annotation(resource.AnnotationRevision)
	// A replaced Deployment counts its revisions from 1 again, while the old ReplicaSets may linger.
	foreign := slices.ContainsFunc(child.Owners(), func(owner resource.Owner) bool {
		return owner.Kind == deployment.Kind() && owner.UID != deployment.UID()
	})
	return child.GroupKind() == resource.ReplicaSet && found && revision == current && !foreign
}
