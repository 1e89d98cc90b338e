package revision

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Deployed is what a run gives an app.
type Deployed struct {
	Plan *plan.Plan
	// Input is the run's resources before they were labelled, and Configs its Config documents.
	Input, Configs []*resource.Object
	// Unread are the app's resources that the plan could not look at.
	Unread             []resource.Ref
	SkipDefaultScoping bool
	Label              resource.Label
	Masker             *mask.Masker
}

// After returns the manifests of the whole app once the plan is applied. For the resources that a
// patch or a filter leaves out, it goes by what they recorded.
func (d Deployed) After() Manifests {
	planned := map[resource.Key]bool{}
	deleted := map[resource.Key]bool{}
	for _, change := range slices.Concat(d.Plan.Changes, d.Plan.Unchanged) {
		if change.Input != nil {
			planned[baseKey(change.Input)] = true
		} else if change.Op == plan.Delete {
			deleted[change.Live.Key()] = true
		}
	}
	objects := append([]*resource.Object{}, d.Configs...)
	for _, obj := range d.Input {
		if planned[obj.Key()] {
			objects = append(objects, released(obj))
		}
	}
	versions := d.Plan.Versions()
	untouched := slices.DeleteFunc(plan.Current(d.Plan.Owned, versions), func(live *resource.Object) bool {
		return planned[baseKey(live)] || deleted[live.Key()]
	})
	objects = append(objects, reconstructAll(untouched)...)
	for _, ref := range d.Unread {
		if !planned[ref.Key()] {
			objects = append(objects, onlyNamed(ref))
		}
	}
	return d.manifests(objects, versions)
}

// onlyNamed returns a manifest that keeps a rollback from pruning a resource, and writes nothing to it.
func onlyNamed(ref resource.Ref) *resource.Object {
	metadata := resource.Tree{"name": ref.Name, "annotations": resource.Tree{resource.AnnotationNoop: ""}}
	if ref.Namespace != "" {
		metadata["namespace"] = ref.Namespace
	}
	return resource.New(resource.Tree{"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": metadata}, resource.Origin{})
}

// Before returns the manifests of the app as the plan found it, from what its resources recorded.
// Their Config is not recorded, so they get this run's.
func (d Deployed) Before() Manifests {
	versions := d.Plan.VersionsBefore()
	return d.manifests(slices.Concat(d.Configs, reconstructAll(plan.Current(d.Plan.Owned, versions))), versions)
}

func (d Deployed) manifests(objects []*resource.Object, versions []plan.Version) Manifests {
	settings := Settings{Versions: versions, SkipDefaultScoping: d.SkipDefaultScoping}
	return Manifests{Settings: settings, Objects: withoutLabels(objects, d.Label)}.Masked(d.Masker)
}

// fromLive returns the manifests of an app as its resources recorded them.
func fromLive(owned []*resource.Object, label resource.Label, masker *mask.Masker) Manifests {
	versions := plan.NewestVersions(owned)
	return Deployed{Label: label, Masker: masker}.manifests(reconstructAll(plan.Current(owned, versions)), versions)
}

// baseKey returns the key that a resource has in the manifests.
func baseKey(obj *resource.Object) resource.Key {
	if base, _, versioned := prepare.SplitVersion(obj); versioned {
		return base
	}
	return obj.Key()
}

// reconstructAll has one manifest for a versioned resource whose original is deployed too.
func reconstructAll(objects []*resource.Object) []*resource.Object {
	manifests := []*resource.Object{}
	seen := map[resource.Key]bool{}
	for _, live := range objects {
		if !seen[baseKey(live)] {
			seen[baseKey(live)] = true
			manifests = append(manifests, reconstruct(live))
		}
	}
	return manifests
}

// reconstruct returns the manifest that a live object was deployed from, still with the app's labels.
// If the object has not recorded one, it stands for that itself.
func reconstruct(live *resource.Object) *resource.Object {
	manifest := drift.LastInput(live)
	if manifest == nil {
		manifest = withoutServerFields(live)
	}
	return asWritten(manifest)
}

// asWritten takes back what planning fills into a manifest.
func asWritten(input *resource.Object) *resource.Object {
	input = input.With(baseKey(input).Name, "metadata", "name")
	if input.HasAnnotation(resource.AnnotationNonce) {
		input = input.WithAnnotation(resource.AnnotationNonce, "")
	}
	return input.Without("metadata", "annotations", resource.AnnotationLastRenewedTime)
}

func withoutServerFields(live *resource.Object) *resource.Object {
	obj := diff.Fold(live).WithoutBookkeeping().Without("status").Without("metadata", "annotations", resource.AnnotationRevision)
	metadata := resource.Tree{}
	for _, key := range []string{"name", "namespace", "labels", "annotations"} {
		if value, found := resource.Get(obj.Tree(), "metadata", key); found && !drift.IsZero(value) {
			metadata[key] = value
		}
	}
	return obj.With(metadata, "metadata")
}

// withoutLabels takes the app's labels out of the objects that have them. A deploy puts them back.
func withoutLabels(objects []*resource.Object, label resource.Label) []*resource.Object {
	plain := slices.Clone(objects)
	for i, obj := range objects {
		if obj.HasLabel(label) {
			tree, _ := unlabelled(obj.Tree(), label).(resource.Tree)
			plain[i] = obj.WithTree(tree)
		}
	}
	return plain
}

// unlabelled also drops the maps that were made only to hold the labels.
func unlabelled(value any, label resource.Label) any {
	switch value := value.(type) {
	case resource.Tree:
		plain := make(resource.Tree, len(value))
		for key, child := range value {
			if key == resource.LabelAssociation || key == label.Key && child == label.Value {
				continue
			}
			plain[key] = unlabelled(child, label)
			if (key == "labels" || key == "metadata") && len(resource.Map(plain, key)) == 0 && len(resource.Map(value, key)) > 0 {
				delete(plain, key)
			}
		}
		return plain
	case []any:
		plain := make([]any, len(value))
		for i, item := range value {
			plain[i] = unlabelled(item, label)
		}
		return plain
	}
	return value
}
