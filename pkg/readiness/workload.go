package readiness

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

func wantedReplicas(obj *resource.Object) int64 { return resource.Int(obj.Tree(), "spec", "replicas") }

// rollsOut reports whether the controller itself replaces old Pods. With OnDelete only a person does.
func rollsOut(obj *resource.Object) bool {
	return resource.String(obj.Tree(), "spec", "updateStrategy", "type") != "OnDelete"
}

func daemonSetState(obj *resource.Object) State {
	outdated := statusInt(obj, "desiredNumberScheduled") - statusInt(obj, "updatedNumberScheduled")
	switch unavailable := statusInt(obj, "numberUnavailable"); {
	case !observed(obj):
		return awaitGeneration(obj)
	case outdated > 0 && rollsOut(obj):
		return ongoing("Waiting for %d updated pods to be scheduled", outdated)
	case unavailable > 0:
		return ongoing("Waiting for %d unavailable pods", unavailable)
	case outdated > 0:
		return updatedOnDelete
	}
	return State{}
}

var updatedOnDelete = State{Message: "Old pods are updated only when deleted (OnDelete)"}

func statefulSetState(obj *resource.Object) State {
	wanted := wantedReplicas(obj)
	partition := partition(obj)
	outdated := wanted - partition - statusInt(obj, "updatedReplicas")
	ready := statusInt(obj, "readyReplicas")
	available := statusInt(obj, "availableReplicas")
	existing := statusInt(obj, "replicas")
	switch {
	case !observed(obj):
		return awaitGeneration(obj)
	case outdated > 0 && partition > 0:
		return ongoing("Waiting for %d replicas to be updated (updating only %d of %d total)", outdated, wanted-partition, wanted)
	case outdated > 0 && rollsOut(obj):
		return ongoing("Waiting for %d replicas to be updated", outdated)
	case ready < wanted:
		return ongoing("Waiting for %d replicas to be ready", wanted-ready)
	case existing > wanted:
		return ongoing("Waiting for %d replicas to be deleted", existing-wanted)
	case available < wanted && resource.Int(obj.Tree(), "spec", "minReadySeconds") > 0:
		return ongoing("Waiting for %d replicas to be available", wanted-available)
	case outdated > 0:
		return updatedOnDelete
	}
	return State{}
}

func replicaSetState(obj *resource.Object) State {
	if slices.ContainsFunc(obj.Owners(), func(owner resource.Owner) bool { return owner.Kind == resource.Deployment.Kind }) {
		return State{} // its Deployment speaks for it
	}
	wanted := wantedReplicas(obj)
	available := statusInt(obj, "availableReplicas")
	switch failure := findCondition(obj, "ReplicaFailure"); {
	case !observed(obj):
		return awaitGeneration(obj)
	case failure.status == conditionTrue:
		return ongoing("%s has encountered replica failure: %s", obj.Kind(), failure.cause())
	case available < wanted:
		return ongoing("Waiting for %d/%d replicas to be available", wanted-available, wanted)
	case statusInt(obj, "replicas") > wanted:
		return ongoing("Waiting for %d replicas to be deleted", statusInt(obj, "replicas")-wanted)
	}
	return State{}
}

// KeepsOldPods reports whether a workload can be ready while Pods of an earlier template still run.
func KeepsOldPods(obj *resource.Object) bool {
	switch obj.GroupKind() {
	case resource.Deployment:
		return NeedsChildren(obj) || resource.Bool(obj.Tree(), "spec", "paused")
	case resource.StatefulSet, resource.DaemonSet:
		return !rollsOut(obj) || partition(obj) > 0
	case resource.ReplicaSet, resource.ReplicationController, resource.CronJob:
		return true
	}
	return false
}

func jobState(obj *resource.Object) State {
	if findCondition(obj, "Complete").status == conditionTrue {
		return State{Message: "Completed"}
	}
	if failure := findCondition(obj, "Failed"); failure.status == conditionTrue {
		return failed("Failed with reason %s: %s", failure.reason, failure.message)
	}
	if resource.Bool(obj.Tree(), "spec", "suspend") {
		return State{Message: "Suspended", Paused: true}
	}
	return ongoing("Waiting to complete (%d active, %d failed, %d succeeded)",
		statusInt(obj, "active"), statusInt(obj, "failed"), statusInt(obj, "succeeded"))
}
