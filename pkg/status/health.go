package status

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// checkHealth reads Pods and the like only if some resource is not ready.
func checkHealth(checks []*check, reader Reader) error {
	suspects, err := parallel.Map(checks, func(c *check) ([]*resource.Object, error) { return c.suspects(), nil })
	if err != nil {
		return err
	}
	var kinds []resource.GroupKind
	for _, obj := range slices.Concat(suspects...) {
		if len(readiness.ChildKinds(obj)) > 0 && !slices.Contains(kinds, resource.Pod) {
			kinds = append(kinds, resource.Pod)
		}
		if readiness.NeedsChildren(obj) && !slices.Contains(kinds, resource.ReplicaSet) {
			kinds = append(kinds, resource.ReplicaSet)
		}
	}
	children := make([]live.Result, len(checks))
	if len(kinds) > 0 {
		children, err = reader.Children(kinds)
		if err != nil {
			return err
		}
	}
	for i, c := range checks {
		c.explain(suspects[i], children[i])
	}
	return nil
}

// suspects returns the resources that are not ready on the face of it. The app has asked not to
// judge those with disable-wait.
func (c *check) suspects() []*resource.Object {
	return slices.DeleteFunc(slices.Clone(c.objects), func(obj *resource.Object) bool {
		return obj.HasAnnotation(resource.AnnotationDisableWait) || c.judge.Health(obj, readiness.Context{}).Status == readiness.OK
	})
}

func (c *check) explain(suspects []*resource.Object, children live.Result) {
	byAssociation := map[string][]*resource.Object{}
	for _, child := range children.Objects {
		association, _ := child.Label(resource.LabelAssociation)
		byAssociation[association] = append(byAssociation[association], child)
	}
	podsMissed := false
	for _, obj := range suspects {
		own := byAssociation[obj.Key().Association()]
		state := c.judge.Health(obj, readiness.Context{Children: own})
		if state.Status == readiness.OK {
			continue
		}
		if obj.GroupKind() == resource.Pod {
			own = []*resource.Object{obj}
		}
		c.notReady = append(c.notReady, c.problem(obj, state, own))
		podsMissed = podsMissed || children.Missed(resource.Ref{APIVersion: "v1", Kind: "Pod", Namespace: obj.Namespace()})
	}
	if podsMissed {
		c.uncheckedHealth = append(c.uncheckedHealth, "The Pods of what is not ready, which you may not list")
	}
}

// missingWorkloads returns the deleted resources that should be running. A Job or a Pod may have finished first.
func missingWorkloads(deleted []Drift) []Problem {
	var missing []Problem
	for _, deletion := range deleted {
		if kind := deletion.Key().GroupKind; kind.RunsPods() && kind != resource.Job && kind != resource.Pod {
			missing = append(missing, Problem{Ref: deletion.Ref, Health: Unhealthy, Causes: []string{"It does not exist"}})
		}
	}
	return missing
}

// startingUp are the reasons that every Pod has for a while.
var startingUp = []string{"ContainerCreating", "PodInitializing"}

func (c *check) problem(obj *resource.Object, state readiness.State, children []*resource.Object) Problem {
	const mostCauses = 3
	problem := Problem{Ref: obj.Ref(), Health: Progressing}
	if _, reportsNotReady := readiness.NotReady(obj); state.Status != readiness.Ongoing || reportsNotReady && obj.GroupKind() != resource.Pod {
		problem.Health = Unhealthy
	}
	var causes []string
	for _, child := range children {
		if child.GroupKind() != resource.Pod || child.Terminating() {
			continue
		}
		for _, trouble := range readiness.Problems(child) {
			causes = append(causes, trouble.Describe(c.differ.Masker.Scrub))
			if !slices.Contains(startingUp, trouble.Reason) {
				problem.Health = Unhealthy
			}
		}
	}
	problem.Causes = append([]string{c.differ.Masker.Scrub(state.Message)}, resource.Abridge(causes, mostCauses)...)
	return problem
}
