package app

import (
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Edit is a way in which a resource differs from what was deployed.
type Edit struct {
	resource.Ref
	// Change is "changed" or "added" for a field, and "deleted" for the whole resource.
	Change string `json:"change"`
	Field  string `json:"field"`
	// By is the field manager, and Time its last write. The cluster keeps neither for what was removed.
	By   string    `json:"by"`
	Time time.Time `json:"time,omitzero"`
}

// FieldEdit returns the edit of one field. It must have been through diff.Namer.NameDrift.
func FieldEdit(ref resource.Ref, drift diff.Drift) Edit {
	edit := Edit{Ref: ref, Change: "changed", Field: drift.Field, By: drift.Manager, Time: drift.Time}
	if drift.Added {
		edit.Change = "added"
	}
	return edit
}

// Deletion returns the edit of having deleted a resource.
func Deletion(ref resource.Ref) Edit { return Edit{Ref: ref, Change: "deleted"} }

// EditsUndone returns the edits by hand that a run has undone, and that putting the run back restores.
func (s Snapshot) EditsUndone(p *plan.Plan, differ diff.Differ, outcomes []execute.Outcome) []Edit {
	intent := s.Inventory.Intent
	if intent == nil {
		intent = &Intent{}
	}
	listed := map[resource.Key]bool{}
	for _, ref := range s.Inventory.Resources {
		listed[ref.Key()] = !intent.IsExpendable(ref)
	}
	edits := slices.Clone(intent.Restored)
	for i, outcome := range outcomes {
		change := p.Changes[i]
		switch ref := change.Object().Ref(); {
		case change.Op == plan.Create && listed[ref.Key()]:
			edits = append(edits, Deletion(ref))
		case change.Op == plan.Update && (outcome.Applied || outcome.Uncertain):
			for _, drift := range differ.Namer(change.Live, change.Input).NameDrift(change.Drift) {
				edits = append(edits, FieldEdit(ref, drift))
			}
		}
	}
	return edits
}

// RestoredOutside returns the restored edits of the resources that a partial plan leaves out.
func (i Intent) RestoredOutside(p *plan.Plan) []Edit {
	planned := slices.Concat(p.Changes, p.Unchanged)
	return slices.DeleteFunc(slices.Clone(i.Restored), func(edit Edit) bool {
		return slices.ContainsFunc(planned, func(change *plan.RawChange) bool { return change.Object().Key() == edit.Key() })
	})
}
