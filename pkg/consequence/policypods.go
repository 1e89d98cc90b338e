package consequence

import (
	"cmp"
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/resource"
)

// addPolicies tells what each NetworkPolicy opens, unless it only comes or goes with its Pods.
func addPolicies(p Plan, all []Effects) {
	app := sync.OnceValue(func() network { return networkOf(p) })
	for at, c := range p.Changes {
		if c.Ref.Key().GroupKind != networkPolicy || !c.Action.writes() && c.Action != Delete {
			continue
		}
		exposed, unexposed := policyExposure(c)
		if len(exposed) > 0 && app().opensNothing(c) {
			continue
		}
		all[at].Exposed = exposed
		all[at].Unexposed = unexposed
	}
}

// network is the part of an app that its policies bear on. Each map is by namespace.
type network struct {
	namespaces map[string]Action
	// workloads has a change without an action for each that the plan leaves alone.
	workloads map[string][]Change
	// outward has the Services that will be reachable from outside.
	outward map[string][]*resource.Object
}

func networkOf(p Plan) network {
	n := network{namespaces: deletedOrCreatedNamespaces(p), workloads: map[string][]Change{}, outward: map[string][]*resource.Object{}}
	for _, change := range p.Changes {
		n.add(change)
	}
	for _, kind := range slices.Concat(podMakers, []resource.GroupKind{resource.Job, resource.Pod, resource.Service}) {
		for _, live := range p.Unchanged(kind) {
			n.add(Change{Ref: live.Ref(), Before: live, After: live})
		}
	}
	return n
}

func (n network) add(c Change) {
	namespace := c.Ref.Namespace
	switch {
	case podSpec(cmp.Or(c.After, c.Before)) != nil:
		n.workloads[namespace] = append(n.workloads[namespace], c)
	case c.Ref.Key().GroupKind == resource.Service && len(entrances(c.After)) > 0:
		n.outward[namespace] = append(n.outward[namespace], c.After)
	}
}

// opensNothing reports whether a policy goes with all of its Pods, or comes with Pods to which nothing leads from outside.
func (n network) opensNothing(policy Change) bool {
	if policy.Action != Create && policy.Action != Delete {
		return false
	}
	requirements := requirementsOf(cmp.Or(policy.After, policy.Before))
	var selected []Change
	for _, workload := range n.workloads[policy.Ref.Namespace] {
		if selectsPodsOf(requirements, workload.Before) || selectsPodsOf(requirements, workload.After) {
			selected = append(selected, workload)
		}
	}
	switch {
	case policy.Action == Create && slices.ContainsFunc(selected, n.reachable):
		return false
	case n.namespaces[policy.Ref.Namespace] == policy.Action:
		return true
	case len(selected) == 0 || !slices.ContainsFunc(requirements, requirement.needsLabel):
		return false // it is meant for other apps' Pods too, which the plan does not see
	}
	// A hook's Pods last no longer than the run.
	outlasts := func(workload Change) bool { return workload.Action != policy.Action && workload.Action != RunHook }
	return !slices.ContainsFunc(selected, outlasts)
}

// reachable reports whether a host port or a Service will lead to a workload's Pods from outside.
func (n network) reachable(workload Change) bool {
	leadsToIt := func(service *resource.Object) bool {
		selector := resource.Map(service.Tree(), "spec", "selector")
		return len(selector) > 0 && selectsPodsOf(requiringLabels(selector), workload.After)
	}
	return len(entrances(workload.After)) > 0 || slices.ContainsFunc(n.outward[workload.Ref.Namespace], leadsToIt)
}
