package report

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/deploy"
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
	var others []plan.Note
	for _, note := range r.raw.Notes {
		switch note.Kind {
		case plan.NoteDataLoss:
			losing[note.Resource.Key()] = true
		case plan.NoteNoLoss:
			v.noLoss = note.Text + "."
		default:
			others = append(others, note)
		}
	}
	_, v.notes = plan.SplitNotes(others)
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
		if e.Repeated {
			continue
		}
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
