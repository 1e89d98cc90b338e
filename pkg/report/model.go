package report

import (
	"sync"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// consequencePlan hands the model what it may see of a plan.
func consequencePlan(p *deploy.Plan, changes []Sides) consequence.Plan {
	masked := consequence.Plan{Changes: make([]consequence.Change, 0, len(changes))}
	rejecting := rejectingNotes(p.Unmasked().Notes)
	hooksRun := map[*resource.Object]bool{}
	for _, sides := range changes {
		change := sides.Change
		next := consequence.Change{
			Action:       actionOf(change),
			Ref:          change.Object().Ref(),
			Before:       sides.Before,
			After:        sides.After,
			DataKeys:     dataKeys(change),
			DestroysData: change.DestroysData(),
			Rejection:    rejectionOf(change, rejecting[change.Object().Ref()]),
		}
		if change.Hook != nil {
			next.Temporary = change.Hook.DeleteOnSuccess
			next.Repeated = hooksRun[change.Input]
			hooksRun[change.Input] = true
		}
		if consequence.NeedsLive(change.Object().GroupKind()) {
			next.Live = p.Masker.View().Hide(change.Live, change.Input, change.Target)
		}
		masked.Changes = append(masked.Changes, next)
	}
	unchanged := sync.OnceValue(func() map[resource.GroupKind][]*resource.Object {
		acting := make(map[resource.Key]bool, len(changes))
		for _, sides := range changes {
			acting[sides.Change.Object().Key()] = true
		}
		byKind := map[resource.GroupKind][]*resource.Object{}
		for _, live := range p.Unmasked().Owned {
			if !acting[live.Key()] && !live.Transient() {
				byKind[live.GroupKind()] = append(byKind[live.GroupKind()], live)
			}
		}
		return byKind
	})
	masked.Unchanged = func(kind resource.GroupKind) []*resource.Object {
		var objects []*resource.Object
		for _, live := range unchanged()[kind] {
			objects = append(objects, p.Masker.View().Hide(live.WithoutBookkeeping()))
		}
		return objects
	}
	return masked
}

// rejectingNotes returns, for each resource that the server will reject, the kind of the note that says so.
func rejectingNotes(notes []plan.Note) map[resource.Ref]plan.NoteKind {
	kinds := map[resource.Ref]plan.NoteKind{}
	for _, note := range notes {
		if note.Rejects() {
			kinds[note.Resource] = note.Kind
		}
	}
	return kinds
}

// rejectionOf is brief, as the note has the place and the way forward.
func rejectionOf(change *plan.RawChange, note plan.NoteKind) string {
	switch note {
	case "":
		return ""
	case plan.NoteImmutable:
		return change.ImmutableField() + " cannot be changed"
	}
	return "it has an invalid key or value"
}

func actionOf(change *plan.RawChange) consequence.Action {
	switch {
	case change.Hook != nil && hooks.RunsToCompletion(change.Input):
		return consequence.RunHook
	case change.Replaces, change.Strategy == plan.AlwaysReplace, change.Strategy == plan.FallbackOnReplace && change.ImmutableField() != "":
		return consequence.Replace
	case change.Strategy == plan.FallbackOnReplace:
		return consequence.UpdateOrReplace
	case change.Strategy == plan.Orphan, change.Strategy == plan.Skip:
		return consequence.Action(change.Strategy)
	}
	return consequence.Action(change.Op)
}

// dataKeys compares what the server stores, so that a key which moves to stringData is no change.
func dataKeys(change *plan.RawChange) []string {
	kind := change.Object().GroupKind()
	if kind != resource.ConfigMap && kind != resource.Secret {
		return nil
	}
	var before, after resource.Tree
	switch change.Op {
	case plan.Create:
		after = diff.Fold(change.Target).Tree()
	case plan.Update:
		before = diff.Fold(change.Baseline).Tree()
		after = diff.Fold(change.Target).Tree()
	case plan.Delete:
		before = change.Live.Tree()
	}
	var keys []string
	for _, field := range diff.Changes(before, after) {
		if len(field.Path) == 2 && (field.Path[0].Key == "data" || field.Path[0].Key == "binaryData") {
			keys = append(keys, field.Path[1].Key)
		}
	}
	return keys
}
