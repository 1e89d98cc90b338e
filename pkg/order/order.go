// Package order turns change groups and change rules into a graph that says which change may start when.
//
// A rule links every object that has it with every member of a group. The graph holds those pairs
// as edges into and out of one barrier vertex, so that its size grows with the objects, not the pairs.
package order

import (
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Node is one change.
type Node struct {
	Object *resource.Object
	// Action is what the change does. A node without one has no links at all.
	Action config.Action
	// Passive marks an unchanged, ready object. It is done as soon as its predecessors are, so
	// chains of rules pass through it. Its links never make a cycle an error.
	Passive bool
	// Exists says that an upsert's object is on the cluster already.
	Exists bool
	// Pruned marks a delete that is part of a deploy.
	Pruned bool
	// Hook is set for the run of a Helm hook. BeforeHooks puts an ordinary resource before the pre hooks.
	Hook        hooks.Phase
	BeforeHooks bool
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
	// Warnings name the rules that are probably misspelt.
	Warnings []string

	nodes []Node
	cfg   *config.Config
	*network
	// held caches the results of heldBy.
	held sync.Map
}

// Build orders the nodes. It fails on a malformed group or rule, and on a cycle of mandatory rules.
func Build(nodes []Node, cfg *config.Config, opts Options) (*Graph, error) {
	g := &Graph{nodes: nodes, cfg: cfg}
	rules, err := g.readRules()
	if err != nil {
		return nil, err
	}
	// Nothing can be written before its Namespace or CRD exists. Once that does, a user's rule may go against the default.
	created, existing := g.splitByMembers(g.activePairs(rules.prerequisites), func(n Node) bool { return !n.Exists })
	required := slices.Concat(g.activePairs(rules.mandatory), created)
	byPriority := slices.Concat(
		required,
		g.passivePairs(rules.mandatory),
		g.activePairs(rules.optional),
		g.passivePairs(rules.optional),
		existing,
		g.tokenBundles(),
		g.hookBundles(),
		g.obstacleBundles(),
		g.activePairs(rules.defaults),
		g.webhookBundles(),
		g.finalizerBundles(),
		g.closingBundles(opts.Prune),
		g.passivePairs(slices.Concat(rules.prerequisites, rules.defaults)),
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

// strength says how firmly a link holds once the graph is built.
type strength uint8

const (
	// A preference gives way when a run would otherwise be stuck. See Run.Hasten.
	preference strength = iota
	// A requirement is a built-in order without which a change would fail or do harm.
	requirement
	userRule
)

// reason is why a bundle's pairs are linked.
type reason struct {
	rule, group string
	origin      resource.Origin
	strength    strength
	// annotated says that each holder has the rule as an annotation, and so is its origin.
	annotated bool
	// onceApplied says that the holders wait only until the members are written, not until they are ready.
	onceApplied bool
}

// bundle is one rule: it links each node that holds the rule with each member of the rule's group.
type bundle struct {
	*reason
	holders, members []int
	// before says that the holders go before the members, not after them.
	before bool
}

// builtIn returns a bundle for a rule that is not written in any Config.
func builtIn(strength strength, rule string, first, then []int) bundle {
	return bundle{reason: &reason{rule: rule, strength: strength}, holders: then, members: first}
}

// splitByMembers splits each bundle into one whose members pass the test, and one with the rest.
func (g *Graph) splitByMembers(bundles []bundle, test func(Node) bool) (passing, rest []bundle) {
	for _, b := range bundles {
		var yes, no []int
		for _, member := range b.members {
			if test(g.nodes[member]) {
				yes = append(yes, member)
			} else {
				no = append(no, member)
			}
		}
		passing = append(passing, bundle{b.reason, b.holders, yes, b.before})
		rest = append(rest, bundle{b.reason, b.holders, no, b.before})
	}
	return passing, rest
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
