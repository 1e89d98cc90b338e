package plan

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/prepare"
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
	keptInput := b.keptInput()
	for _, live := range unclaimed {
		deletable := b.deletable(live)
		switch {
		case !b.Filter.Matches(live):
			b.plan.Partial = b.plan.Partial || deletable
		case deletable:
			change, err := removal(live, keptInput)
			if err != nil {
				return nil, err
			}
			changes = append(changes, change)
		default:
			transient = append(transient, live)
		}
	}
	b.keepHooks(changes)
	if !b.Deleting && !b.AwaitTransient {
		return changes, nil
	}
	collected := b.forecast(changes, nil)
	b.noteLeftBehind(slices.DeleteFunc(slices.Clone(transient), func(live *resource.Object) bool { return collected[live.UID()] }))
	for _, live := range transient {
		if b.AwaitTransient && collected[live.UID()] {
			changes = append(changes, &RawChange{Op: Noop, Wait: WaitDelete, Live: live})
		}
	}
	return changes, nil
}

// deletable reports whether a labelled object is the app's to delete, and not the cluster's.
func (b *builder) deletable(live *resource.Object) bool {
	handedOver := b.Deleting && live.HasAnnotation(resource.AnnotationOwnedForDeletion)
	return !live.Transient() || b.DeleteTransient || handedOver || b.DeleteCopies && live.Copied()
}

var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// keptInput returns the keys of the input that is marked to be kept.
func (b *builder) keptInput() map[resource.Key]bool {
	kept := map[resource.Key]bool{}
	for _, obj := range b.Input {
		if guard.Kept(obj) {
			kept[obj.Key()] = true
		}
	}
	return kept
}

func removal(live *resource.Object, keptInput map[resource.Key]bool) (*RawChange, error) {
	change := &RawChange{Op: Delete, Wait: WaitDelete, Live: live}
	// A mark in the input also holds for the versions that were deployed without it.
	base, _, versioned := prepare.SplitVersion(live)
	isSystem := live.GroupKind() == resource.Namespace && slices.Contains(systemNamespaces, live.Name())
	if guard.Kept(live) || versioned && keptInput[base] || isSystem {
		change.Strategy = Orphan
		return change, nil
	}
	_, err := strategy(live, resource.AnnotationDeleteStrategy, "", Orphan)
	return change, err
}

// forecast returns the UIDs of the objects that the cluster will remove once the deletions are made.
func (b *builder) forecast(changes []*RawChange, kept map[resource.Key]bool) map[string]bool {
	var deleted []*resource.Object
	for _, change := range changes {
		if change.Op == Delete && change.Removes() && change.Passes(b.ChangeFilter) {
			deleted = append(deleted, change.Live)
		}
	}
	objects := slices.Clone(b.Labelled)
	for _, owner := range b.Owners {
		if owner != nil {
			objects = append(objects, owner)
		}
	}
	return guard.Forecast(objects, deleted, kept, func(ref resource.Owner) bool {
		owner, lookedUp := b.Owners[ref.UID]
		return lookedUp && owner == nil
	})
}

// stopAwaitingSurvivors drops the waits for transient objects that will not go now that these are kept.
func (b *builder) stopAwaitingSurvivors(kept map[resource.Key]bool) {
	collected := b.forecast(b.plan.Changes, kept)
	var survivors []*resource.Object
	b.plan.Changes = slices.DeleteFunc(b.plan.Changes, func(change *RawChange) bool {
		survives := change.Op == Noop && change.Wait == WaitDelete && !collected[change.Live.UID()]
		if survives {
			survivors = append(survivors, change.Live)
		}
		return survives
	})
	b.noteLeftBehind(survivors)
}

// noteLeftBehind tells of the transient objects that outlive a whole delete. An owner stands for its dependents.
func (b *builder) noteLeftBehind(survivors []*resource.Object) {
	if !b.Deleting || b.plan.Partial {
		return
	}
	labelled := make(map[string]bool, len(b.Labelled))
	for _, obj := range b.Labelled {
		labelled[obj.UID()] = true
	}
	for _, live := range survivors {
		if live.UID() != "" && !slices.ContainsFunc(live.Owners(), func(ref resource.Owner) bool { return labelled[ref.UID] }) {
			b.plan.note(NoteLeftBehind, live, "Left behind: %s has the app's label, but was not deployed with it and will not be collected", live)
		}
	}
}
