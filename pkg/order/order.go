// Package order turns change groups and change rules into a graph that says which change may start when.
//
// A rule links every object that has it with every member of a group. The graph holds those pairs
// as edges into and out of one barrier vertex, so that its size grows with the objects, not the pairs.
package order

import (
	"fmt"
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Node is one change.
type Node struct {
	Object *resource.Object
	// Action is what the change does. A node without one has no links at all.
	Action config.Action
	// Passive marks an unchanged, ready object. It is done as soon as its predecessors are, so
	// chains of rules pass through it, but its links give way to all others.
	Passive bool
	// Last puts the node after all others, except those that a rule puts after it.
	Last bool
	// After has nodes that stand in the way of this one's deletion. It waits for them, unless a user's rule says otherwise.
	After []int
}

// Prune says how deletes are ordered against upserts where no rule does.
type Prune uint8

// The places of the deletes.
const (
	PruneLast Prune = iota
	PruneFirst
)

// Options adjust the order.
type Options struct{ Prune Prune }

// Graph is the order of a set of nodes, which it names by their index. It is safe for concurrent use.
type Graph struct {
	nodes []Node
	cfg   *config.Config
	*network
	// held caches the results of heldBy.
	held sync.Map
}

// Build orders the nodes. It fails on a malformed group or rule, and on a cycle of mandatory rules.
func Build(nodes []Node, cfg *config.Config, opts Options) (*Graph, error) {
	g := &Graph{nodes: nodes, cfg: cfg}
	mandatory, optional, defaults, err := g.ruleBundles()
	if err != nil {
		return nil, err
	}
	required := g.activePairs(mandatory)
	byPriority := slices.Concat(
		required,
		g.activePairs(optional),
		g.hookBundles(),
		g.obstacleBundles(),
		g.activePairs(defaults),
		g.closingBundles(opts.Prune),
		g.passivePairs(slices.Concat(mandatory, optional, defaults)),
	)
	g.network = connectAll(len(nodes), byPriority)
	if components := g.cyclicComponents(); components != nil {
		if cycle := connectAll(len(nodes), required).findCycle(); cycle != nil {
			return nil, g.cycleError(cycle)
		}
		g.network = connectAcyclic(len(nodes), byPriority, components)
	}
	return g, nil
}

// reason is why a bundle's pairs are linked.
type reason struct {
	rule, group string
	origin      resource.Origin
	isDefault   bool
	// annotated says that each holder has the rule as an annotation, and so is its origin.
	annotated bool
}

// bundle is one rule: it links each node that holds the rule with each member of the rule's group.
type bundle struct {
	*reason
	holders, members []int
	// before says that the holders go before the members, not after them.
	before bool
}

// builtIn returns a bundle for a rule that is not written in any Config.
func builtIn(rule string, first, then []int) bundle {
	return bundle{reason: &reason{rule: rule, isDefault: true}, holders: then, members: first}
}

func (g *Graph) activePairs(bundles []bundle) []bundle {
	var parts []bundle
	for _, b := range bundles {
		parts = append(parts, bundle{b.reason, g.only(b.holders, false), g.only(b.members, false), b.before})
	}
	return parts
}

func (g *Graph) passivePairs(bundles []bundle) []bundle {
	var parts []bundle
	for _, b := range bundles {
		parts = append(parts,
			bundle{b.reason, g.only(b.holders, false), g.only(b.members, true), b.before},
			bundle{b.reason, g.only(b.holders, true), b.members, b.before})
	}
	return parts
}

func (g *Graph) only(nodes []int, passive bool) []int {
	var kept []int
	for _, i := range nodes {
		if g.nodes[i].Passive == passive {
			kept = append(kept, i)
		}
	}
	return kept
}

// active returns the nodes that are not passive, have an action and pass the test.
func (g *Graph) active(test func(Node) bool) []int {
	var found []int
	for i, node := range g.nodes {
		if !node.Passive && node.Action != "" && test(node) {
			found = append(found, i)
		}
	}
	return found
}

func (g *Graph) obstacleBundles() []bundle {
	var bundles []bundle
	for i, node := range g.nodes {
		if len(node.After) > 0 {
			bundles = append(bundles, builtIn("what stands in the way of a deletion goes first", slices.Sorted(slices.Values(node.After)), []int{i}))
		}
	}
	return bundles
}

func (g *Graph) closingBundles(prune Prune) []bundle {
	upserts := g.active(func(n Node) bool { return n.Action == config.Upsert })
	deletes := g.active(func(n Node) bool { return n.Action == config.Delete })
	pruning := builtIn("deletes follow creates and updates", upserts, deletes)
	if prune == PruneFirst {
		pruning = builtIn("creates and updates follow deletes", deletes, upserts)
	}
	others := g.active(func(n Node) bool { return !n.Last })
	last := g.active(func(n Node) bool { return n.Last })
	return []bundle{builtIn("what holds the app's record goes last", others, last), pruning}
}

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
		link := Link{Rule: why.rule, Origin: why.origin, Default: why.isDefault, Group: why.group, After: after}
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

// Groups returns the sorted names of the change groups that a node is in.
func (g *Graph) Groups(node int) []string {
	// An error can only be that of a node whose groups have no bearing on the order.
	groups, _ := groupsOf(g.nodes[node].Object, g.cfg.ChangeGroupBindings)
	return groups
}

// Waves returns the nodes that are not passive, by the length of the longest chain that leads to them.
func (g *Graph) Waves() [][]int {
	var waves [][]int
	run := g.Start()
	for wave := run.Ready(); len(wave) > 0; wave = run.Ready() {
		waves = append(waves, wave)
		for _, node := range wave {
			run.Done(node)
		}
	}
	return waves
}
