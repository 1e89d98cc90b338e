package order

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// CycleError says that mandatory rules contradict each other.
type CycleError struct {
	// Objects each wait for the next, and the last for the first.
	Objects []*resource.Object
}

func (e *CycleError) Error() string {
	var text strings.Builder
	text.WriteString("Detected cycle while ordering changes: ")
	for _, obj := range e.Objects {
		text.WriteString("[" + obj.String() + "] -> ")
	}
	first := e.Objects[0].String()
	return text.String() + "[" + first + "] (found repeated: " + first + ")"
}

func (g *Graph) cycleError(cycle []int) error {
	err := &CycleError{}
	for _, node := range cycle {
		err.Objects = append(err.Objects, g.nodes[node].Object)
	}
	return err
}

// acyclic is the component of a vertex that is on no cycle.
const acyclic = 0

// cyclicComponents numbers the strongly connected components by Tarjan's method, or returns nil if
// there is no cycle.
func (n *network) cyclicComponents() []int {
	components := make([]int, len(n.next))
	entered := make([]int, len(n.next))
	finished := make([]bool, len(n.next))
	var stack []int
	var clock, count int
	var visit func(vertex int) (earliest int)
	visit = func(vertex int) int {
		clock++
		entered[vertex] = clock
		earliest := clock
		base := len(stack)
		stack = append(stack, vertex)
		for _, next := range n.next[vertex] {
			if entered[next] == 0 {
				earliest = min(earliest, visit(next))
			} else if !finished[next] {
				earliest = min(earliest, entered[next])
			}
		}
		if earliest == entered[vertex] {
			component := acyclic
			if len(stack)-base > 1 {
				count++
				component = count
			}
			for _, member := range stack[base:] {
				components[member] = component
				finished[member] = true
			}
			stack = stack[:base]
		}
		return earliest
	}
	for vertex := range n.next {
		if entered[vertex] == 0 {
			visit(vertex)
		}
	}
	if count == 0 {
		return nil
	}
	return components
}

// findCycle returns the nodes of a shortest cycle through the first node that is on any, each
// waiting for the next, or nil.
func (n *network) findCycle() []int {
	first := slices.IndexFunc(n.cyclicComponents(), func(component int) bool { return component != acyclic })
	if first < 0 {
		return nil
	}
	waiter := map[int]int{}
	for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
		for _, awaited := range n.previous[queue[0]] {
			if _, seen := waiter[awaited]; !seen {
				waiter[awaited] = queue[0]
				queue = append(queue, awaited)
			}
		}
	}
	var cycle []int
	for vertex := waiter[first]; vertex != first; vertex = waiter[vertex] {
		if n.isNode(vertex) {
			cycle = append(cycle, vertex)
		}
	}
	cycle = append(cycle, first)
	slices.Reverse(cycle)
	return cycle
}
