package guard

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// set holds objects by UID.
type set map[string]bool

func (s set) has(obj *resource.Object) bool { return s[obj.UID()] }

func setOf(objects []*resource.Object) set {
	members := make(set, len(objects))
	for _, obj := range objects {
		members[obj.UID()] = true
	}
	return members
}

// graph has live objects, and the two ways in which deleting one deletes another. Contents go
// whatever else is true of them. A dependent goes once all of its owners have gone.
type graph struct {
	objects     []*resource.Object
	byUID       map[string]*resource.Object
	byKey       map[resource.Key]*resource.Object
	byNamespace map[string][]*resource.Object
	byKind      map[resource.GroupKind][]*resource.Object
	// dependents and tokens are by the UID of the owner and of the ServiceAccount.
	dependents, tokens map[string][]*resource.Object
}

const annotationAccountUID = "kubernetes.io/service-account.uid"

// newGraph takes the last of several objects with one UID.
func newGraph(objects []*resource.Object) *graph {
	g := &graph{
		byUID:       make(map[string]*resource.Object, len(objects)),
		byKey:       make(map[resource.Key]*resource.Object, len(objects)),
		byNamespace: map[string][]*resource.Object{},
		byKind:      map[resource.GroupKind][]*resource.Object{},
		dependents:  map[string][]*resource.Object{},
		tokens:      map[string][]*resource.Object{},
	}
	var uids []string
	for _, obj := range objects {
		earlier := g.byUID[obj.UID()]
		switch {
		case obj.UID() == "": // a view of something else, such as a Pod's metrics
			continue
		case earlier == nil:
			uids = append(uids, obj.UID())
		case resource.Has(earlier.Tree(), "spec") && !resource.Has(obj.Tree(), "spec"):
			obj = earlier.With(obj.Tree()["metadata"], "metadata") // only its metadata was read again
		}
		g.byUID[obj.UID()] = obj
	}
	for _, uid := range uids {
		g.index(g.byUID[uid])
	}
	return g
}

func (g *graph) index(obj *resource.Object) {
	g.objects = append(g.objects, obj)
	g.byKey[obj.Key()] = obj
	g.byNamespace[obj.Namespace()] = append(g.byNamespace[obj.Namespace()], obj)
	g.byKind[obj.GroupKind()] = append(g.byKind[obj.GroupKind()], obj)
	for _, ref := range obj.Owners() {
		if g.owner(obj, ref) != nil {
			g.dependents[ref.UID] = append(g.dependents[ref.UID], obj)
		}
	}
	if account, isToken := obj.Annotation(annotationAccountUID); isToken && obj.GroupKind() == resource.Secret {
		g.tokens[account] = append(g.tokens[account], obj)
	}
}

// owner returns the object that a reference leads to, or nil. Like the garbage collector, it does
// not follow a reference into another namespace.
func (g *graph) owner(dependent *resource.Object, ref resource.Owner) *resource.Object {
	owner := g.byUID[ref.UID]
	if owner == nil || owner.Namespace() != "" && owner.Namespace() != dependent.Namespace() {
		return nil
	}
	return owner
}

// contents returns what a controller deletes when this object is deleted.
func (g *graph) contents(obj *resource.Object) []*resource.Object {
	switch obj.GroupKind() {
	case resource.Namespace:
		return g.byNamespace[obj.Name()]
	case resource.CRD:
		return g.byKind[servedKind(obj)]
	case resource.ServiceAccount:
		return g.tokens[obj.UID()]
	case resource.Service:
		if endpoints := g.byKey[resource.Key{GroupKind: resource.Endpoints, Namespace: obj.Namespace(), Name: obj.Name()}]; endpoints != nil {
			return []*resource.Object{endpoints}
		}
	case resource.Claim:
		if volume := g.volumeOf(obj); volume != nil && reclaimPolicy(volume) == "Delete" {
			return []*resource.Object{volume}
		}
	}
	return nil
}

