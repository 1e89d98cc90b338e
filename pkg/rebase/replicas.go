package rebase

import (
	"cmp"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Autoscaling says whether an autoscaler targets a workload.
type Autoscaling uint8

const (
	// AutoscalingUnknown has the count's field manager decide.
	AutoscalingUnknown Autoscaling = iota
	// NotAutoscaled says that none does.
	NotAutoscaled
	// Autoscaled says that one does, which never goes below one replica.
	Autoscaled
	// AutoscaledToZero says that one does, which can also stop the workload.
	AutoscaledToZero
)

// AutoscaledWorkloads returns the targets of the objects that are autoscalers: those with a
// spec.scaleTargetRef, such as a HorizontalPodAutoscaler or a KEDA ScaledObject.
func AutoscaledWorkloads(objects []*resource.Object) map[resource.Key]Autoscaling {
	workloads := map[resource.Key]Autoscaling{}
	for _, obj := range objects {
		target := resource.Map(obj.Tree(), "spec", "scaleTargetRef")
		if target == nil {
			continue
		}
		key := resource.Ref{
			APIVersion: cmp.Or(resource.String(target, "apiVersion"), "apps/v1"),
			Kind:       cmp.Or(resource.String(target, "kind"), "Deployment"),
			Namespace:  obj.Namespace(),
			Name:       resource.String(target, "name"),
		}.Key()
		// An operator's own resource knows more than the HorizontalPodAutoscaler that it has made.
		if workloads[key] == AutoscalingUnknown || obj.GroupKind().Custom() {
			workloads[key] = autoscalingBy(obj)
		}
	}
	return workloads
}

func autoscalingBy(autoscaler *resource.Object) Autoscaling {
	spec := resource.Map(autoscaler.Tree(), "spec")
	var toZero bool
	if autoscaler.GroupKind().Custom() {
		paused := autoscaler.HasAnnotation("autoscaling.keda.sh/paused-replicas")
		toZero = paused || spec["idleReplicaCount"] == int64(0) || resource.Int(spec, "minReplicaCount")+resource.Int(spec, "minReplicas") == 0
	} else {
		// An operator that drives a HorizontalPodAutoscaler takes the step to zero itself.
		_, byKEDA := autoscaler.Label("scaledobject.keda.sh/name")
		toZero = byKEDA || len(autoscaler.Owners()) > 0 || spec["minReplicas"] == int64(0) || madeByController(autoscaler)
	}
	if toZero {
		return AutoscaledToZero
	}
	return Autoscaled
}

func madeByController(obj *resource.Object) bool {
	writer := drift.LastWriter(obj, resource.NewPath("spec", "scaleTargetRef"))
	return writer != (drift.Manager{}) && !writer.IsPerson() && !writer.IsDeployTool()
}

func (m *merger) isReplicaCount(f drift.Field) bool {
	if _, isNumber := f.Live.(int64); !isNumber || f.Path[0].Key != "spec" {
		return false
	}
	// A custom kind can have its count anywhere, and maps the scale subresource to it.
	return f.IsAt("spec", "replicas") || m.Input.GroupKind().Custom() && m.History.ManagerOf(f).Subresource == "scale"
}

func (m *merger) autoscaledReplicas(f drift.Field) verdict {
	if !m.isReplicaCount(f) {
		return undecided
	}
	// Without the last input, only zero can be meant to overrule the autoscaler, which it turns off.
	newCount := f.Want == int64(0)
	if m.History.KnowsLastInput() {
		newCount = f.Want != nil && f.Want != f.Last
	}
	stopped := f.Live == int64(0)
	// Such a count stays in any case, so the autoscalers need not be read.
	if newCount || m.isAddition(f) && !stopped {
		return undecided
	}
	manager := m.History.ManagerOf(f)
	autoscaling := m.autoscaling(manager)
	// A scale to zero leaves no manager on record. It was a person's if the autoscaler cannot have done it.
	stoppedByHand := stopped && (manager.IsPerson() || manager.Name == "" && autoscaling != AutoscaledToZero)
	switch {
	case autoscaling == NotAutoscaled:
		return undecided
	case stoppedByHand:
		return inputWins // at zero, the autoscaler stands still
	}
	return keepForOthers
}

// autoscaling takes the manager of the count.
func (m *merger) autoscaling(manager drift.Manager) Autoscaling {
	if m.Autoscaling != AutoscalingUnknown {
		return m.Autoscaling
	}
	m.result.NeedsAutoscaling = true
	if manager.Subresource == "scale" && !manager.IsPerson() {
		return Autoscaled
	}
	return NotAutoscaled
}

func (m *merger) unnamedReplicas(f drift.Field) verdict {
	if !m.isReplicaCount(f) || !m.isAddition(f) {
		return undecided
	}
	if owner := m.History.Owner(f); owner == drift.Server && (f.Live == int64(1) || m.Input.GroupKind().Custom()) {
		return undecided
	}
	return keepForOthers
}
