package diff

import (
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// Namer words the paths of an object's fields for people: with list items by name, as positions
// shift, and with no more than the masks let be shown.
type Namer struct {
	masked mask.Fields
	tree   resource.Tree
}

// Namer takes the object whose positions the paths have, and its other versions for their masks.
func (d Differ) Namer(obj *resource.Object, versions ...*resource.Object) Namer {
	masked := d.Masker.Fields(append([]*resource.Object{obj}, versions...)...)
	return Namer{masked: masked, tree: masked.Strip(obj).Tree()}
}

// Name returns a path like spec.containers[web].env[MODE].
func (n Namer) Name(field resource.Path) treediff.Path {
	return treediff.Locate(n.tree, n.masked.Cut(field), mask.Placeholder)
}

// driftField names the item that a list has lost too, unless a mask reaches into that list.
func (n Namer) driftField(edit Drift) treediff.Path {
	path := n.Name(edit.Path)
	if name := treediff.ItemName(edit.missingItem); name != "" && !n.masked.Overlap(edit.Path) {
		return append(path, treediff.Step{Name: name, IsItem: true})
	}
	return path
}
