package consequence

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// podMakers are the built-in kinds that go on creating Pods.
var podMakers = []resource.GroupKind{
	resource.Deployment, resource.StatefulSet, resource.DaemonSet, resource.ReplicaSet, replicationController, resource.CronJob,
}

// addBlocked finds the workloads that need a ConfigMap, a Secret or a key that the plan takes away.
func addBlocked(p Plan, all []Effects) {
	shrinking := map[resource.Key]int{}
	for at, change := range p.Changes {
		kind := change.Ref.Key().GroupKind
		if (kind == resource.ConfigMap || kind == resource.Secret) && (change.Action == Delete || slices.ContainsFunc(change.DataKeys, change.removesKey)) {
			shrinking[change.Ref.Key()] = at
		}
	}
	if len(shrinking) == 0 {
		return
	}
	for _, workload := range remainingWorkloads(p) {
		for _, use := range usesOf(workload) {
			at, found := shrinking[use.source]
			if !found || use.optional || slices.Contains(all[at].Blocked, workload.Ref()) {
				continue
			}
			if change := p.Changes[at]; change.Action == Delete || slices.ContainsFunc(use.required, change.removesKey) {
				all[at].Blocked = append(all[at].Blocked, workload.Ref())
			}
		}
	}
}

func (c Change) removesKey(key string) bool {
	return c.Action.writes() && hasKey(c.Before, key) && !hasKey(c.After, key)
}

func hasKey(obj *resource.Object, key string) bool {
	return slices.ContainsFunc([]string{"data", "binaryData", "stringData"}, func(field string) bool { return resource.Has(treeOf(obj), field, key) })
}

// remainingWorkloads returns what will create Pods once the plan is applied, as it will be then.
func remainingWorkloads(p Plan) []*resource.Object {
	var all []*resource.Object
	for _, change := range p.Changes {
		switch {
		case !slices.Contains(podMakers, change.Ref.Key().GroupKind):
		case change.Action.writes():
			all = append(all, change.After)
		case change.Action != Delete && change.Before != nil:
			all = append(all, change.Before)
		}
	}
	for _, kind := range podMakers {
		all = append(all, p.Unchanged(kind)...)
	}
	slices.SortFunc(all, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	return all
}
