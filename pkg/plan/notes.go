package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// NoteKind says what a note is about.
type NoteKind string

// The kinds of note.
const (
	NoteAdoption   NoteKind = "adoption"
	NoteDrift      NoteKind = "drift"
	NoteDataLoss   NoteKind = "data-loss"
	NoteImmutable  NoteKind = "immutable"
	NoteLeftBehind NoteKind = "left-behind"
	NoteSkipped    NoteKind = "skipped"
	NoteNotReady   NoteKind = "not-ready"
	// NoteInvalid is a value that the server will reject, and NoteUnknownField a field that it will drop.
	NoteInvalid      NoteKind = "invalid"
	NoteUnknownField NoteKind = "unknown-field"
	// NoteKeptFields tells of live fields that stay, and NoteUpdate what an update does that its diff does not show.
	NoteKeptFields NoteKind = "kept-fields"
	NoteUpdate     NoteKind = "update"
	// NoteHook tells of Helm's hooks, and NoteMaskedKeys names the masked keys that change.
	NoteHook       NoteKind = "hook"
	NoteMaskedKeys NoteKind = "masked-keys"
)

// Note is something that a reader of the plan should know. It holds no masked value.
type Note struct {
	Kind NoteKind
	// Resource is zero in a note about the whole plan.
	Resource resource.Ref
	Text     string
}

// Rejects reports whether the note tells of a write that the server will reject.
func (n Note) Rejects() bool { return n.Kind == NoteImmutable || n.Kind == NoteInvalid }

func (p *Plan) note(kind NoteKind, obj *resource.Object, format string, values ...any) {
	p.Notes = append(p.Notes, Note{Kind: kind, Resource: obj.Ref(), Text: fmt.Sprintf(format, values...)})
}

// ReplaceAdvice is the way forward when an immutable field has to change.
const ReplaceAdvice = "To let it be deleted and created again, annotate it with " + resource.AnnotationUpdateStrategy + ": " +
	string(FallbackOnReplace) + ", or pass --apply-default-update-strategy=" + string(FallbackOnReplace)

// noteChanges tells what the table cannot.
func (b *builder) noteChanges() {
	for _, change := range b.plan.Changes {
		if change.Op == Update {
			b.noteUpdate(change)
		}
		if len(change.Drift) > 0 {
			b.noteDrift(change)
		}
		b.noteMaskedKeys(change)
	}
	b.noteHookRuns()
	b.noteKept()
}

func (b *builder) noteUpdate(change *RawChange) {
	if !b.Belongs(change.Live) {
		b.noteAdoption(change.Live)
	}
	switch field := change.ImmutableField(); {
	case field != "" && change.Strategy == "":
		b.plan.note(NoteImmutable, change.Input, "%s must be replaced, because %s cannot be changed. %s", change.Input, field, ReplaceAdvice)
	case change.Replaces && change.Strategy == FallbackOnReplace:
		b.plan.note(NoteUpdate, change.Input, "Replacing %s: it is deleted and created again", change.Input)
	case change.Unrecorded && b.Belongs(change.Live):
		b.plan.note(NoteUpdate, change.Input, "Recording the input of %s: the cluster already has its values", change.Input)
	}
}

// noteDrift makes one note for a resource, with the fields grouped by who changed them.
func (b *builder) noteDrift(change *RawChange) {
	const mostFields = 5
	// A new version has no live object. Its baseline stands for the last version.
	namer := b.Differ.Namer(cmp.Or(change.Live, change.Baseline), change.Input, change.Baseline)
	var endings []string
	fields := map[string][]string{}
	for _, edit := range namer.NameDrift(change.Drift) {
		ending := edit.Cause() + ", " + driftOutcome(change, edit)
		if fields[ending] == nil {
			endings = append(endings, ending)
		}
		fields[ending] = append(fields[ending], edit.Field)
	}
	var sentences []string
	for _, ending := range endings {
		verb := "were"
		if len(fields[ending]) == 1 {
			verb = "was"
		}
		list := strings.Join(resource.Abridge(fields[ending], mostFields), ", ")
		sentences = append(sentences, fmt.Sprintf("%s %s %s", list, verb, ending))
	}
	b.plan.note(NoteDrift, change.Input, "Drift in %s: %s", change.Input, strings.Join(sentences, "; "))
}

