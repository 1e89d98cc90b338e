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
	Path resource.Path
	// Manager is who did it, or "" if the cluster does not say, as for a removed field.
	Manager string
	// Time is when that manager last wrote to the object, or zero.
	Time time.Time
	// Added says that no input has the field, so that a deploy removes it.
	Added bool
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
	return d.CutDrift(edits, live.Object), Needs{Autoscaling: result.Needs.Autoscaling}, nil
}

// CutDrift shortens the paths of edits to what the masks of an object's versions let be shown.
func (d Differ) CutDrift(edits []Drift, versions ...*resource.Object) []Drift {
	masked := d.Masker.Fields(versions...)
	var cut []Drift
	for _, edit := range edits {
		edit.Path = masked.Cut(edit.Path)
		cut = append(cut, edit)
	}
	return slices.CompactFunc(cut, func(a, b Drift) bool { return slices.Equal(a.Path, b.Path) && a.Cause() == b.Cause() })
}

// undoneRollback returns the fields of a rollback that an update changes.
func undoneRollback(rollback drift.Rollback, update Result) []Drift {
	if !update.Changed || !update.NewInput {
		return nil
	}
	return rollbackDrift(rollback, slices.DeleteFunc(rollback.Fields, func(path resource.Path) bool {
		before, _ := path.Value(update.Baseline.Tree())
		after, _ := path.Value(update.Target.Tree())
		return resource.Equal(before, after)
	}))
}

// rollbackDrift names the spec as a whole for a rollback that only removed fields.
func rollbackDrift(rollback drift.Rollback, fields []resource.Path) []Drift {
	if len(fields) == 0 {
		fields = []resource.Path{resource.NewPath("spec")}
	}
	edits := make([]Drift, len(fields))
	for i, path := range fields {
		edits[i] = Drift{Path: path, Manager: rollback.By.Name, Time: rollback.By.Time}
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
