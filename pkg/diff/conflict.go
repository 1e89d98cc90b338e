package diff

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// CollisionError says that someone changed a field which the approved update changes too.
type CollisionError struct{ Drift }

func (e *CollisionError) Error() string {
	return fmt.Sprintf("Field %s was %s after the plan was made", e.Path, e.Cause())
}

// CarryOver takes an approved update, planned against one version of an object, to a later version.
// It leaves in place what others did meanwhile, and fails with a CollisionError if that touches an
// approved field.
func (d Differ) CarryOver(approved Result, planned, current *resource.Object) (*resource.Object, error) {
	target := Fold(approved.Target)
	ours := Changes(Fold(approved.Baseline).Tree(), target.Tree())
	tree := target.Tree()
	for _, theirs := range Changes(d.comparable(planned).Tree(), d.comparable(current).Tree()) {
		if value, found := theirs.Path.Value(tree); found != theirs.Removed && resource.Equal(value, theirs.After) {
			continue
		}
		placed := false
		if !slices.ContainsFunc(ours, func(change FieldChange) bool { return change.Path.Overlaps(theirs.Path) }) {
			tree, placed = theirs.replay(tree)
		}
		if !placed {
			path := d.Masker.Fields(planned, current).Cut(theirs.Path)
			return nil, &CollisionError{Drift{Path: path, Manager: drift.LastWriter(current, theirs.Path).Name}}
		}
	}
	return target.WithTree(tree).With(current.ResourceVersion(), "metadata", "resourceVersion"), nil
}