// servedKind returns the kind whose objects a CRD stores. It has no name if the CRD was never
// accepted, as when another CRD has that kind.
func servedKind(crd *resource.Object) resource.GroupKind {
	kind := resource.DefinedKind(crd)
	if accepted := resource.Map(crd.Tree(), "status", "acceptedNames"); accepted != nil {
		kind.Kind = resource.String(accepted, "kind")
	}
	return kind
}

// volumeOf returns the volume that a claim is bound to, or a volume itself. It is nil if that was not read.
func (g *graph) volumeOf(obj *resource.Object) *resource.Object {
	if !isBound(obj) {
		return nil
	}
	return g.byKey[resource.Key{GroupKind: resource.Volume, Name: volumeName(obj)}]
}

func isBound(obj *resource.Object) bool {
	kind := obj.GroupKind()
	return (kind == resource.Claim || kind == resource.Volume) && resource.String(obj.Tree(), "status", "phase") == "Bound"
}

func volumeName(obj *resource.Object) string {
	if obj.GroupKind() == resource.Volume {
		return obj.Name()
	}
	return resource.String(obj.Tree(), "spec", "volumeName")
}

func reclaimPolicy(volume *resource.Object) string {
	return resource.String(volume.Tree(), "spec", "persistentVolumeReclaimPolicy")
}

// walk returns the starting objects and all that they lead to. It passes only through objects that
// follows accepts. That is given what has been reached so far, and is told if the link is ownership.
func (g *graph) walk(start []*resource.Object, follows func(next *resource.Object, owned bool, reached set) bool) []*resource.Object {
	reached := set{}
	var queue []*resource.Object
	add := func(obj *resource.Object) {
		if !reached.has(obj) {
			reached[obj.UID()] = true
			queue = append(queue, obj)
		}
	}
	for _, obj := range start {
		add(obj)
	}
	for i := 0; i < len(queue); i++ {
		for _, content := range g.contents(queue[i]) {
			if follows(content, false, reached) {
				add(content)
			}
		}
		for _, dependent := range g.dependents[queue[i].UID()] {
			if follows(dependent, true, reached) {
				add(dependent)
			}
		}
	}
	return queue
}

// cascade returns the deleted objects and all that goes with them, except what is kept. absent
// says whether an owner that is not in the graph counts as gone.
func (g *graph) cascade(deleted []*resource.Object, kept set, absent func(resource.Owner) bool) []*resource.Object {
	return g.walk(deleted, func(next *resource.Object, owned bool, gone set) bool {
		return !kept.has(next) && (!owned || g.ownersGone(next, gone, absent))
	})
}

func (g *graph) ownersGone(obj *resource.Object, gone set, absent func(resource.Owner) bool) bool {
	return !slices.ContainsFunc(obj.Owners(), func(ref resource.Owner) bool {
		owner := g.owner(obj, ref)
		if owner == nil {
			return !absent(ref)
		}
		return !gone.has(owner) && !owner.Terminating()
	})
}

// anyOwner counts an owner that was not found as gone, which errs on the side of a loss.
func anyOwner(resource.Owner) bool { return true }

// Forecast returns the UIDs of the objects that are sure to vanish once some of them are deleted,
// so that a run can wait for them. kept has those that must not, and absent reports whether an
// owner that is not among the objects is known to be gone.
func Forecast(objects, deleted []*resource.Object, kept map[resource.Key]bool, absent func(resource.Owner) bool) map[string]bool {
	g := newGraph(objects)
	start := slices.Clone(deleted)
	staying := set{}
	for _, obj := range g.objects {
		garbage := len(obj.Owners()) > 0 && g.ownersGone(obj, nil, absent)
		if kept[obj.Key()] {
			staying[obj.UID()] = true
		} else if obj.Terminating() || garbage {
			start = append(start, obj)
		}
	}
	return setOf(g.cascade(start, staying, absent))
}
