package revision

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Rollback is the input that takes an app back, and what it leaves as it is.
type Rollback struct {
	Objects []*resource.Object
	Notes   []plan.Note
}

// Cluster is the app as it is now.
type Cluster struct {
	Label resource.Label
	// Owned are the app's objects, and Named the others that the manifests name.
	Owned, Named []*resource.Object
	// MaskedChanges are the masked fields that have changed since the manifests were deployed.
	MaskedChanges map[resource.Key][]string
}

// heldMark is the value of the noop annotation by which a rollback holds a resource as it is. The
// planner then neither writes, awaits nor prunes it.
const heldMark = "held by a rollback"

func held(obj *resource.Object) *resource.Object {
	if obj.HasAnnotation(resource.AnnotationNoop) {
		return obj
	}
	return obj.WithAnnotation(resource.AnnotationNoop, heldMark)
}

// released is the reverse of held.
func released(obj *resource.Object) *resource.Object {
	if mark, _ := obj.Annotation(resource.AnnotationNoop); mark != heldMark {
		return obj
	}
	if len(obj.Annotations()) == 1 {
		return obj.Without("metadata", "annotations")
	}
	return obj.Without("metadata", "annotations", resource.AnnotationNoop)
}

// Rollback returns the input that deploys the manifests again, within what is safe to take back.
// Their masked values come from the supplied resources or else from the live ones.
func (m Manifests) Rollback(cluster Cluster, supplied []*resource.Object) (Rollback, error) {
	live := byKey(slices.Concat(cluster.Named, cluster.Owned))
	values := newMaskedValues(live, supplied)
	var rollback Rollback
	named := map[resource.Key]bool{}
	for _, obj := range m.Objects {
		named[obj.Key()] = true
		current := live[m.deployedAs(obj).Key()]
		switch {
		case !plan.Managed(obj):
			rollback.Objects = append(rollback.Objects, obj)
		case runsOnce(obj):
			rollback.doNotRun(obj, current, cluster.Label)
		case holdsData(obj) && current != nil && deployedFrom(current, obj, cluster.Label):
			rollback.Objects = append(rollback.Objects, held(obj))
		case holdsData(obj) && current != nil:
			rollback.keep(current)
		default:
			rollback.Objects = append(rollback.Objects, values.fill(obj, m.deployedAs(obj).Key()))
		}
	}
	for _, current := range cluster.Owned {
		if holdsData(current) && !named[current.Key()] {
			rollback.keep(current)
		}
	}
	rollback.Notes = slices.Concat(rollback.Notes, values.notes(), values.notRestored(cluster.MaskedChanges), removedValues(cluster.Owned, rollback.Objects))
	return rollback, values.err()
}

func byKey(objects []*resource.Object) map[resource.Key]*resource.Object {
	index := make(map[resource.Key]*resource.Object, len(objects))
	for _, obj := range objects {
		index[obj.Key()] = obj
	}
	return index
}

// holdsData knows the kinds that an older manifest, or none, could cost data.
func holdsData(obj *resource.Object) bool {
	return slices.Contains([]resource.GroupKind{resource.Claim, resource.Volume, resource.CRD, resource.Namespace}, obj.GroupKind())
}

func (r *Rollback) keep(live *resource.Object) {
	r.Objects = append(r.Objects, held(reconstruct(live)))
	r.Notes = append(r.Notes, note(live, "Keeping %s as it is: a rollback neither deletes nor downgrades a %s", live, live.Kind()))
}

func note(obj *resource.Object, format string, values ...any) plan.Note {
	return plan.Note{Kind: plan.NoteSkipped, Resource: obj.Ref(), Text: fmt.Sprintf(format, values...)}
}

// runsOnce knows what did its work when the revision was deployed.
func runsOnce(obj *resource.Object) bool {
	hook, _ := obj.Annotation(resource.AnnotationHelmHook)
	restartPolicy := resource.String(obj.Tree(), "spec", "restartPolicy")
	switch obj.GroupKind() {
	case resource.Job:
		return !resource.Bool(obj.Tree(), "spec", "suspend") || hook != ""
	case resource.Pod:
		return restartPolicy == "Never" || restartPolicy == "OnFailure" || hook != ""
	}
	return strings.TrimSpace(hook) != ""
}

// doNotRun holds a Job or a hook. A later one of the same name that has not succeeded is left out,
// and so pruned: it belongs to the release that is being taken back.
func (r *Rollback) doNotRun(obj, live *resource.Object, label resource.Label) {
	if live != nil && deployedFrom(live, obj, label) {
		r.Objects = append(r.Objects, held(obj))
		return
	}
	r.Notes = append(r.Notes, note(obj, "Not running %s again: a rollback repeats no Job or hook", obj))
	if live == nil || (readiness.Judge{}).State(live, readiness.Context{}).Status == readiness.OK {
		r.Objects = append(r.Objects, held(obj))
	}
}

// deployedFrom reports whether a live object was last written from this manifest.
func deployedFrom(live, manifest *resource.Object, label resource.Label) bool {
	if drift.LastInput(live) != nil {
		plain := withoutLabels([]*resource.Object{reconstruct(live), manifest}, label)
		return resource.Equal(plain[0].Tree(), plain[1].Tree())
	}
	// A large object has only a hash of its manifest, labels included.
	labelled := manifest.With(label.Value, "metadata", "labels", label.Key).With(manifest.Key().Association(), "metadata", "labels", resource.LabelAssociation)
	return drift.WrittenFrom(live, labelled, nil)
}
