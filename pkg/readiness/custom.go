package readiness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// customState follows the conventions of kstatus, by which an object without any status is ready.
func customState(obj *resource.Object) State {
	if statusIsStale(obj) {
		return awaitGeneration(obj)
	}
	reconciling := findCondition(obj, "Reconciling")
	stalled := findCondition(obj, "Stalled")
	ready := findCondition(obj, "Ready")
	switch {
	case reconciling.status == conditionTrue:
		return ongoing("%s", reconciling.summary())
	case stalled.status == conditionTrue && stalled.stale:
		return awaitConditions(obj)
	case stalled.status == conditionTrue:
		return failed("%s", stalled.summary())
	case ready.stale:
		return awaitConditions(obj)
	case ready.status != "" && ready.status != conditionTrue:
		return ongoing("%s", ready.summary())
	}
	return State{}
}

// RemovedWhenDone reports whether an object stands for one piece of work, after which it may be
// cleaned up: a Job, a Pod, or a custom resource that has completed or has a time to live.
func RemovedWhenDone(obj *resource.Object) bool {
	if kind := obj.GroupKind(); !kind.Custom() {
		return kind == resource.Job || kind == resource.Pod
	}
	completed := slices.ContainsFunc([]string{"Complete", "Completed", "Succeeded"}, func(name string) bool {
		return findCondition(obj, name).status == conditionTrue || resource.String(obj.Tree(), "status", "phase") == name
	})
	return completed || slices.ContainsFunc(resource.SortedKeys(resource.Map(obj.Tree(), "spec")), func(key string) bool {
		return strings.HasPrefix(key, "ttlSeconds") || key == "ttlStrategy"
	})
}

// NotReady describes a Ready=False condition, unless it reports on an earlier generation or on a
// Pod that has completed.
func NotReady(obj *resource.Object) (message string, found bool) {
	ready := findCondition(obj, "Ready")
	completed := obj.GroupKind() == resource.Pod && phase(obj) == phaseSucceeded
	if ready.status != conditionFalse || ready.stale || statusIsStale(obj) || completed {
		return "", false
	}
	return ready.summary(), true
}

func reconciledByKappController(obj *resource.Object) bool {
	switch obj.APIVersion() {
	case "kappctrl.k14s.io/v1alpha1":
		return obj.Kind() == "App"
	case "packaging.carvel.dev/v1alpha1":
		return obj.Kind() == "PackageInstall" || obj.Kind() == "PackageRepository"
	}
	return false
}

func kappControllerState(obj *resource.Object) State {
	if !observed(obj) {
		return awaitGeneration(obj)
	}
	for _, cond := range conditions(obj) {
		if cond.status != conditionTrue {
			continue
		}
		cond.message = cmp.Or(resource.String(obj.Tree(), "status", "usefulErrorMessage"), cond.message)
		switch cond.name {
		case "Reconciling":
			return ongoing("Reconciling")
		case "ReconcileFailed":
			return failed("Reconcile failed: %s", cond.cause())
		case "DeleteFailed":
			return failed("Delete failed: %s", cond.cause())
		}
	}
	if obj.Terminating() {
		return terminating(obj)
	}
	return State{}
}
