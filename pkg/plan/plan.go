// Package plan works out, from what is wanted and what the cluster holds, what a run will do.
// It does no I/O.
package plan

import (
	"fmt"
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Op is what a change does.
type Op string

// The operations. Exists and Noop write nothing.
const (
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
	Exists Op = "exists"
	Noop   Op = "noop"
)

// Wait is what is awaited after a change.
type Wait string

// The things to wait for.
const (
	WaitReconcile Wait = "reconcile"
	WaitDelete    Wait = "delete"
	WaitNoop      Wait = "noop"
)

// Strategy is a variant of an operation. The empty one is the plain operation.
type Strategy string

// The strategies, named as in their annotations.
const (
	FallbackOnUpdate       Strategy = "fallback-on-update"
	FallbackOnUpdateOrNoop Strategy = "fallback-on-update-or-noop"
	FallbackOnReplace      Strategy = "fallback-on-replace"
	AlwaysReplace          Strategy = "always-replace"
	Skip                   Strategy = "skip"
	Orphan                 Strategy = "orphan"
)

// Plan is what a run will do.
type Plan struct {
	// Changes have an operation or a wait: pre hooks, versioned resources, the other input, post hooks,
	// then deletions. A hook for both phases is among them twice.
	Changes []*RawChange
	// Unchanged is the rest of the selected input.
	Unchanged []*RawChange
	// Declared is the whole input, selected or not, under the names that it is deployed with.
	Declared []*resource.Object
	// Owned is every live object that the app held at the time of planning.
	Owned []*resource.Object
	// Graph orders Changes: node i is Changes[i].
	Graph *order.Graph
	// Hooks is what the run makes of the record's memory of Helm hooks.
	Hooks hooks.Transition
	// Partial says that a filter or a patch left something of the app out.
	Partial  bool
	Notes    []Note
	Warnings []string

	request *Request
	facts   Facts
	group   groupIndex
	// autoscaled has the workloads that an autoscaler is known to target.
	autoscaled map[resource.Key]rebase.Autoscaling
	// definitions has the CRDs that the plan applies, by the kind that each defines.
	definitions map[resource.GroupKind]*resource.Object
	// beforeHooks has the ordinary resources that stand in for a pre hook of the same key.
	beforeHooks map[resource.Key]bool
	// masked has the *Change of each *RawChange that Masked was asked for.
	masked sync.Map
}

// Summary counts a plan's changes.
type Summary struct {
	Ops   map[Op]int
	Waits map[Wait]int
}

// Summarize counts changes by operation and by wait.
func Summarize(changes []*RawChange) Summary {
	summary := Summary{Ops: map[Op]int{}, Waits: map[Wait]int{}}
	for _, change := range changes {
		summary.Ops[change.Op]++
		summary.Waits[change.Wait]++
	}
	return summary
}

// OpCounts returns "1 create, 0 delete, 3 update, 0 noop, 0 exists".
func (s Summary) OpCounts() string {
	return fmt.Sprintf("%d create, %d delete, %d update, %d noop, %d exists", s.Ops[Create], s.Ops[Delete], s.Ops[Update], s.Ops[Noop], s.Ops[Exists])
}

// WaitCounts returns "4 reconcile, 0 delete, 0 noop".
func (s Summary) WaitCounts() string {
	return fmt.Sprintf("%d reconcile, %d delete, %d noop", s.Waits[WaitReconcile], s.Waits[WaitDelete], s.Waits[WaitNoop])
}

// Same reports whether two plans make the same changes to the same fields.
func (p *Plan) Same(other *Plan) bool {
	acting := func(changes []*RawChange) []*RawChange {
		return slices.DeleteFunc(slices.Clone(changes), func(c *RawChange) bool { return c.Op == Noop })
	}
	return slices.EqualFunc(acting(p.Changes), acting(other.Changes), func(a, b *RawChange) bool {
		return a.Op == b.Op && a.Strategy == b.Strategy && a.Object().Key() == b.Object().Key() &&
			slices.EqualFunc(a.Fields(), b.Fields(), func(a, b diff.FieldChange) bool {
				return slices.Equal(a.Path, b.Path) && resource.Equal(a.Before, b.Before) && resource.Equal(a.After, b.After)
			})
	})
}

// Members returns what the app will consist of: the selected input, and the live objects that stay
// as they are. Of a versioned resource it has only the version in use.
func (p *Plan) Members() []*resource.Object {
	members := make([]*resource.Object, 0, len(p.Declared))
	planned := make(map[resource.Key]bool, len(p.Declared))
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		planned[change.Object().Key()] = true
		if change.Input != nil {
			members = append(members, change.Input)
		}
	}
	for _, live := range p.Owned {
		if !planned[live.Key()] {
			members = append(members, live)
		}
	}
	return Current(members, p.Versions())
}
