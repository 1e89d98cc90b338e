package revision

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Undo returns the manifests that put back what a run changed, with the masked values that the plan
// read. They hold the rest of the app as it is. It reports false if the run changed nothing.
func Undo(p *plan.Plan, outcomes []execute.Outcome) (Manifests, bool) {
	versions := p.VersionsBefore()
	current := plan.Current(p.Owned, versions)
	isCurrent := byKey(current)
	objects := []*resource.Object{}
	changed := false
	for i, outcome := range outcomes {
		change := p.Changes[i]
		if !outcome.Applied && !outcome.Uncertain || !change.Writes() && change.Op != plan.Delete {
			continue
		}
		changed = true
		// An old version that was pruned is not brought back, nor is what the cluster had made.
		if change.Op == plan.Update || change.Live != nil && isCurrent[change.Live.Key()] != nil {
			objects = append(objects, before(change))
		}
	}
	restored := byKey(objects)
	for _, obj := range reconstructAll(current) {
		if restored[obj.Key()] == nil {
			objects = append(objects, held(obj))
		}
	}
	return Manifests{Settings: Settings{Versions: versions}, Objects: objects}, changed
}

// before returns the manifest that gives a resource the state in which the change found it.
func before(change *plan.RawChange) *resource.Object {
	last := drift.LastInput(change.Live)
	switch {
	case last == nil && change.Op == plan.Update:
		return asWritten(diff.Undo(change.Fields(), change.Input))
	case last == nil:
		return reconstruct(change.Live)
	}
	// The update also undid edits by hand, and one of them may be what kept the app running.
	edits := slices.DeleteFunc(change.Fields(), func(field diff.FieldChange) bool {
		return !slices.ContainsFunc(change.Drift, func(edit diff.Drift) bool { return edit.Path.Overlaps(field.Path) })
	})
	return asWritten(diff.Undo(edits, withValuesOf(last, change.Live)))
}
