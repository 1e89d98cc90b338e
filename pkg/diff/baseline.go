package diff

import (
	"cmp"
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// baselineBuilder looks at each field in which the target differs from the live object.
type baselineBuilder struct {
	*comparison
	history *drift.History
	// rollback is zero if there was none.
	rollback drift.Rollback
	result   Result
	// shown has the paths of the fields that the update changes.
	shown map[string]bool
	// changes counts those that call for an update, and additions the ones among them that others added.
	changes, additions int
}

// withBaseline fills in what an update changes, and whose edits it undoes.
func (c *comparison) withBaseline(result Result, rollback drift.Rollback) Result {
	b := baselineBuilder{comparison: c, history: c.request.History, rollback: rollback, result: result, shown: map[string]bool{}}
	baseline := b.history.Merge(Fold(result.Target), b.shows)
	if b.changes == 0 {
		return b.result
	}
	b.result.Changed = true
	b.result.OnlyRemovesAdditions = b.additions == b.changes
	b.result.Baseline = unfold(baseline, result.Target, cmp.Or(c.last, result.Target))
	b.result.Kept = slices.DeleteFunc(result.Kept, func(kept rebase.Kept) bool { return b.shown[kept.Path.String()] })
	sortByPath(b.result.Drift)
	return b.result
}

// shows reports whether the update changes a field.
func (b *baselineBuilder) shows(f drift.Field) bool {
	if b.history.Settled(f) {
		resent := b.resends(f)
		if resent {
			b.changes++
		}
		return resent
	}
	owner := b.history.Owner(f)
	sameInput := resource.Equal(f.Want, f.Last)
	if b.request.Replacing && owner == drift.Admission && sameInput {
		return false // admission will see the new object as it saw the old one
	}
	b.shown[f.Path.String()] = true
	// Admission could only add such a field again, so it is no reason to update.
	if sameInput && (owner == drift.Admission || b.mayChangeFreely(f.Path)) && !b.live.Transient() {
		return true
	}
	b.changes++
	if f.Want == nil && f.Last == nil && owner.IsOther() {
		b.additions++
	}
	if edit, isDrift := b.driftOf(f, owner); isDrift {
		b.result.Drift = append(b.result.Drift, edit)
	}
	return true
}

// driftOf returns the edit that changing a field undoes, if it undoes one.
func (b *baselineBuilder) driftOf(f drift.Field, owner drift.Owner) (Drift, bool) {
	edit := Drift{Path: slices.Clone(f.Path), Added: f.Want == nil && f.Last == nil, Removes: f.Want == nil}
	if f.Live == nil && f.Shape == drift.KeyedItem {
		edit.missingItem = f.Want
	}
	if !owner.IsOther() {
		// The stored input went back with the rollback, so it does not tell what the object had before.
		edit.Added = edit.Removes
		return edit.by(b.rollback.By), b.rollback.Wrote(f) && !f.InRemovedItem
	}
	if f.InRemovedItem && edit.Added && owner == drift.Controller {
		return Drift{}, false // it would have stayed, had the input kept the item
	}
	if b.wasNeverStored(f) {
		return Drift{}, false
	}
	manager := b.history.ManagerOf(f)
	return edit.by(manager), b.history.KnowsLastInput() || b.live.Transient() && b.history.IsEditor(manager)
}

// wasNeverStored tells a field that the server dropped from one that was removed. A fingerprint does that by itself.
func (b *baselineBuilder) wasNeverStored(f drift.Field) bool {
	if b.live.Fingerprint != nil || !b.history.KnowsLastInput() || !b.history.MayBeUnknownToServer(f) {
		return false
	}
	if b.live.SchemaHas == nil {
		b.result.Needs.Schema = true
		return false
	}
	return !b.live.SchemaHas(f.Path)
}

// resends reports whether the server, which dropped a field, has come to know it.
func (b *baselineBuilder) resends(f drift.Field) bool {
	if !b.history.MayBeUnknownToServer(f) {
		return false
	}
	triedBefore := b.history.WasSentAgain(f)
	if !triedBefore && b.live.SchemaHas == nil {
		b.result.Needs.Schema = true
		return false
	}
	if !triedBefore && !b.live.SchemaHas(f.Path) {
		return false
	}
	b.result.Marks = append(b.result.Marks, b.history.MarkSentAgain(f))
	return !triedBefore
}

func (b *baselineBuilder) mayChangeFreely(field resource.Path) bool {
	return slices.ContainsFunc(b.differ.Config.LastAppliedExclusions, func(rule config.PathRule) bool {
		return len(rule.Path) <= len(field) && rule.Path.Overlaps(field) && rule.Matches(b.live.Object)
	})
}
