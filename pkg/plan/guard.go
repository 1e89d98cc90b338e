package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// HoldsData reports whether deleting the object may destroy more than the object itself.
func HoldsData(live *resource.Object) bool {
	switch live.GroupKind() {
	case resource.Namespace, resource.CRD:
		return !live.Terminating()
	case resource.Claim, resource.Volume:
		return !live.Terminating() && resource.String(live.Tree(), "status", "phase") == "Bound"
	}
	return false
}

// Contents is what goes with an object when that is deleted.
type Contents struct {
	// Objects are a namespace's objects, a CRD's instances, or the volume of a claim.
	Objects []*resource.Object
	// Unreadable are the kinds that the user may not list, which may so hold anything.
	Unreadable []resource.GroupKind
}

// DataLossError is the refusal to delete or replace a resource, because data would go with it.
type DataLossError struct {
	Resource resource.Ref
	text     string
}

func (e *DataLossError) Error() string { return e.text }

func refusef(live *resource.Object, format string, values ...any) error {
	return &DataLossError{Resource: live.Ref(), text: fmt.Sprintf(format, values...)}
}

// Guard judges the deletion or replacement of an object that HoldsData. It fails if that would
// destroy what nobody asked to destroy, and otherwise says what goes with it, if anything.
func (p *Plan) Guard(change *RawChange, live *resource.Object, contents Contents) (note string, err error) {
	var loss loss
	if kind := live.GroupKind(); kind == resource.Claim || kind == resource.Volume {
		loss.unowned = []string{describeBinding(live, contents)}
	} else {
		loss = p.sortContents(change, contents)
	}
	r := p.request
	if r.holdsRecord(live) && (!r.Deleting || p.Partial) {
		loss.declared = append(loss.declared, "the record of this app")
	}
	verb, annotate := "delete", "'"+resource.AnnotationDeleteStrategy+"=orphan'"
	if change.Op != Delete {
		verb = "replace"
	}
	all := slices.Concat(loss.declared, loss.foreign, loss.unowned)
	// Deleting an app is a request to destroy what is in its namespaces and volumes.
	asked := r.Deleting && live.GroupKind() != resource.CRD
	switch {
	case len(all) == 0:
		return "", nil
	case len(loss.declared) > 0:
		return "", refusef(live, "Refusing to %s %s, which the app still needs. It holds:\n%s\nKeep it in the input, or annotate it on the cluster with %s to let go of it",
			verb, live, Bulleted(all), annotate)
	case r.AllowDataLoss || live.HasAnnotation(resource.AnnotationAllowDataLoss) || asked && len(loss.foreign) == 0:
		return fmt.Sprintf("Deleting %s takes with it:\n%s", live, Bulleted(all)), nil
	}
	return "", refusef(live, "Refusing to %s %s, which would take with it:\n%s\nTo go ahead, pass --dangerous-allow-data-loss or annotate it on the cluster with '%s='. To leave it in place, annotate it with %s",
		verb, live, Bulleted(all), resource.AnnotationAllowDataLoss, annotate)
}

// NoteDataLoss adds what Guard said to the plan's notes.
func (p *Plan) NoteDataLoss(live *resource.Object, note string) {
	p.note(NoteDataLoss, live, "%s", note)
}

// loss describes what a deletion destroys, by whose it is.
type loss struct{ declared, foreign, unowned []string }

func describeBinding(live *resource.Object, contents Contents) string {
	name, policy := resource.String(live.Tree(), "spec", "volumeName"), ""
	if live.GroupKind() == resource.Volume {
		name, contents.Objects = live.Name(), []*resource.Object{live}
	}
	for _, volume := range contents.Objects {
		policy = resource.String(volume.Tree(), "spec", "persistentVolumeReclaimPolicy")
	}
	return fmt.Sprintf("the binding to the data on volume '%s' (reclaim policy: %s)", name, cmp.Or(policy, "unknown"))
}

func (p *Plan) sortContents(change *RawChange, contents Contents) loss {
	r := p.request
	var loss loss
	holder := change.Live
	inside := func(obj *resource.Object) bool {
		if holder.GroupKind() == resource.CRD {
			return obj.GroupKind() == resource.DefinedKind(holder)
		}
		return obj.Namespace() == holder.Name()
	}
	// accounted objects are listed already, or have a row of their own in the plan.
	accounted := map[resource.Key]bool{}
	for _, other := range p.Changes {
		if other.Op == Delete && other.Removes() {
			accounted[other.Live.Key()] = true
		}
	}
	for _, obj := range p.Declared {
		if !inside(obj) || accounted[obj.Key()] {
			continue
		}
		if accounted[obj.Key()] = true; change.Op == Delete {
			loss.declared = append(loss.declared, obj.String()+" (in the input)")
		} else {
			loss.unowned = append(loss.unowned, obj.String()+" (in the input)")
		}
	}
	objects := Distinct(contents.Objects)
	slices.SortFunc(objects, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	for _, obj := range objects {
		_, labelled := obj.Label(resource.LabelApp)
		_, orphaned := obj.Label(resource.LabelOrphaned)
		inApp := labelled || !obj.Transient() && !orphaned // a label app has its own key
		_, isRecord := obj.Label(resource.LabelIsApp)
		_, isHistory := obj.Label(resource.LabelIsAppChange)
		ours := r.Belongs(obj)
		switch {
		case accounted[obj.Key()] || obj.Terminating() || isHistory || slices.Contains(r.Record, obj.Key()):
		case isRecord:
			loss.foreign = append(loss.foreign, obj.String()+" (the record of another app)")
		case inApp && !ours && (len(obj.Owners()) == 0 || !obj.Transient()):
			loss.foreign = append(loss.foreign, obj.String()+" (belongs to another app)")
		case ours && !obj.Transient() && p.Partial:
			loss.foreign = append(loss.foreign, obj.String()+" (part of this app, and not selected)")
		case len(obj.Owners()) > 0 || providedByCluster(obj):
		case ours && obj.Transient() && holder.GroupKind() == resource.CRD:
		default:
			loss.unowned = append(loss.unowned, obj.String())
		}
	}
	for _, kind := range contents.Unreadable {
		loss.foreign = append(loss.foreign, fmt.Sprintf("any %s (they cannot be listed)", kind))
	}
	return loss
}

// providedByCluster knows the objects that appear in a namespace without anyone asking for them.
func providedByCluster(obj *resource.Object) bool {
	switch name := obj.Name(); obj.Kind() {
	case "Event", "Endpoints", "PodMetrics":
		return true
	case "ServiceAccount":
		return slices.Contains([]string{"default", "builder", "deployer"}, name)
	case "ConfigMap":
		return slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"}, name)
	case "RoleBinding":
		return slices.Contains([]string{"system:image-pullers", "system:image-builders", "system:deployers"}, name)
	case "Secret":
		return obj.HasAnnotation("kubernetes.io/service-account.uid") && (strings.Contains(name, "-token-") || strings.Contains(name, "-dockercfg-"))
	}
	return false
}

// Bulleted lists items one to a line.
func Bulleted(items []string) string { return resource.Bulleted(items) }

// Abridge replaces the items past the limit by their number.
func Abridge(items []string, limit int) []string { return resource.Abridge(items, limit) }

// DestroysData reports whether the change deletes an object that holds data, or takes one along.
func (c *RawChange) DestroysData() bool { return c.Removes() && HoldsData(c.Live) }
