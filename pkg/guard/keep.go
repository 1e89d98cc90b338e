package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// AnnotationHelmPolicy is Helm's keep mark, with the value "keep".
const AnnotationHelmPolicy = "helm.sh/resource-policy"

// Kept reports whether an object is marked to be kept, by its own annotations or by those of the
// input that it was last deployed from.
func Kept(obj *resource.Object) bool {
	return hasKeepMark(obj) || len(lastKeepMarks(obj)) > 0
}

func lastKeepMarks(obj *resource.Object) []string {
	text, _ := obj.Annotation(resource.AnnotationOriginal)
	if !strings.Contains(text, resource.AnnotationDeleteStrategy) && !strings.Contains(text, AnnotationHelmPolicy) {
		return nil
	}
	lastInput, err := resource.ParseObject([]byte(text))
	if err != nil || obj.Transient() {
		return nil
	}
	return keepMarks(lastInput)
}

func hasKeepMark(obj *resource.Object) bool { return len(keepMarks(obj)) > 0 }

// keepMarks returns the names of the annotations that keep an object.
func keepMarks(obj *resource.Object) []string {
	var marks []string
	if strategy, _ := obj.Annotation(resource.AnnotationDeleteStrategy); strategy == string(Orphan) {
		marks = append(marks, resource.AnnotationDeleteStrategy)
	}
	if policy, _ := obj.Annotation(AnnotationHelmPolicy); strings.EqualFold(strings.TrimSpace(policy), "keep") {
		marks = append(marks, AnnotationHelmPolicy)
	}
	return marks
}

// clusterMarks returns the keep marks of a live object that no input wrote, and so no deploy removes.
func (o *outlook) clusterMarks(key resource.Key) []string {
	live := o.byKey[key]
	written := lastKeepMarks(live)
	if input := o.input[key]; input != nil {
		written = append(written, keepMarks(input)...)
	}
	return slices.DeleteFunc(keepMarks(live), func(mark string) bool { return slices.Contains(written, mark) })
}

// Stay says why a resource is not deleted.
type Stay struct {
	// Kept is the object that is marked to be kept, and that needs the resource or is the resource.
	Kept *resource.Ref
	// Foreign is what an adopted Namespace holds that is not the app's.
	Foreign []string
}

func (s *Stay) String() string {
	if s.Kept != nil {
		return fmt.Sprintf("%s is marked to be kept", s.Kept)
	}
	return "the app did not create it, and it holds:\n" + resource.Bulleted(s.Foreign)
}

// Release is a kept object that the garbage collector would take along with its owners.
type Release struct {
	Resource resource.Ref
	// Owners has the UIDs of the ownerReferences to remove.
	Owners []string
}

// stays has, by UID, the objects that must survive the run.
type stays map[string]*Stay

func (s stays) set() set {
	members := make(set, len(s))
	for uid := range s {
		members[uid] = true
	}
	return members
}

// markedObjects returns the objects that are to be kept in their own right.
func (o *outlook) markedObjects() stays {
	marked := stays{}
	for _, obj := range o.objects {
		input := o.input[obj.Key()]
		// Controllers copy annotations to what they make, and leave them there when the original drops them.
		inherits := isDisposable(obj) && len(obj.Owners()) > 0
		if o.actions[obj.UID()] == Orphan || input != nil && hasKeepMark(input) || Kept(obj) && !inherits && !obj.Terminating() {
			ref := obj.Ref()
			marked[obj.UID()] = &Stay{Kept: &ref}
		}
	}
	return marked
}

// keepHolders adds all that the staying objects cannot do without: their Namespaces, their CRDs,
// and the other end of a volume's binding.
func (o *outlook) keepHolders() {
	for grown := len(o.stays) > 0; grown; {
		grown = false
		for _, obj := range o.objects {
			if o.stays[obj.UID()] != nil {
				continue
			}
			if stay := o.stayOfContents(obj); stay != nil {
				o.stays[obj.UID()] = stay
				grown = true
			}
		}
	}
}

func (o *outlook) stayOfContents(holder *resource.Object) *Stay {
	needing := o.contents(holder)
	if holder.GroupKind() == resource.Volume && isBound(holder) {
		claimRef := resource.Map(holder.Tree(), "spec", "claimRef")
		key := resource.Key{GroupKind: resource.Claim, Namespace: resource.String(claimRef, "namespace"), Name: resource.String(claimRef, "name")}
		if claim := o.byKey[key]; claim != nil {
			needing = []*resource.Object{claim}
		}
	}
	for _, obj := range needing {
		if stay := o.stays[obj.UID()]; stay != nil {
			return stay
		}
	}
	return nil
}

// keepAdoptedNamespaces reports whether it found any to keep: those that the app did not create,
// and that hold, or may hold, something that is not the app's.
func (o *outlook) keepAdoptedNamespaces() bool {
	found := false
	for _, namespace := range o.byKind[resource.Namespace] {
		if o.actions[namespace.UID()] != Delete || !o.going.has(namespace) || !adopted(namespace, o.request.CreatedAt) {
			continue
		}
		var foreign []string
		for _, obj := range o.contents(namespace) {
			loss, lost := o.lossOf(obj)
			if lost && (loss.Reason == OtherApp || loss.Reason == Unowned) && !o.request.Belongs(obj) {
				foreign = append(foreign, loss.String())
			}
		}
		for _, unread := range o.unreadIn(namespace) {
			foreign = append(foreign, unread.String())
		}
		if len(foreign) > 0 {
			slices.Sort(foreign)
			o.stays[namespace.UID()] = &Stay{Foreign: foreign}
			found = true
		}
	}
	return found
}

// adopted reports whether a Namespace existed before the app took it. The server gives every new
// Namespace a label with its name, and credits that label to whoever created the Namespace.
func adopted(namespace *resource.Object, appCreatedAt time.Time) bool {
	if namespace.HasAnnotation(resource.AnnotationCreatedFor) {
		return false
	}
	createdByDeploy := slices.ContainsFunc(namespace.Managers(), func(item any) bool {
		entry, _ := item.(resource.Tree)
		return resource.String(entry, "manager") == resource.FieldManager &&
			resource.Has(entry, "fieldsV1", "f:metadata", "f:labels", "f:kubernetes.io/metadata.name")
	})
	// All apps share a field manager, so only its age tells that another app created it.
	return !createdByDeploy || namespace.CreatedAt().Before(appCreatedAt.Truncate(time.Second))
}

// releases returns the staying dependents of these objects that would be left without an owner.
func (o *outlook) releases(deleted []*resource.Object) []Release {
	var releases []Release
	seen := set{}
	for _, owner := range deleted {
		for _, obj := range o.dependents[owner.UID()] {
			if o.stays[obj.UID()] == nil || seen.has(obj) || len(obj.Owners()) == 0 || !o.ownersGone(obj, o.going, anyOwner) {
				continue
			}
			seen[obj.UID()] = true
			release := Release{Resource: obj.Ref()}
			for _, ref := range obj.Owners() {
				release.Owners = append(release.Owners, ref.UID)
			}
			releases = append(releases, release)
		}
	}
	return releases
}
