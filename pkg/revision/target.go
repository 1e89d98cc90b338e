package revision

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Target returns the revision with this number or, for 0, the newest successful one before the latest.
// If the latest only repeated a deploy, it looks before the first of those.
func (h History) Target(number int) (Revision, error) {
	if number != 0 {
		return find(h.Revisions, number)
	}
	for _, end := range []int{h.firstOfRepeats(), len(h.Revisions) - 1} {
		for i := end - 1; i >= 0; i-- {
			if h.Revisions[i].Result == Succeeded {
				return h.Revisions[i], nil
			}
		}
	}
	record := h.store.Record()
	text := fmt.Sprintf("App '%s' (namespace: %s) has no successful revision before its latest", record.Name, record.Namespace)
	if len(h.Revisions) < 2 {
		return Revision{}, errors.New(text + ", so there is nothing to go back to")
	}
	before := h.Revisions[len(h.Revisions)-2]
	return Revision{}, fmt.Errorf("%s. To go back to revision %d (%s) all the same, pass --to %[2]d", text, before.Number, before.Result)
}

// firstOfRepeats returns the position of the revision that brought the latest one's input. After a
// failure or a rollback nothing counts as a repeat, as the way back then is to that same input.
func (h History) firstOfRepeats() int {
	at := len(h.Revisions) - 1
	if at < 0 || h.Revisions[at].Result != Succeeded {
		return at
	}
	for at > 0 && h.repeats(h.Revisions[at], h.Revisions[at-1]) {
		at--
	}
	return at
}

// repeats reports whether a deploy had the input of the one before, as when a pipeline runs twice and
// creates an expired Job again.
func (h History) repeats(r, before Revision) bool {
	changesMasked := slices.ContainsFunc(r.Changes, func(change Change) bool { return len(change.MaskedFields) > 0 })
	if r.Rollback || changesMasked || r.MoreChanges > 0 {
		return false
	}
	text := h.archive.text(r.Number)
	return len(text) > 0 && bytes.Equal(text, h.archive.text(before.Number))
}

// DefaultNotices warn where the default target is not one step further back.
func (h History) DefaultNotices(target Revision) []string {
	latest := h.Revisions[len(h.Revisions)-1]
	first := h.Revisions[h.firstOfRepeats()]
	switch {
	case target.Number < first.Number && first.Number < latest.Number:
		return []string{fmt.Sprintf("Revision %d only repeated revision %d, so this goes back to before both", latest.Number, first.Number)}
	case !latest.Rollback || latest.Result != Succeeded:
		return nil
	case latest.RollbackTo != 0 && latest.RollbackTo < target.Number:
		return []string{"The latest revision is itself a rollback, and this one undoes it. To go further back, pass --to"}
	}
	return []string{"The app has already been rolled back. To go further back, pass --to"}
}

// MaskedSince returns the masked fields that later revisions have changed, by resource.
func (h History) MaskedSince(number int) map[resource.Key][]string {
	changed := map[resource.Key][]string{}
	for _, r := range h.Revisions {
		for _, change := range r.Changes {
			if r.Number > number && len(change.MaskedFields) > 0 {
				fields := slices.Concat(changed[change.Key()], change.MaskedFields)
				changed[change.Key()] = slices.Compact(slices.Sorted(slices.Values(fields)))
			}
		}
	}
	return changed
}
