package revision

import (
	"fmt"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// MostKept is how many revisions an app has at most.
const MostKept = 10

// Archive is an app's revisions with their manifests. It is a value: an edit reaches the cluster only through a Store.
type Archive struct {
	// entries and parts are oldest first.
	entries []entry
	parts   []part
}

type entry struct {
	Revision Revision `json:"revision"`
	// Change is the start of the change in the app's record that the revision belongs to.
	Change  time.Time `json:"change"`
	Extents []extent  `json:"extents"`
}

// Revisions returns the app's revisions, oldest first. If the record's last change stored none, as
// kapp's do not, the last one stands for that change.
func (a Archive) Revisions(record app.Record, now time.Time) []Revision {
	var revisions []Revision
	for _, e := range a.entries {
		isLastChange := e.Change.Equal(record.Spec.LastChange.StartedAt)
		switch {
		case e.Revision.Result == Running && isLastChange:
			e.Revision.Result = ResultOf(record, now)
		case e.Revision.Result == Running:
			e.Revision.Result = Abandoned
		case e.Revision.Result == Succeeded && isLastChange && record.Abandoned(now):
			e.Revision.Result = Abandoned // it died in its closing writes, and the record has the last word
		}
		revisions = append(revisions, e.Revision)
	}
	if missing, found := a.Unrecorded(record, now); found {
		revisions = append(revisions, missing)
	}
	return revisions
}

// Unrecorded returns a revision for the record's last change, if that stored none.
func (a Archive) Unrecorded(record app.Record, now time.Time) (Revision, bool) {
	last := record.Spec.LastChange
	if !record.Stored() || last.StartedAt.IsZero() || len(a.entries) > 0 && a.entries[len(a.entries)-1].Change.Equal(last.StartedAt) {
		return Revision{}, false
	}
	r := Revision{Number: a.NextNumber(), Time: last.StartedAt, Tool: record.LastTool(), Reconstructed: true, Result: ResultOf(record, now)}
	r.Delete = last.IsDelete()
	r.Changes = []Change{}
	return r, true
}

// NextNumber returns the number that the next revision gets.
func (a Archive) NextNumber() int {
	if len(a.entries) == 0 {
		return 1
	}
	return a.entries[len(a.entries)-1].Revision.Number + 1
}

// With returns the archive with one more revision, which belongs to the record's last change.
func (a Archive) With(r Revision, manifests Manifests, record app.Record) Archive {
	r.Number = a.NextNumber()
	r.Message = shorten(r.Message)
	return a.with(entry{Revision: r, Change: record.Spec.LastChange.StartedAt}, manifests.encode())
}

func (a Archive) with(e entry, text []byte) Archive {
	extents, parts := share(text, a.parts)
	e.Extents = extents
	a.entries = append(slices.Clip(a.entries), e)
	for _, p := range parts {
		if indexOf(a.parts, p.name) < 0 {
			a.parts = append(slices.Clip(a.parts), p)
		}
	}
	return a
}

// WithLatest returns the archive with an edit of its latest revision.
func (a Archive) WithLatest(edit func(Revision) Revision) Archive {
	if len(a.entries) == 0 {
		return a
	}
	a.entries = slices.Clone(a.entries)
	latest := &a.entries[len(a.entries)-1]
	latest.Revision = edit(latest.Revision)
	return a
}

// Settled returns the archive with a result for each revision whose run did not record one.
func (a Archive) Settled(record app.Record, now time.Time) Archive {
	revisions := a.Revisions(record, now)
	a.entries = slices.Clone(a.entries)
	for i := range a.entries {
		a.entries[i].Revision = revisions[i]
	}
	return a
}

// Trimmed returns the archive with its last revisions only. The last good one stays in place of the
// oldest, so that a series of failures leaves a way back.
func (a Archive) Trimmed(keep int) Archive {
	keep = max(0, min(keep, MostKept, len(a.entries)))
	kept := slices.Clone(a.entries[len(a.entries)-keep:])
	succeeded := func(e entry) bool { return e.Revision.Result == Succeeded }
	if keep > 1 && !slices.ContainsFunc(kept[:keep-1], succeeded) {
		for _, e := range a.entries[:len(a.entries)-keep] {
			if succeeded(e) {
				kept[0] = e
			}
		}
	}
	needed := map[string]bool{}
	for _, e := range kept {
		for _, extent := range e.Extents {
			needed[extent.Part] = true
		}
	}
	return Archive{entries: kept, parts: slices.DeleteFunc(slices.Clone(a.parts), func(p part) bool { return !needed[p.name] })}
}

// Manifests returns what a stored revision consisted of.
func (a Archive) Manifests(number int) (Manifests, error) {
	text := a.text(number)
	if len(text) == 0 {
		return Manifests{}, fmt.Errorf("The manifests of revision %d are not stored", number)
	}
	return decodeManifests(text, number)
}

// text returns a revision's encoded manifests, or nothing if they are not stored whole.
func (a Archive) text(number int) []byte {
	at := slices.IndexFunc(a.entries, func(e entry) bool { return e.Revision.Number == number })
	if at < 0 {
		return nil
	}
	return assemble(a.entries[at].Extents, a.parts)
}

// LatestConfigs returns the Config documents of the latest revision, and whether that is stored.
func (a Archive) LatestConfigs() ([]*resource.Object, bool) {
	manifests, err := a.Manifests(a.NextNumber() - 1)
	return manifests.Configs(), err == nil
}

// Masked returns the archive without the values that a masker hides, for when an app gains a mask rule.
func (a Archive) Masked(masker *mask.Masker) Archive {
	var masked Archive
	for _, e := range a.entries {
		var text []byte
		if manifests, err := a.Manifests(e.Revision.Number); err == nil {
			text = manifests.Masked(masker).encode()
		}
		e.Revision.Cause = masker.Scrub(e.Revision.Cause)
		masked = masked.with(e, text)
	}
	return masked
}