func driftOutcome(change *RawChange, edit diff.Drift) string {
	switch {
	case change.Op == Create:
		return "so this new version replaces the last"
	case change.Strategy == Skip:
		return "and will stay so, as updates are skipped"
	case edit.Removes:
		return "and will be removed"
	}
	return "and will be put back"
}

// noteKept counts the fields that stay for others. A claim is named, as its size is the input's own wish.
func (b *builder) noteKept() {
	count := 0
	for _, change := range slices.Concat(b.plan.Changes, b.plan.Unchanged) {
		for _, kept := range change.Kept {
			if kept.Reason.Name == rebase.GrownClaimRule {
				b.plan.note(NoteKeptFields, change.Input, "Keeping the size of %s: it has grown beyond the input's, and cannot shrink", change.Input)
			}
			if kept.ForOthers {
				count++
			}
		}
	}
	if count == 0 {
		return
	}
	text := fmt.Sprintf("Keeping %d fields that others wrote; --explain lists them", count)
	if count == 1 {
		text = "Keeping 1 field that others wrote; --explain names it"
	}
	b.plan.Notes = append(b.plan.Notes, Note{Kind: NoteKeptFields, Text: text})
}

// SplitNotes returns the texts of the notes that tell of data loss, and of the others. Among the
// others, those of one kind stand together, and those that say the same of several resources are one.
func SplitNotes(notes []Note) (losses, others []string) {
	var rest []Note
	for _, note := range notes {
		if note.Kind == NoteDataLoss {
			losses = append(losses, note.Text)
		} else {
			rest = append(rest, note)
		}
	}
	for _, group := range groupNotes(rest) {
		others = append(others, group.texts()...)
	}
	return losses, others
}

// noteGroup is notes whose texts differ only in the resource that they name.
type noteGroup []Note

func groupNotes(notes []Note) []noteGroup {
	var groups []noteGroup
	groupOf := map[string]int{}
	kindOrder := map[NoteKind]int{}
	for _, note := range notes {
		if _, seen := kindOrder[note.Kind]; !seen {
			kindOrder[note.Kind] = len(kindOrder)
		}
		pattern := note.about("\x00")
		if _, seen := groupOf[pattern]; !seen {
			groupOf[pattern] = len(groups)
			groups = append(groups, nil)
		}
		groups[groupOf[pattern]] = append(groups[groupOf[pattern]], note)
	}
	slices.SortStableFunc(groups, func(a, b noteGroup) int { return cmp.Compare(kindOrder[a[0].Kind], kindOrder[b[0].Kind]) })
	return groups
}

// about returns the text with another subject in place of the resource.
func (n Note) about(subject string) string {
	return strings.Replace(n.Text, n.Resource.String(), subject, 1)
}

func (g noteGroup) texts() []string {
	const fewestToJoin = 3
	if len(g) < fewestToJoin || g[0].about("") == g[0].Text {
		texts := make([]string, len(g))
		for i, note := range g {
			texts[i] = note.Text
		}
		return texts
	}
	text := g[0].about(fmt.Sprintf("each of %d resources", len(g)))
	names := map[string][]string{}
	for _, note := range g {
		scope := "cluster"
		if note.Resource.Namespace != "" {
			scope = "namespace " + note.Resource.Namespace
		}
		names[scope] = append(names[scope], strings.ToLower(note.Resource.Kind)+"/"+note.Resource.Name)
	}
	text = strings.ToUpper(text[:1]) + text[1:]
	for _, scope := range resource.SortedKeys(names) {
		text += "\n- " + resource.Printable(scope+": "+strings.Join(names[scope], ", "), "")
	}
	return []string{text}
}
