package order

import (
	"fmt"
	"slices"
)

// network is a directed graph whose first vertices are the nodes. The others are barriers, and
// every edge of a node leads to or from one.
type network struct {
	nodeCount      int
	next, previous [][]int
	// bundles holds the bundle that each barrier serves.
	bundles []*bundle
}

func newNetwork(nodeCount int) *network {
	return &network{nodeCount: nodeCount, next: make([][]int, nodeCount), previous: make([][]int, nodeCount)}
}

func (n *network) isNode(vertex int) bool { return vertex < n.nodeCount }

func (n *network) bundleOf(barrier int) *bundle { return n.bundles[barrier-n.nodeCount] }

// sides returns the edges from a bundle's members towards its holders, and those the other way.
func (n *network) sides(b *bundle) (towardsHolders, towardsMembers [][]int) {
	if b.before {
		return n.previous, n.next
	}
	return n.next, n.previous
}

// addBarrier links each of the members, which may include another barrier, with each of the holders.
func (n *network) addBarrier(b *bundle, members, holders []int) int {
	barrier := len(n.next)
	n.next = append(n.next, nil)
	n.previous = append(n.previous, nil)
	n.bundles = append(n.bundles, b)
	towardsHolders, towardsMembers := n.sides(b)
	towardsHolders[barrier] = slices.Clip(holders)
	towardsMembers[barrier] = slices.Clip(members)
	for _, member := range members {
		towardsHolders[member] = append(towardsHolders[member], barrier)
	}
	for _, holder := range holders {
		towardsMembers[holder] = append(towardsMembers[holder], barrier)
	}
	return barrier
}

func linkingBundles(bundles []bundle) []*bundle {
	var linking []*bundle
	for i, b := range bundles {
		if len(b.holders) > 0 && len(b.members) > 0 {
			linking = append(linking, &bundles[i])
		}
	}
	return linking
}

// connectAll links every pair of every bundle, with one barrier for each bundle.
func connectAll(nodeCount int, bundles []bundle) *network {
	n := newNetwork(nodeCount)
	for _, b := range linkingBundles(bundles) {
		n.addBarrier(b, b.members, b.holders)
	}
	return n
}

// connectAcyclic links the pairs bundle by bundle and holder by holder, leaving out each pair that
// would close a cycle. The components are those of what connectAll makes of the same bundles.
func connectAcyclic(nodeCount int, bundles []bundle, components []int) *network {
	r := resolver{network: newNetwork(nodeCount), components: slices.Clone(components[:nodeCount])}
	for i, b := range linkingBundles(bundles) {
		component := components[nodeCount+i]
		if component == acyclic {
			r.addBarrier(b, b.members, b.holders)
		} else {
			r.addCyclic(b, component)
		}
		for len(r.components) < len(r.next) {
			r.components = append(r.components, component)
		}
	}
	return r.network
}

// resolver adds bundles that lie on a cycle. Only vertices of the same component can be on that
// cycle, so no search leaves it.
type resolver struct {
	*network
	components []int
	// visited holds the number of the last search that reached each vertex.
	visited []int
	search  int
}

// addCyclic links each holder with the members that do not already depend on it. Those sets of
// members are always nested: a holder that one member depends on also comes before all holders
// linked with that member. So the members are kept in a row in which each holder has a prefix, and
// a chain of barriers, one for each distinct prefix, stands for all pairs.
func (r *resolver) addCyclic(b *bundle, component int) {
	r.visited = append(r.visited, make([]int, len(r.next)-len(r.visited))...)
	edges, _ := r.sides(b)
	row := slices.Clone(b.members)
	holdersByPrefix := make([][]int, len(row)+1)
	// Holders with the same edges reach the same members, unless they are members themselves.
	prefixByEdges := map[string]int{}
	for _, holder := range b.holders {
		prefix := len(row)
		if r.components[holder] == component {
			key := fmt.Sprint(edges[holder])
			if _, isMember := slices.BinarySearch(b.members, holder); isMember {
				key += fmt.Sprint(holder)
			}
			var known bool
			prefix, known = prefixByEdges[key]
			if !known {
				r.search++
				r.visit(holder, edges)
				prefix = r.cut(row, holdersByPrefix)
				prefixByEdges[key] = prefix
			}
		}
		holdersByPrefix[prefix] = append(holdersByPrefix[prefix], holder)
	}

	var shorter []int
	start := 0
	for end := 1; end <= len(row); end++ {
		if holders := holdersByPrefix[end]; holders != nil {
			barrier := r.addBarrier(b, append(shorter, row[start:end]...), holders)
			shorter = []int{barrier}
			start = end
		}
	}
}

func (r *resolver) visit(vertex int, edges [][]int) {
	r.visited[vertex] = r.search
	for _, other := range edges[vertex] {
		if r.visited[other] != r.search && r.components[other] == r.components[vertex] {
			r.visit(other, edges)
		}
	}
}

// cut returns the length of the longest prefix without a visited member, moving members only
// between the ends of the prefixes that other holders have.
func (r *resolver) cut(row []int, holdersByPrefix [][]int) int {
	prefix := slices.IndexFunc(row, func(member int) bool { return r.visited[member] == r.search })
	if prefix < 0 {
		return len(row)
	}
	for i := prefix + 1; i < len(row) && holdersByPrefix[i] == nil; i++ {
		if r.visited[row[i]] != r.search {
			row[prefix], row[i] = row[i], row[prefix]
			prefix++
		}
	}
	return prefix
}
