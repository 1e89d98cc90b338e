package validate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// checkKeys returns a note for each key of a ConfigMap that the server will reject. For a Secret's
// it fails, as even a dry run's diff would show what may be a piece of a password.
func checkKeys(p *plan.Plan, masker *mask.Masker) ([]plan.Note, error) {
	var notes []plan.Note
	for _, change := range p.Changes {
		kind := change.Object().GroupKind()
		if !change.Writes() || kind != resource.Secret && kind != resource.ConfigMap {
			continue
		}
		input := change.Input
		for _, path := range invalidKeys(change) {
			if kind == resource.Secret {
				problem := fmt.Sprintf("%s%s: %s", location(input, path), input, manifest.InvalidSecretKey)
				return nil, &Error{Summary: "The input has a key that the server would reject", Problems: []string{problem}}
			}
			text := fmt.Sprintf("Invalid key: %s%s of %s may have only letters, digits, '-', '_' and '.', and at most 253 of them",
				location(input, path), masker.Fields(input, change.Live).Cut(path), input)
			notes = append(notes, plan.Note{Kind: plan.NoteInvalid, Resource: input.Ref(), Text: text})
		}
	}
	return notes, nil
}

// invalidKeys leaves out the keys that a rebase rule takes out of a ConfigMap.
func invalidKeys(change *plan.RawChange) []resource.Path {
	var paths []resource.Path
	for _, field := range []string{"data", "stringData", "binaryData"} {
		for _, key := range resource.SortedKeys(resource.Map(change.Input.Tree(), field)) {
			sent := change.Input.GroupKind() == resource.Secret || field != "stringData" && resource.Has(change.Target.Tree(), field, key)
			if sent && len(paths) < maxListed && len(validation.IsConfigMapKey(key)) > 0 {
				paths = append(paths, resource.Path{resource.KeyPart(field), resource.KeyPart(key)})
			}
		}
	}
	return paths
}
