package app

import (
	"encoding/json"
	"slices"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

const annotationHooks = "davit.dev/hooks"

// Hooks returns what the record remembers of the app's Helm hooks.
func (r Record) Hooks() (state hooks.State) {
	if r.Stored() {
		stored, _ := r.object.Annotation(annotationHooks)
		_ = json.Unmarshal([]byte(stored), &state) // what cannot be read counts as nothing remembered
	}
	return state
}

func (r Record) withHooks(state *hooks.State) Record {
	if state == nil {
		return r
	}
	if *state == (hooks.State{}) {
		return r.annotated(annotationHooks, "")
	}
	text, _ := json.Marshal(state) // it holds nothing that can fail
	return r.annotated(annotationHooks, string(text))
}

// Operation says what the app's next deploy is to Helm. A record without a change cannot tell.
func (r Record) Operation() (operation hooks.Operation, known bool) {
	if r.Hooks().Unfinished == hooks.Install {
		return hooks.Install, true
	}
	return hooks.Upgrade, r.Stored() && !r.Spec.LastChange.StartedAt.IsZero()
}

// withoutEphemeralHooks keeps hook Jobs and Pods out of the inventory, which would otherwise be out
// of date once they are cleaned up. For the same reason, one that it lists already stays in it.
func (s Snapshot) withoutEphemeralHooks(refs []resource.Ref, latest map[resource.Key]*resource.Object) []resource.Ref {
	return slices.DeleteFunc(slices.Clone(refs), func(ref resource.Ref) bool {
		obj := latest[ref.Key()]
		return obj != nil && hooks.Ephemeral(obj) && !slices.Contains(s.Inventory.Resources, ref)
	})
}

// TakesOver reports whether an app that its record says nothing about is on the cluster already.
func (s Snapshot) TakesOver() bool {
	if _, known := s.Store.Record().Operation(); known {
		return false
	}
	deployed := func(live *resource.Object) bool { return !live.Transient() && !hooks.Is(live) }
	running := func(live *resource.Object) bool { return !guard.Kept(live) && hooks.Running(live) }
	return slices.ContainsFunc(s.Labelled.Objects, deployed) || slices.ContainsFunc(s.Named, running)
}

// HooksAfter returns what to remember of the app's hooks after a run.
func HooksAfter(p *plan.Plan, outcomes []execute.Outcome) hooks.State {
	progress := hooks.Progress{PreHooks: true, PostHooks: true, Applied: true}
	for i, outcome := range outcomes {
		switch change := p.Changes[i]; {
		case change.Hook == nil:
			progress.Applied = progress.Applied && (outcome.Applied || !change.Writes())
		case change.Hook.Phase == hooks.Pre:
			progress.PreHooks = progress.PreHooks && outcome.Finished
		default:
			progress.PostHooks = progress.PostHooks && outcome.Finished
		}
	}
	return p.Hooks.After(progress)
}
