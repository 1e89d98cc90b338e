package plan

import (
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// RawChange is one resource's part in a plan, with its real values. It is what the engine works
// on. Anything that leaves the engine is a Change.
type RawChange struct {
	Op       Op
	Wait     Wait
	Strategy Strategy
	// Input is the prepared input, nil if the input does not name the resource.
	Input *resource.Object
	// Live is the object on the cluster, nil if there is none.
	Live *resource.Object
	// Result holds what a create or update sends, and what that is compared with.
	diff.Result
	// Replaces says that an update is known to delete Live and create Target, without trying to update.
	Replaces bool
	// State is that of Live at the time of planning.
	State readiness.State
	// Verdict is what the change takes along. It is nil for one that can destroy nothing.
	Verdict *guard.Verdict
	// Hook is set if the change runs a Helm hook.
	Hook *hooks.Run
	// StuckPods names the unready Pods of a StatefulSet that are deleted if they block its rollout.
	StuckPods []string
}

// Object returns the resource that the change is about.
func (c *RawChange) Object() *resource.Object {
	if c.Input != nil {
		return c.Input
	}
	return c.Live
}

// String returns "create configmap/a (v1) namespace: default".
func (c *RawChange) String() string { return string(c.Op) + " " + c.Object().String() }

// Writes reports whether the change sends Target.
func (c *RawChange) Writes() bool { return (c.Op == Create || c.Op == Update) && c.Strategy != Skip }

// Removes reports whether the change deletes Live, for good or in order to replace it.
func (c *RawChange) Removes() bool {
	return c.Op == Delete && c.Strategy != Orphan || c.Strategy == AlwaysReplace || c.Replaces
}

// Fields lists what an update changes.
func (c *RawChange) Fields() []diff.FieldChange {
	if c.Op != Update {
		return nil
	}
	return diff.Changes(c.Baseline.Tree(), c.Target.Tree())
}
