package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// planStuckPods reads the Pods of StatefulSets that have an unready one. Without the right to, no Pod is deleted.
func (p *Plan) planStuckPods(ctx context.Context) error {
	changes := p.raw.MayBeStuck()
	pods := make([][]*resource.Object, len(changes))
	err := parallel.Each(changes, cluster.MaxInFlight, func(i int, change *plan.RawChange) error {
		query := cluster.Query{API: cluster.Pods, Namespace: change.Live.Namespace(), Labels: change.Live.PodSelector()}
		list, _ := p.client.cluster.List(ctx, query)
		pods[i] = list.Items
		return context.Cause(ctx)
	})
	for i, change := range changes {
		p.raw.PlanStuckPods(change, pods[i])
	}
	return err
}
