package validate

import (
	"cmp"
	"slices"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// newestVersions has the newest live version of each versioned resource, by its unversioned key.
type newestVersions map[resource.Key]*resource.Object

func newestVersionsOf(p *plan.Plan) newestVersions {
	newest := newestVersions{}
	for _, live := range plan.Newest(p.Owned) {
		if base, _, versioned := prepare.SplitVersion(live); versioned {
			newest[base] = live
		}
	}
	return newest
}

// lastInput returns the input from which davit, kapp or kubectl last wrote the resource, or nil.
func (n newestVersions) lastInput(change *plan.RawChange) resource.Tree {
	base, _, _ := prepare.SplitVersion(change.Input)
	live := cmp.Or(change.Live, n[base])
	if live == nil {
		return nil
	}
	last := drift.LastInput(live)
	if last == nil {
		return nil
	}
	return last.Tree()
}

// hasField reports whether a tree has a field in any item of the lists on its path, as items move.
func hasField(tree resource.Tree, field resource.Path) bool {
	anyItem := slices.Clone(field)
	for i, part := range anyItem {
		if part.InList() {
			anyItem[i] = resource.AllIndexes
		}
	}
	found := false
	anyItem.Visit(tree, func(_ resource.Path, value any) { found = found || value != nil })
	return found
}
