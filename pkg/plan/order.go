package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/resource"
)

// buildGraph orders the changes. Unchanged resources follow them as passive nodes.
func (p *Plan) buildGraph() error {
	nodes := make([]order.Node, 0, len(p.Changes)+len(p.Unchanged))
	obstacles := p.obstacles()
	for _, change := range p.Changes {
		node := order.Node{Object: change.Object(), Action: config.Upsert, After: obstacles[change]}
		switch {
		case change.Op == Delete:
			node.Action = config.Delete
			node.Last = p.request.holdsRecord(change.Live)
			node.Pruned = p.PrunesLast()
		case change.Input == nil:
			node.Action = ""
		default:
			node.Exists = change.Live != nil && change.Op != Create
			node.BeforeHooks = p.beforeHooks[change.Input.Key()]
		}
		if change.Hook != nil {
			node.Hook = change.Hook.Phase
		}
		nodes = append(nodes, node)
	}
	suspended := map[int]*RawChange{}
	for _, change := range p.Unchanged {
		if change.Live == nil || len(p.Changes) == 0 {
			continue
		}
		if p.isSuspendedJob(change) {
			suspended[len(nodes)] = change
		}
		nodes = append(nodes, order.Node{Object: change.Input, Action: config.Upsert, Passive: true, Exists: true})
	}
	graph, err := order.Build(nodes, p.request.Differ.Config, order.Options{Prune: p.request.Prune})
	if err != nil {
		return err
	}
	p.Graph = graph
	if p.awaitPrerequisites(suspended) {
		return p.buildGraph()
	}
	for _, warning := range graph.Warnings {
		if !slices.Contains(p.Warnings, warning) { // the guard may have the graph built again
			p.Warnings = append(p.Warnings, warning)
		}
	}
	return nil
}

func (p *Plan) isSuspendedJob(unchanged *RawChange) bool {
	awaitable := !p.request.NoWait && Managed(unchanged.Input) && !unchanged.Input.HasAnnotation(resource.AnnotationDisableWait)
	return awaitable && unchanged.State.Paused && unchanged.Input.GroupKind() == resource.Job
}

// awaitPrerequisites moves to Changes the suspended Jobs, given by their nodes, that a user's rule
// makes a change wait for. They have yet to do their work. It reports whether there were any.
func (p *Plan) awaitPrerequisites(suspended map[int]*RawChange) bool {
	before := len(p.Changes)
	for _, node := range slices.Sorted(maps.Keys(suspended)) {
		if job := suspended[node]; p.Graph.Awaited(node) {
			job.Wait = WaitReconcile
			p.Changes = append(p.Changes, job)
			p.Unchanged = slices.DeleteFunc(p.Unchanged, func(c *RawChange) bool { return c == job })
		}
	}
	return len(p.Changes) > before
}

// PrunesLast reports whether the plan's deletes are prunes that follow its creates and updates.
func (p *Plan) PrunesLast() bool { return !p.request.Deleting && p.request.Prune == order.PruneLast }

// LiveWorkloads returns the workloads that the app has, or takes over, as they were at the time of planning.
func (p *Plan) LiveWorkloads() []*resource.Object {
	live := slices.Clone(p.Owned)
	for _, change := range p.Changes {
		if change.Op == Update && !p.request.Belongs(change.Live) {
			live = append(live, change.Live)
		}
	}
	return slices.DeleteFunc(live, func(obj *resource.Object) bool { return !obj.IsWorkload() })
}

// AsksToPause reports whether the resource is meant to be a paused Deployment or a suspended Job.
func (c *RawChange) AsksToPause() bool {
	wanted := cmp.Or(c.Target, c.Live, c.Input)
	return resource.Bool(wanted.Tree(), "spec", "paused") || resource.Bool(wanted.Tree(), "spec", "suspend")
}
