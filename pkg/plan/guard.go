package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
)

// The kinds of note on what the guard found, besides NoteDataLoss.
const (
	// NoteNoLoss says that deletions take no data along.
	NoteNoLoss NoteKind = "no-loss"
	// NoteKept is about an object that outlives a deletion which would have taken it.
	NoteKept NoteKind = "kept"
	// NoteUnchecked says what the guard could not look at, or has to look at again.
	NoteUnchecked NoteKind = "unchecked"
	// NoteAnnotation is about a keep mark whose value keeps nothing.
	NoteAnnotation NoteKind = "annotation"
)

// DestroysData reports whether the change deletes an object that holds data, or takes one along.
func (c *RawChange) DestroysData() bool { return c.Removes() && c.Verdict.HoldsData() }

// Protects reports whether an object must survive a deletion that the guard has not judged.
func (p *Plan) Protects(live *resource.Object) bool {
	return guard.Protects(live) && !p.request.AllowDataLoss
}

// guarded returns the changes to live objects.
func (p *Plan) guarded() []*RawChange {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c *RawChange) bool { return c.Op != Delete && (c.Op != Update || !c.Writes()) })
}

// GuardRequest returns the plan as the guard takes it.
func (p *Plan) GuardRequest() guard.Request {
	r := p.request
	request := guard.Request{
		Input:           slices.Concat(p.Declared, r.Group.Input),
		Live:            slices.Concat(r.Labelled, r.Named),
		Belongs:         r.Belongs,
		Record:          r.Record,
		DeleteRequested: r.Deleting,
		RecordGoes:      r.Deleting && !p.Partial,
		AllowDataLoss:   r.AllowDataLoss,
	}
	for _, change := range p.guarded() {
		request.Changes = append(request.Changes, change.forGuard())
	}
	for _, change := range p.Changes {
		if change.Op == Create && change.Live != nil && change.Hook == nil {
			request.Recreated = append(request.Recreated, change.Live.Key())
		}
	}
	return request
}

func (c *RawChange) forGuard() guard.Change {
	change := guard.Change{Action: guard.Update, Live: c.Live, Target: c.Target}
	switch {
	case c.Strategy == Orphan:
		change.Action = guard.Orphan
	case c.Op == Delete:
		change.Action = guard.Delete
	case c.Strategy == AlwaysReplace:
		change.Action = guard.Replace
	case c.Strategy == FallbackOnReplace:
		change.Action = guard.ReplaceIfRejected
		change.Cause = c.certainRejection()
		if change.Cause != "" || c.Replaces {
			change.Action = guard.Replace
		}
	}
	return change
}

// ImmutableField returns a field that the update changes although the server will not allow that,
// or "". A CRD can be corrected until it is established, which only its live status tells.
func (c *RawChange) ImmutableField() string {
	if c.Live != nil && c.Live.GroupKind() == resource.CRD && !isEstablished(c.Live) {
		return ""
	}
	return c.Result.ImmutableField()
}

func isEstablished(crd *resource.Object) bool {
	return slices.ContainsFunc(resource.Maps(crd.Tree(), "status", "conditions"), func(condition resource.Tree) bool {
		return resource.String(condition, "type") == "Established" && resource.String(condition, "status") == "True"
	})
}

// certainRejection returns why the server is known to reject an update, or "".
func (c *RawChange) certainRejection() string {
	if field := c.ImmutableField(); field != "" {
		return field + " is immutable"
	}
	if dropped := guard.DroppedVersions(c.Live, c.Target); len(dropped) > 0 {
		return "spec.versions lacks " + strings.Join(dropped, ", ") + ", which status.storedVersions lists"
	}
	return ""
}

// Guard enters what the guard made of GuardRequest, and of its CRD updates, into the plan. It
// returns the refusals.
func (p *Plan) Guard(report *guard.Report, crdUpdates []*guard.Verdict) error {
	guarded := p.guarded()
	var refusals []error
	kept := map[resource.Key]bool{}
	reorder := false
	for i, verdict := range report.Verdicts {
		if verdict == nil {
			continue
		}
		change := guarded[i]
		change.Verdict = verdict
		if verdict.Stay != nil {
			change.Strategy = Orphan
			kept[change.Live.Key()] = true
		}
		for _, release := range verdict.Releases {
			kept[release.Resource.Key()] = true
		}
		if len(verdict.After) > 0 {
			reorder = true
		} else if verdict.Refusal != nil && verdict.Action != guard.ReplaceIfRejected {
			refusals = append(refusals, verdict.Refusal)
		}
	}
	for _, verdict := range crdUpdates {
		if verdict.Refusal != nil {
			refusals = append(refusals, verdict.Refusal)
		}
	}
	if len(refusals) > 0 {
		return errors.Join(refusals...)
	}
	p.noteVerdicts(guarded, report.Unlisted)
	p.noteErasures(guarded, crdUpdates)
	for _, change := range guarded {
		masked := p.Masked(change)
		masked.Strategy = change.Strategy
		masked.Verdict = change.Verdict
	}
	if len(kept) == 0 && !reorder {
		return nil
	}
	b := &builder{Request: p.request, plan: p}
	b.stopAwaitingSurvivors(kept)
	return p.buildGraph()
}

// obstacles returns, for each change, the positions of the deletions that have to come first: those
// that its verdict names, and those of autoscalers that would undo it.
func (p *Plan) obstacles() map[*RawChange][]int {
	deletions := map[resource.Key]int{}
	for i, change := range p.Changes {
		if change.Op == Delete {
			deletions[change.Live.Key()] = i
		}
	}
	obstacles := p.prunedAutoscalers()
	for _, change := range p.Changes {
		if change.Verdict != nil {
			for _, key := range change.Verdict.After {
				obstacles[change] = append(obstacles[change], deletions[key])
			}
		}
	}
	return obstacles
}
