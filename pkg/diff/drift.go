package diff

import (
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Drift is a field that someone changed on the cluster since it was deployed.
type Drift struct {
	// Path counts list items as the live object does. Field is what to show, and is set by NameDrift.
	Path  resource.Path
	Field string
	// Manager is who did it, or "" if the cluster does not say, as for a removed field.
	Manager string
	// Time is when that manager last wrote to the object, or zero.
	Time time.Time
	// Added says that no input has the field, and Removes that this one does not, so that a deploy removes it.
	Added, Removes bool

	// missingItem is the item that the list at Path has lost, if that is the edit.
	missingItem any
}

func (d Drift) by(manager drift.Manager) Drift {
	d.Manager = manager.Name
	d.Time = manager.Time
	return d
}

// Cause returns "changed by <manager>", or as much of that as is known.
func (d Drift) Cause() string {
	verb := "changed"
	if d.Added {
		verb = "added"
	}
	if d.Manager == "" {
		return verb + " on the cluster"
	}
	return verb + " by " + d.Manager
}

// DriftOf returns the edits that deploying a live object's own last input would undo. It needs no
// manifests, and returns none if no input is stored. The paths are cut as masks require.
// If needs.Autoscaling comes back true, ask again with Live.Autoscaling.
func (d Differ) DriftOf(live Live) (edits []Drift, needs Needs, err error) {
	last := drift.LastInput(live.Object)
	if last == nil {
		return nil, Needs{}, nil
	}
	d.AgainstLive = false
	c := d.newComparison(last, live)
	result, err := c.result()
	if err != nil {
		return nil, Needs{}, err
	}
	edits = result.Drift
	if rollback, found := c.request.History.Rollback(); found {
		edits = append(edits, rollbackDrift(rollback, rollback.Fields)...)
	}
	return d.Namer(live.Object).NameDrift(edits), Needs{Autoscaling: result.Needs.Autoscaling}, nil
}

// NameDrift returns edits as they may be shown.
func (n Namer) NameDrift(edits []Drift) []Drift {
	var named []Drift
	for _, edit := range edits {
		edit.Field = n.driftField(edit).String()
		edit.Path = n.masked.Cut(edit.Path)
		edit.missingItem = nil
		named = append(named, edit)
	}
	return slices.CompactFunc(named, func(a, b Drift) bool { return a.Field == b.Field && a.Cause() == b.Cause() })
}

// rollbackDrift names the spec as a whole for a rollback that only removed fields.
func rollbackDrift(rollback drift.Rollback, fields []resource.Path) []Drift {
	if len(fields) == 0 {
		fields = []resource.Path{resource.NewPath("spec")}
	}
	edits := make([]Drift, len(fields))
	for i, path := range fields {
		edits[i] = Drift{Path: path}.by(rollback.By)
	}
	return edits
}

func sortByPath(edits []Drift) {
	slices.SortStableFunc(edits, func(a, b Drift) int { return comparePaths(a.Path, b.Path) })
}

func comparePaths(a, b resource.Path) int {
	return slices.CompareFunc(a, b, func(a, b resource.Part) int {
		if a.Key != b.Key {
			return strings.Compare(a.Key, b.Key)
		}
		return a.Index - b.Index
	})
}
