package plan

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
)

// noteVerdicts says what each deletion takes along, and in one line that the others take nothing.
func (p *Plan) noteVerdicts(changes []*RawChange, unlisted []resource.GroupKind) {
	harmless := false
	var finalizers []string
	for _, change := range changes {
		action := change.forGuard().Action
		if change.Live.GroupKind() == resource.StatefulSet && action == guard.Replace {
			p.note(NoteKept, change.Live, "Replacing %s without its claims. The new one takes over its Pods", change.Live)
		}
		verdict := change.Verdict
		if verdict == nil {
			continue
		}
		p.noteVerdict(change.Live, verdict)
		switch {
		case action != guard.Delete && action != guard.Replace:
		case len(verdict.Finalizers) > 0:
			finalizers = append(finalizers, verdict.Finalizers...)
		case len(verdict.Losses)+len(verdict.Unread) == 0:
			harmless = true
		}
	}
	noteAll := func(kind NoteKind, text string) {
		p.Notes = append(p.Notes, Note{Kind: kind, Text: resource.Printable(text, "")})
	}
	if len(finalizers) > 0 {
		slices.Sort(finalizers)
		noteAll(NoteUnchecked, "The deletions run these finalizers, whose operators may remove more: "+strings.Join(slices.Compact(finalizers), ", "))
	}
	switch {
	case len(unlisted) > 0:
		noteAll(NoteUnchecked, "Dependents may go along unseen, as these kinds cannot be listed: "+strings.Join(guard.Texts(unlisted), ", "))
	case !harmless:
	case slices.ContainsFunc(p.Notes, func(note Note) bool { return note.Kind == NoteDataLoss || note.Kind == NoteUnchecked }):
		noteAll(NoteNoLoss, "Nothing that holds data goes along with the other deleted resources")
	default:
		noteAll(NoteNoLoss, "Nothing that holds data goes along with the deleted resources")
	}
}

var lossHeadings = map[guard.Action]string{
	guard.Delete:            "Deleting %s takes with it:\n%s",
	guard.Replace:           "Replacing %s takes with it:\n%s",
	guard.ReplaceIfRejected: "If %s has to be replaced, it takes with it:\n%s",
	guard.Update:            "Updating %s takes with it:\n%s",
}

func (p *Plan) noteVerdict(live *resource.Object, verdict *guard.Verdict) {
	var forbidden []string
	lost := guard.LossTexts(verdict.Losses)
	for _, unread := range verdict.Unread {
		if unread.Forbidden {
			forbidden = append(forbidden, resource.GroupKind{Group: unread.Group, Kind: unread.Kind}.String())
		} else {
			lost = append(lost, unread.String())
		}
	}
	if len(forbidden) > 0 {
		lost = slices.Insert(lost, 0, "any object of the kinds that you may not list: "+strings.Join(forbidden, ", "))
	}
	switch {
	case verdict.Stay != nil:
		p.note(NoteKept, live, "Keeping %s, because %s", live, verdict.Stay)
	case len(verdict.After) > 0:
		p.note(NoteUnchecked, live, "Deleting %s is checked again after the deletions that may clear it. As it is, it would take with it:\n%s",
			live, resource.Bulleted(lost))
	case verdict.Refusal != nil:
		return // it stands only if the update is rejected
	case len(lost) > 0:
		p.note(NoteDataLoss, live, lossHeadings[verdict.Action], live, lossList(lost, verdict))
	}
	if verdict.Action == guard.ReplaceIfRejected {
		return
	}
	for _, release := range verdict.Releases {
		p.note(NoteKept, live, "Keeping %s, which would go with %s, by removing its ownerReferences", release.Resource, live)
	}
}

// noteErasures tells of the fields that CRD updates have been allowed to erase.
func (p *Plan) noteErasures(changes []*RawChange, verdicts []*guard.Verdict) {
	for _, verdict := range verdicts {
		at := slices.IndexFunc(changes, func(change *RawChange) bool { return change.Live.Ref() == verdict.Resource })
		change := changes[at]
		if change.Verdict == nil {
			change.Verdict = verdict
		}
		change.Verdict.Erased = verdict.Erased
		lost := slices.Concat(guard.Texts(verdict.Erased), guard.Texts(verdict.Unread))
		p.note(NoteDataLoss, change.Live, lossHeadings[guard.Update], change.Live, lossList(lost, verdict))
	}
}

func lossList(lost []string, verdict *guard.Verdict) string {
	if verdict.AllowedByAnnotation {
		return resource.Bulleted(lost) + "\nThe annotation " + resource.AnnotationAllowDataLoss + " allows this"
	}
	return resource.Bulleted(lost)
}
