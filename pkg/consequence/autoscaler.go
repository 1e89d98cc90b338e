package consequence

import (
	"github.com/davit-deploy/davit/pkg/resource"
)

var autoscaler = resource.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}

// addScaleDowns counts the Pods that an autoscaler stops because its new maximum is below their number.
func addScaleDowns(p Plan, all []Effects) {
	var counts map[scaleTarget]int64
	for at, change := range p.Changes {
		if change.Ref.Key().GroupKind != autoscaler || !change.Action.writes() {
			continue
		}
		most := resource.Int(change.After.Tree(), "spec", "maxReplicas")
		if most < 1 || most == resource.Int(treeOf(change.Before), "spec", "maxReplicas") {
			continue
		}
		if counts == nil {
			counts = stayingPods(p, all)
		}
		target := resource.Map(change.After.Tree(), "spec", "scaleTargetRef")
		running, inApp := counts[scaleTarget{resource.String(target, "kind"), change.Ref.Namespace, resource.String(target, "name")}]
		if !inApp {
			running = resource.Int(treeOf(change.Live), "status", "currentReplicas")
		}
		if running > most {
			all[at].Pods = &Pods{Stopped: running - most}
		}
	}
}

type scaleTarget struct{ kind, namespace, name string }

// stayingPods returns how many Pods each of the app's workloads has that its own change does not stop.
func stayingPods(p Plan, all []Effects) map[scaleTarget]int64 {
	counts := map[scaleTarget]int64{}
	add := func(live *resource.Object, stopped int64) {
		counts[scaleTarget{live.GroupKind().Kind, live.Namespace(), live.Name()}] = podCount(live) - stopped
	}
	for at, change := range p.Changes {
		switch {
		case change.Live == nil:
		case all[at].Pods == nil:
			add(change.Live, 0)
		default:
			add(change.Live, all[at].Pods.Stopped)
		}
	}
	for _, kind := range longRunning {
		for _, live := range p.Unchanged(kind) {
			add(live, 0)
		}
	}
	return counts
}
