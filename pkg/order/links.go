package order

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Link is one reason why a node waits.
type Link struct {
	// Rule is the change rule with its placeholders filled, or a sentence for a built-in order.
	Rule string
	// Origin is the binding or the annotated object that holds the rule, and zero for a built-in order.
	Origin  resource.Origin
	Default bool
	Group   string
	// After lists, ascending, the nodes that are waited for. A passive node stands for those that it waits for.
	// Links share these lists, so they must not be changed.
	After []int
}

// Links returns why a node waits, the strongest reason first.
func (g *Graph) Links(node int) []Link {
	var reasons []*reason
	barriers := map[*reason][]int{}
	for _, barrier := range g.previous[node] {
		why := g.bundleOf(barrier).reason
		if barriers[why] == nil {
			reasons = append(reasons, why)
		}
		barriers[why] = append(barriers[why], barrier)
	}
	var links []Link
	for _, why := range reasons {
		after := g.heldBy(barriers[why])
		if len(after) == 0 {
			continue
		}
		link := Link{Rule: why.rule, Origin: why.origin, Default: why.strength != userRule, Group: why.group, After: after}
		if why.annotated {
			link.Origin = g.nodes[g.holder(node, barriers[why])].Object.Origin()
		}
		links = append(links, link)
	}
	return links
}

// heldBy returns the active nodes that the barriers wait for. It is cached, since
// thousands of nodes may each wait for the same thousands.
func (g *Graph) heldBy(barriers []int) []int {
	key := fmt.Sprint(barriers)
	known, _ := g.held.Load(key)
	nodes, found := known.([]int)
	if !found {
		nodes = g.nodesBefore(barriers, func(i int) bool { return !g.nodes[i].Passive })
		g.held.Store(key, nodes)
	}
	return nodes
}

// Before returns, ascending, all that the Links of these nodes wait for. It takes one walk, where
// asking for each node's Links takes as many as there are nodes.
func (g *Graph) Before(nodes []int) []int {
	var barriers []int
	for _, node := range nodes {
		barriers = append(barriers, g.previous[node]...)
	}
	return g.heldBy(barriers)
}

// holder returns a node that has the rule by which the barriers hold back the given node.
func (g *Graph) holder(node int, barriers []int) int {
	if !g.bundleOf(barriers[0]).before {
		return node
	}
	return g.nodesBefore(barriers, func(int) bool { return true })[0]
}

// nodesBefore walks back from the barriers, and returns the first nodes that end the walk.
func (g *Graph) nodesBefore(barriers []int, ends func(node int) bool) []int {
	var found []int
	seen := map[int]bool{}
	for stack := slices.Clone(barriers); len(stack) > 0; {
		vertex := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch {
		case seen[vertex]:
		case g.isNode(vertex) && ends(vertex):
			found = append(found, vertex)
		default:
			seen[vertex] = true
			stack = append(stack, g.previous[vertex]...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Requires returns, ascending, the nodes that have to be done before this one even if it is hastened.
func (g *Graph) Requires(node int) []int {
	return g.activeAmong(g.reach(node, g.previous, requirement))
}

// Awaited reports whether a user's rule makes another change wait for this node.
func (g *Graph) Awaited(node int) bool {
	return len(g.activeAmong(g.reach(node, g.next, userRule))) > 0
}

// reach returns the vertices that the edges lead to from a node, over links of at least that strength.
func (g *Graph) reach(node int, edges [][]int, least strength) []int {
	found := []int{node}
	seen := map[int]bool{node: true}
	for i := 0; i < len(found); i++ {
		for _, vertex := range edges[found[i]] {
			if !seen[vertex] && (g.isNode(vertex) || g.bundleOf(vertex).strength >= least) {
				seen[vertex] = true
				found = append(found, vertex)
			}
		}
	}
	return found[1:]
}

func (g *Graph) activeAmong(vertices []int) []int {
	nodes := slices.DeleteFunc(vertices, func(vertex int) bool { return !g.isNode(vertex) || g.nodes[vertex].Passive })
	slices.Sort(nodes)
	return nodes
}
