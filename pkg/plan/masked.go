package plan

import (
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Change is one resource's part in a plan, safe to print or store: each secret value is replaced
// by a numbered placeholder. Within one Change, equal values have the same number.
type Change struct {
	Op       Op
	Wait     Wait
	Strategy Strategy
	// Input is nil if the input does not name the resource, and Live if the cluster does not have it.
	Input, Live *resource.Object
	// Target is what a create or an update sends, and Baseline what an update replaces.
	Target, Baseline *resource.Object
	// State is that of Live at the time of planning.
	State readiness.State
	// Verdict is what the change takes along. It is nil for one that can destroy nothing.
	Verdict *guard.Verdict
	// Hook is set if the change runs a Helm hook.
	Hook *hooks.Run

	// raw is a function so that printers which follow pointers cannot reach the values.
	raw func() *RawChange
}

// Masked returns a change as it may be shown. It returns the same *Change each time.
func (p *Plan) Masked(raw *RawChange) *Change {
	masked, found := p.masked.Load(raw)
	if !found {
		masked, _ = p.masked.LoadOrStore(raw, raw.Masked(p.request.Differ.Masker))
	}
	return masked.(*Change)
}

// Masked returns the change without the values that the masker hides.
func (c *RawChange) Masked(masker *mask.Masker) *Change {
	view := masker.View()
	hide := func(obj *resource.Object) *resource.Object {
		if obj == nil {
			return nil
		}
		return view.Hide(obj.WithoutBookkeeping(), c.Input, c.Live, c.Target)
	}
	masked := &Change{Op: c.Op, Wait: c.Wait, Strategy: c.Strategy, State: c.State, Verdict: c.Verdict, Hook: c.Hook, raw: func() *RawChange { return c }}
	masked.Baseline = hide(c.Baseline)
	masked.Target = hide(c.Target)
	masked.Input = masked.Target
	if c.Input != c.Target {
		masked.Input = hide(c.Input)
	}
	masked.Live = hide(c.Live)
	masked.State.Message = masker.Scrub(c.State.Message)
	return masked
}

// Unmasked returns the change with its secret values. Do not print or store it.
func (c *Change) Unmasked() *RawChange { return c.raw() }

// view lets a Change share the methods of RawChange, over its masked objects.
func (c *Change) view() *RawChange {
	return &RawChange{Op: c.Op, Strategy: c.Strategy, Input: c.Input, Live: c.Live, Result: diff.Result{Target: c.Target, Baseline: c.Baseline}}
}

// Object returns the resource that the change is about.
func (c *Change) Object() *resource.Object { return c.view().Object() }

// String returns "create configmap/a (v1) namespace: default".
func (c *Change) String() string { return c.view().String() }

// Writes reports whether the change sends Target.
func (c *Change) Writes() bool { return c.view().Writes() }

// Removes reports whether the change deletes Live, for good or in order to replace it.
func (c *Change) Removes() bool { return c.view().Removes() }

// Fields lists what an update changes. A secret value that changes shows as two placeholders.
func (c *Change) Fields() []diff.FieldChange { return c.view().Fields() }
