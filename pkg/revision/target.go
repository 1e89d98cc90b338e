package revision

import (
	"errors"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Target returns the revision with this number or, for 0, the newest successful one before the latest.
func (h History) Target(number int) (Revision, error) {
	if number != 0 {
		return find(h.Revisions, number)
	}
	for i := len(h.Revisions) - 2; i >= 0; i-- {
		if h.Revisions[i].Result == Succeeded {
			return h.Revisions[i], nil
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

// DefaultNotices warn where the default target is not a step further back.
func (h History) DefaultNotices(target Revision) []string {
	latest := h.Revisions[len(h.Revisions)-1]
	switch {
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
