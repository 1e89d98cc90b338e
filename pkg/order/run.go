package order

import "slices"

// Run tracks one pass through a Graph. It is not safe for concurrent use.
type Run struct {
	graph *Graph
	// blockers counts each vertex's unfinished predecessors.
	blockers      []int
	applied, done []bool
	hastened      map[int]bool
	ready         []int
}

// Start begins a pass in which no node is done.
func (g *Graph) Start() *Run {
	r := &Run{graph: g, blockers: make([]int, len(g.previous)), done: make([]bool, len(g.previous)), hastened: map[int]bool{}}
	r.applied = make([]bool, len(g.nodes))
	for vertex, previous := range g.previous {
		r.blockers[vertex] = len(previous)
	}
	for vertex, previous := range g.previous {
		if len(previous) == 0 {
			r.release(vertex)
		}
	}
	return r
}

// Ready returns, ascending, the nodes that have become runnable since the last call. It never returns a passive one.
func (r *Run) Ready() []int {
	ready := r.ready
	r.ready = nil
	slices.Sort(ready)
	return ready
}

// Applied lets the nodes go ahead that wait only for this one's write. Done implies it.
func (r *Run) Applied(node int) {
	if r.applied[node] {
		return
	}
	r.applied[node] = true
	for _, barrier := range r.graph.next[node] {
		if r.graph.bundleOf(barrier).onceApplied {
			r.unblock(barrier)
		}
	}
}

// Done lets the nodes that wait for this one go ahead. A second call for a node does nothing.
func (r *Run) Done(node int) {
	if r.done[node] {
		return
	}
	r.done[node] = true
	isNode := r.graph.isNode(node)
	if isNode {
		r.Applied(node)
	}
	for _, next := range r.graph.next[node] {
		waived := r.hastened[next] && r.graph.isPreference(node)
		passed := isNode && r.graph.bundleOf(next).onceApplied
		if !waived && !passed {
			r.unblock(next)
		}
	}
}

// Hasten frees a node from the default order, and likewise all that it Requires. Users' rules still hold.
func (r *Run) Hasten(node int) {
	for _, vertex := range append(r.graph.reach(node, r.graph.previous, requirement), node) {
		if !r.graph.isNode(vertex) || r.hastened[vertex] {
			continue
		}
		r.hastened[vertex] = true
		waived := slices.DeleteFunc(slices.Clone(r.graph.previous[vertex]), func(barrier int) bool {
			return r.done[barrier] || !r.graph.isPreference(barrier)
		})
		for range waived {
			r.unblock(vertex)
		}
	}
}

func (g *Graph) isPreference(vertex int) bool {
	return !g.isNode(vertex) && g.bundleOf(vertex).strength == preference
}

func (r *Run) unblock(vertex int) {
	r.blockers[vertex]--
	if r.blockers[vertex] == 0 {
		r.release(vertex)
	}
}

func (r *Run) release(vertex int) {
	if r.graph.isNode(vertex) && !r.graph.nodes[vertex].Passive {
		r.ready = append(r.ready, vertex)
	} else {
		r.Done(vertex)
	}
}
