package plan

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// removals plans what becomes of the labelled objects that the input does not name.
func (b *builder) removals(labelled []*resource.Object) ([]*RawChange, error) {
	if b.Patch {
		return nil, nil
	}
	unclaimed := slices.DeleteFunc(labelled, func(obj *resource.Object) bool { return b.claimed[obj.UID()] })
	slices.SortFunc(unclaimed, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	var changes []*RawChange
	var transient []*resource.Object
	for _, live := range unclaimed {
		ours := !live.Transient() || b.DeleteTransient || b.Deleting && live.HasAnnotation(resource.AnnotationOwnedForDeletion)
		switch selected := b.Filter.Matches(live); {
		case !selected:
			b.plan.Partial = b.plan.Partial || ours
		case ours:
			change, err := b.removal(live)
			if err != nil {
				return nil, err
			}
			changes = append(changes, change)
		default:
			transient = append(transient, live)
		}
	}
	if !b.Deleting && !b.AwaitTransient {
		return changes, nil
	}
	fate := b.newFate(changes)
	for _, live := range transient {
		switch doomed := fate.doomed(live); {
		case doomed && b.AwaitTransient:
			changes = append(changes, &RawChange{Op: Noop, Wait: WaitDelete, Live: live})
		case !doomed && b.Deleting && !b.plan.Partial && live.UID() != "" && !fate.hasLabelledOwner(live):
			b.plan.note(NoteLeftBehind, live, "Left behind: %s has the app's label, but was not deployed with it and will not be collected", live)
		}
	}
	return changes, nil
}

var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

func (b *builder) removal(live *resource.Object) (*RawChange, error) {
	change := &RawChange{Op: Delete, Wait: WaitDelete, Live: live}
	var err error
	change.Strategy, err = strategy(live, resource.AnnotationDeleteStrategy, "", Orphan)
	if live.GroupKind() == resource.Namespace && slices.Contains(systemNamespaces, live.Name()) {
		change.Strategy = Orphan
	}
	return change, err
}

// fate works out which transient objects the cluster will remove by itself.
type fate struct {
	*builder
	deleted  map[resource.Key]bool
	kinds    map[resource.GroupKind]bool
	labelled map[string]*resource.Object
	verdicts map[string]bool
}

func (b *builder) newFate(changes []*RawChange) *fate {
	f := &fate{builder: b, deleted: map[resource.Key]bool{}, kinds: map[resource.GroupKind]bool{}, labelled: map[string]*resource.Object{}, verdicts: map[string]bool{}}
	for _, obj := range b.Labelled {
		f.labelled[obj.UID()] = obj
	}
	for _, change := range changes {
		if change.Removes() && change.Passes(b.ChangeFilter) {
			f.deleted[change.Live.Key()] = true
			if change.Live.GroupKind() == resource.CRD {
				f.kinds[resource.DefinedKind(change.Live)] = true
			}
		}
	}
	return f
}

func (f *fate) doomed(obj *resource.Object) bool {
	if obj.UID() == "" {
		return false // a view of something else, such as a Pod's metrics
	}
	verdict, known := f.verdicts[obj.UID()]
	if !known {
		f.verdicts[obj.UID()] = false // ends a cycle of owners
		verdict = f.judge(obj)
		f.verdicts[obj.UID()] = verdict
	}
	return verdict
}

func (f *fate) judge(obj *resource.Object) bool {
	if obj.Terminating() || f.deleted[obj.Key()] || f.kinds[obj.GroupKind()] ||
		f.deleted[resource.Key{GroupKind: resource.Namespace, Name: obj.Namespace()}] {
		return true
	}
	if obj.GroupKind() == resource.Endpoints && f.deleted[serviceOf(obj)] {
		return true
	}
	owners := obj.Owners()
	return len(owners) > 0 && !slices.ContainsFunc(owners, f.survives)
}

func serviceOf(endpoints *resource.Object) resource.Key {
	return resource.Key{GroupKind: resource.Service, Namespace: endpoints.Namespace(), Name: endpoints.Name()}
}

func (f *fate) survives(ref resource.Owner) bool {
	owner, known := f.labelled[ref.UID]
	if !known {
		owner, known = f.Owners[ref.UID]
	}
	return !known || owner != nil && !f.doomed(owner)
}

func (f *fate) hasLabelledOwner(obj *resource.Object) bool {
	return slices.ContainsFunc(obj.Owners(), func(ref resource.Owner) bool { return f.labelled[ref.UID] != nil })
}
