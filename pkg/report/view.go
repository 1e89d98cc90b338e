package report

import (
	"slices"
	"strings"
	"sync"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// view is a plan as people review it. The summary, the comment and the page all show one.
type view struct {
	// entries has the changes that do more than wait, in the plan's order.
	entries []entry
	effects []consequence.Effects
	// lines count their changes by the position in entries.
	lines []consequence.Line
	// namespace is the one that the lines leave out of names.
	namespace string
	// notes are all but those of data loss, which lead each form.
	notes []string
	// noLoss is the guard's word that the deletions take nothing along, or "".
	noLoss string
}

// entry is one change.
type entry struct {
	Sides
	// node is the change's position in the plan.
	node        int
	effects     *consequence.Effects
	destructive bool
}

func (r *Report) view() (view, error) {
	v := view{entries: make([]entry, 0, len(r.raw.Changes))}
	acting := make([]Sides, 0, len(r.raw.Changes))
	for node, sides := range r.source().Sides(true) {
		if sides.Change.Op != plan.Noop {
			acting = append(acting, sides)
			v.entries = append(v.entries, entry{Sides: sides, node: node})
		}
	}
	var err error
	v.effects, err = consequence.Of(consequencePlan(r.plan, acting))
	if err != nil {
		return view{}, err
	}
	losing := map[resource.Key]bool{}
	for _, note := range r.raw.Notes {
		switch note.Kind {
		case plan.NoteDataLoss:
			losing[note.Resource.Key()] = true
		case plan.NoteNoLoss:
			v.noLoss = note.Text + "."
		default:
			v.notes = append(v.notes, note.Text)
		}
	}
	var stale []consequence.Reader
	for i, effects := range v.effects {
		stale = append(stale, effects.Stale...)
		v.entries[i].effects = &v.effects[i]
		v.entries[i].destructive = effects.Action.Destroys() || losing[effects.Ref.Key()]
	}
	if len(stale) > 0 {
		v.notes = slices.Insert(v.notes, 0, consequence.StaleAdvice(stale))
	}
	v.namespace = consequence.UsualNamespace(v.effects)
	v.lines = consequence.Lines(v.effects, v.namespace)
	return v, nil
}

func (v view) headline() string {
	sentences := consequence.Headline(v.effects)
	switch {
	case v.noLoss != "":
		sentences = slices.Insert(sentences, 1, v.noLoss)
	case slices.ContainsFunc(v.entries, func(e entry) bool { return e.destructive }) &&
		!slices.ContainsFunc(v.effects, func(e consequence.Effects) bool { return e.Action.Destroys() }):
		sentences[0] = "An update destroys data."
	}
	if refusal := consequence.Refusal(v.effects); refusal != "" {
		sentences = slices.Insert(sentences, 0, refusal)
	}
	return strings.Join(sentences, " ")
}

// gravestFirst returns the entries in the order of the lines, after all that are rejected or destructive.
func (v view) gravestFirst() []entry {
	var grave []entry
	others := make([]entry, 0, len(v.entries))
	for _, line := range v.lines {
		for _, at := range line.Changes {
			if e := v.entries[at]; e.destructive || line.Rank == consequence.Rejected {
				grave = append(grave, e)
			} else {
				others = append(others, e)
			}
		}
	}
	return slices.Insert(others, 0, grave...)
}

// consequencePlan hands the model what it may see of a plan.
func consequencePlan(p *deploy.Plan, changes []Sides) consequence.Plan {
	masked := consequence.Plan{Changes: make([]consequence.Change, 0, len(changes))}
	rejecting := rejectingNotes(p.Unmasked().Notes)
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

// StaleNotes says which Pods keep running on a ConfigMap or a Secret that the plan changes. It is for
// output without a summary, and costs nothing for a plan that changes neither.
func StaleNotes(p *deploy.Plan) []string {
	hasPods := slices.ContainsFunc(p.Unmasked().Owned, func(live *resource.Object) bool { return consequence.NeedsLive(live.GroupKind()) })
	if !hasPods || !slices.ContainsFunc(p.Unmasked().Changes, func(change *plan.RawChange) bool { return len(dataKeys(change)) > 0 }) {
		return nil
	}
	var acting []Sides
	for _, change := range p.Changes {
		if change.Op != plan.Noop {
			acting = append(acting, Sides{Change: change.Unmasked(), Before: change.Baseline, After: change.Target})
		}
	}
	readers := consequence.StaleReaders(consequencePlan(p, acting))
	var notes []string
	var stale []consequence.Reader
	for at, sides := range acting {
		stale = append(stale, readers[at]...)
		if len(readers[at]) > 0 {
			notes = append(notes, "Changing "+sides.Change.Object().String()+"; "+consequence.StaleText(readers[at]))
		}
	}
	if len(notes) == 0 {
		return nil
	}
	const mostNotes = 10
	return append(resource.Abridge(notes, mostNotes), consequence.StaleAdvice(stale))
}

// splitNote returns a note's first line, and the items of the list that follows it.
func splitNote(note string) (first string, items []string) {
	lines := strings.Split(note, "\n")
	for _, line := range lines[1:] {
		items = append(items, strings.TrimPrefix(line, "- "))
	}
	return lines[0], items
}

// imageUse is one change of an image, with all the resources that make it.
type imageUse struct {
	from, to  string
	resources []string
}

func (u imageUse) where() string { return strings.Join(resource.Abridge(u.resources, 3), ", ") }

func imageUses(v view) []imageUse {
	var uses []imageUse
	position := map[[2]string]int{}
	for _, e := range v.effects {
		for _, image := range e.Images {
			key := [2]string{image.From, image.To}
			if _, found := position[key]; !found {
				position[key] = len(uses)
				uses = append(uses, imageUse{from: image.From, to: image.To})
			}
			use := &uses[position[key]]
			use.resources = append(use.resources, consequence.Name(e.Ref))
		}
	}
	return uses
}

var signs = [...]string{textdiff.Same: "  ", textdiff.Removed: "- ", textdiff.Added: "+ "}

func (s Sides) sections(context int) ([]treediff.Section, error) {
	var before, after resource.Tree
	if s.Before != nil {
		before = s.Before.Tree()
	}
	if s.After != nil {
		after = s.After.Tree()
	}
	return treediff.Sections(before, after, context)
}
