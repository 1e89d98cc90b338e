package guard

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// outlook is what the cluster will lose if a set of changes is made.
type outlook struct {
	*findings
	request Request
	changes []Change
	input   map[resource.Key]*resource.Object
	// toComeIn and toComeOf have the input that is not in the cluster or is being deleted, by namespace and by kind.
	toComeIn  map[string][]*resource.Object
	toComeOf  map[resource.GroupKind][]*resource.Object
	recreated map[resource.Key]bool
	// actions has the plan's action by the UID of its object.
	actions map[string]Action
	stays   stays
	going   set
	// deletedKinds has the kinds whose CRDs go.
	deletedKinds map[resource.GroupKind]bool
	// allowed has the objects whose loss an annotation permits.
	allowed set
}

func newOutlook(request Request, found *findings, changes []Change) *outlook {
	o := &outlook{findings: found, request: request, changes: changes, input: map[resource.Key]*resource.Object{}, actions: map[string]Action{}}
	if len(found.objects) == 0 {
		return o
	}
	o.indexInput()
	for _, change := range changes {
		o.actions[change.Live.UID()] = change.Action
	}
	o.stays = o.markedObjects()
	for {
		o.keepHolders()
		o.followDeletions()
		if !o.keepAdoptedNamespaces() {
			break
		}
	}
	permitting := o.deleted(slices.DeleteFunc(slices.Clone(changes), func(change Change) bool { return !change.allowsDataLoss() }))
	for _, obj := range o.objects {
		if o.going.has(obj) && allowsLoss(obj, o.input[obj.Key()]) {
			permitting = append(permitting, obj)
		}
	}
	o.allowed = setOf(o.takenBy(permitting))
	return o
}

func (o *outlook) indexInput() {
	o.toComeIn = map[string][]*resource.Object{}
	o.toComeOf = map[resource.GroupKind][]*resource.Object{}
	o.recreated = map[resource.Key]bool{}
	for _, obj := range o.request.Input {
		o.input[obj.Key()] = obj
		if live := o.byKey[obj.Key()]; live == nil || live.Terminating() {
			o.toComeIn[obj.Namespace()] = append(o.toComeIn[obj.Namespace()], obj)
			o.toComeOf[obj.GroupKind()] = append(o.toComeOf[obj.GroupKind()], obj)
		}
	}
	for _, key := range o.request.Recreated {
		o.recreated[key] = true
	}
}

func (o *outlook) followDeletions() {
	o.going = setOf(o.cascade(o.deleted(o.changes), o.stays.set(), anyOwner))
	o.deletedKinds = map[resource.GroupKind]bool{}
	for _, crd := range o.byKind[resource.CRD] {
		if o.going.has(crd) {
			o.deletedKinds[servedKind(crd)] = true
		}
	}
}

// deleted returns what the changes delete first-hand. Only a plain deletion gives way to a keep mark.
func (o *outlook) deleted(changes []Change) []*resource.Object {
	var deleted []*resource.Object
	for _, change := range changes {
		if change.Action != Delete || o.stays[change.Live.UID()] == nil {
			deleted = append(deleted, o.deletedBy(change)...)
		}
	}
	return deleted
}

// takenBy returns the deleted objects, and those that go at least in part because of them.
func (o *outlook) takenBy(deleted []*resource.Object) []*resource.Object {
	return o.walk(deleted, func(next *resource.Object, owned bool, _ set) bool {
		return o.going.has(next) && (!owned || o.ownersGone(next, o.going, anyOwner))
	})
}

// judge returns nil for a change that deletes nothing.
func (o *outlook) judge(change Change) *Verdict {
	if !change.deletesLive() && !change.dropsClaims() {
		return nil
	}
	verdict := &Verdict{Resource: change.Live.Ref(), Action: change.Action}
	if stay := o.stays[change.Live.UID()]; stay != nil && change.Action == Delete {
		verdict.Stay = stay
		return verdict
	}
	taken := o.takenBy(o.deletedBy(change))
	verdict.Releases = o.releases(taken)
	verdict.Losses = o.losses(change, taken)
	for _, obj := range taken {
		verdict.Unread = append(verdict.Unread, o.unreadIn(obj)...)
		verdict.Finalizers = append(verdict.Finalizers, operatorFinalizers(obj)...)
	}
	slices.Sort(verdict.Finalizers)
	verdict.Finalizers = slices.Compact(verdict.Finalizers)

	d := deletion{outlook: o, change: change, verdict: verdict}
	if dangers := d.dangers(); len(dangers) > 0 {
		verdict.Refusal = newRefusal(change, dangers)
		verdict.After = d.obstacles(dangers)
	} else {
		verdict.AllowedByAnnotation = d.allowedByAnnotation()
	}
	return verdict
}
