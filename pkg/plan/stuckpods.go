package plan

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// NoteStuckPod says that a Pod will be deleted, because it blocks the rollout of its StatefulSet.
const NoteStuckPod NoteKind = "stuck-pod"

// MayBeStuck returns the changes whose rollout an unready Pod may block. Each is to be passed to PlanStuckPods.
func (p *Plan) MayBeStuck() []*RawChange {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c *RawChange) bool {
		return c.Wait != WaitReconcile || c.Live == nil || !Managed(c.Input) || c.Op == Create || !readiness.MayBeStuck(c.Live)
	})
}

// PlanStuckPods picks, from the Pods in a StatefulSet's namespace, those that the run will delete.
func (p *Plan) PlanStuckPods(change *RawChange, pods []*resource.Object) {
	template := resource.NewPath("spec", "template")
	stuck := readiness.StuckPods(change.Live, pods)
	if change.Writes() && slices.ContainsFunc(change.Fields(), func(field diff.FieldChange) bool { return template.Overlaps(field.Path) }) {
		stuck = readiness.UnreadyPods(change.Live, change.Target, pods)
	}
	for _, pod := range stuck {
		change.StuckPods = append(change.StuckPods, pod.Name())
		p.note(NoteStuckPod, pod, "Will delete %s if it stays unready on its old revision, as it then blocks the rollout of %s", pod, change.Input)
	}
}
