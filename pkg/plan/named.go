package plan

import (
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Unfound returns what the input names and the app's label did not find. Those that exist all the
// same are Request.Named.
func Unfound(input, labelled []*resource.Object) []resource.Ref {
	found := make(map[resource.Key]bool, len(labelled))
	hasVersions := map[resource.Key]bool{}
	for _, obj := range labelled {
		found[obj.Key()] = true
		if base, _, ok := prepare.SplitVersion(obj); ok && !obj.Transient() {
			hasVersions[base] = true
		}
	}
	refs := make([]resource.Ref, 0, max(0, len(input)-len(labelled)))
	for _, obj := range input {
		if obj.Name() == "" || !Managed(obj) && !obj.HasAnnotation(resource.AnnotationExists) {
			continue
		}
		versioned, plain := prepare.DeployedNames(obj)
		if plain && !found[obj.Key()] {
			refs = append(refs, obj.Ref())
		}
		if versioned && !hasVersions[obj.Key()] {
			first := obj.Ref()
			first.Name = prepare.VersionedName(first.Name, 1)
			refs = append(refs, first)
		}
	}
	return refs
}
