package plan

import (
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Compare pairs two sets of manifests as they are written, without a cluster and without rules.
// Unchanged resources are among the changes, as noops.
func Compare(after, before []*resource.Object) []*RawChange {
	unpaired := make(map[resource.Key]*resource.Object, len(before))
	for _, obj := range before {
		unpaired[obj.Key()] = obj
	}
	var changes []*RawChange
	for _, obj := range after {
		old := unpaired[obj.Key()]
		delete(unpaired, obj.Key())
		change := &RawChange{Op: Update, Wait: WaitNoop, Input: obj, Live: old, Result: diff.Result{Target: obj, Baseline: old}}
		if old == nil {
			change.Op = Create
		} else if resource.Equal(old.Tree(), obj.Tree()) {
			change.Op = Noop
		}
		changes = append(changes, change)
	}
	for _, obj := range before {
		if unpaired[obj.Key()] == obj {
			changes = append(changes, &RawChange{Op: Delete, Wait: WaitNoop, Live: obj})
		}
	}
	return changes
}
