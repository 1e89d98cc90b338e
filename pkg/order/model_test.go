package order_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/resource"
)

// names matches objects by name.
type names []string

func (n names) Matches(obj *resource.Object) bool { return slices.Contains(n, obj.Name()) }

// model links nodes pair by pair, searching the whole graph for each.
type model struct {
	nodes []order.Node
	next  map[int][]int
}

func (m *model) reaches(from, to int) bool {
	return from == to || slices.ContainsFunc(m.next[from], func(next int) bool { return m.reaches(next, to) })
}

// link adds the chosen pairs, holder by holder, and reports whether it left any out.
func (m *model) link(before bool, chosen func(holder, member order.Node) bool) (dropped bool) {
	for h, holder := range m.nodes {
		for i, member := range m.nodes {
			first, then := i, h
			if before {
				first, then = h, i
			}
			switch {
			case holder.Action == "" || member.Action == "" || !chosen(holder, member) || slices.Contains(m.next[first], then):
			case m.reaches(then, first):
				dropped = true
			default:
				m.next[first] = append(m.next[first], then)
			}
		}
	}
	return dropped
}

func (m *model) linkBindings(cfg *config.Config, optional bool, chosen ...func(holder, member order.Node) bool) (dropped bool) {
	for _, binding := range slices.Backward(cfg.ChangeRuleBindings) {
		if binding.IgnoreIfCyclical != optional {
			continue
		}
		r := binding.Rules[0]
		for _, chosen := range chosen {
			dropped = m.link(r.Before, func(holder, member order.Node) bool {
				return chosen(holder, member) && holder.Action == r.Action && binding.Matches(holder.Object) &&
					member.Action == r.Target && member.Object.HasAnnotation(group+"."+r.Group)
			}) || dropped
		}
	}
	return dropped
}

// build reports whether the mandatory rules can all hold.
func (m *model) build(cfg *config.Config, prune order.Prune) bool {
	active := func(holder, member order.Node) bool { return !holder.Passive && !member.Passive }
	if m.linkBindings(cfg, false, active) {
		return false
	}
	toPassive := func(holder, member order.Node) bool { return !holder.Passive && member.Passive }
	fromPassive := func(holder, _ order.Node) bool { return holder.Passive }
	m.linkBindings(cfg, false, toPassive, fromPassive)
	m.linkBindings(cfg, true, active)
	m.linkBindings(cfg, true, toPassive, fromPassive)
	m.link(false, func(holder, member order.Node) bool { return active(holder, member) && holder.Last && !member.Last })
	m.link(false, func(holder, member order.Node) bool {
		return active(holder, member) && holder.Action != member.Action && (holder.Action == config.Delete) == (prune == order.PruneLast)
	})
	return true
}

func randomInput(random *rand.Rand) ([]order.Node, *config.Config) {
	const groups = 4
	action := func() config.Action {
		return []config.Action{config.Upsert, config.Upsert, config.Delete}[random.IntN(3)]
	}
	nodes := make([]order.Node, 1+random.IntN(12))
	for i := range nodes {
		var annotations []string
		for range random.IntN(3) {
			name := fmt.Sprint("g", random.IntN(groups))
			annotations = append(annotations, group+"."+name, name)
		}
		nodes[i] = upsert("Job", fmt.Sprint("n", i), annotations...)
		nodes[i].Action, nodes[i].Passive, nodes[i].Last = action(), random.IntN(4) == 0, random.IntN(15) == 0
		if random.IntN(15) == 0 {
			nodes[i].Action = ""
		}
	}
	cfg := &config.Config{}
	for range random.IntN(9) {
		var holders names
		for range random.IntN(8) {
			holders = append(holders, fmt.Sprint("n", random.IntN(len(nodes))))
		}
		r := config.ChangeRule{Action: action(), Before: random.IntN(2) == 0, Target: action(), Group: fmt.Sprint("g", random.IntN(groups))}
		cfg.ChangeRuleBindings = append(cfg.ChangeRuleBindings,
			config.RuleBinding{Rule: config.Rule{Matcher: holders}, Rules: []config.ChangeRule{r}, IgnoreIfCyclical: random.IntN(4) > 0})
	}
	return nodes, cfg
}

// startedWithout returns the nodes that become runnable if one never finishes.
func startedWithout(graph *order.Graph, stuck int) []int {
	var started []int
	run := graph.Start()
	for ready := run.Ready(); len(ready) > 0; ready = run.Ready() {
		started = append(started, ready...)
		for _, node := range ready {
			if node != stuck {
				run.Done(node)
			}
		}
	}
	slices.Sort(started)
	return started
}

func TestGraphBlocksWhatAPairwiseModelBlocks(t *testing.T) {
	for seed := range uint64(10_000) {
		random := rand.New(rand.NewPCG(seed, 1))
		nodes, cfg := randomInput(random)
		opts := order.Options{Prune: order.Prune(random.IntN(2))}
		want := model{nodes: nodes, next: map[int][]int{}}

		graph, err := order.Build(nodes, cfg, opts)
		if !want.build(cfg, opts.Prune) {
			var cycle *order.CycleError
			require.ErrorAs(t, err, &cycle, "seed %d", seed)
			continue
		}
		require.NoError(t, err, "seed %d", seed)
		for stuck := range nodes {
			var unblocked []int
			for i, node := range nodes {
				if !node.Passive && (i == stuck || nodes[stuck].Passive || !want.reaches(stuck, i)) {
					unblocked = append(unblocked, i)
				}
			}
			require.Equal(t, unblocked, startedWithout(graph, stuck), "seed %d, node %d stuck", seed, stuck)
		}
	}
}
