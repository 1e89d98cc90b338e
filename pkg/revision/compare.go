package revision

import (
	"slices"
	"strconv"

	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// compare returns what differs between the manifests of two revisions.
func compare(after, before Manifests) []*plan.RawChange {
	changes := plan.Compare(after.comparable(), before.comparable())
	return slices.DeleteFunc(changes, func(change *plan.RawChange) bool { return change.Op == plan.Noop })
}

// comparable gives each Config document a name to be paired by. It also takes the version out of
// references, which only reconstructed manifests have.
func (m Manifests) comparable() []*resource.Object {
	baseNames := map[string]string{}
	for _, version := range m.Versions {
		baseNames[prepare.VersionedName(version.Name, version.Number)] = version.Name
	}
	var objects []*resource.Object
	for i, config := range m.Configs() {
		objects = append(objects, config.With(strconv.Itoa(i+1), "metadata", "name"))
	}
	for _, obj := range m.Resources() {
		tree, _ := resource.MapLeaves(obj.Tree(), func(leaf any) any {
			if text, _ := leaf.(string); baseNames[text] != "" {
				return baseNames[text]
			}
			return leaf
		}).(resource.Tree)
		objects = append(objects, obj.WithTree(tree))
	}
	return objects
}
