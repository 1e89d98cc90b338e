package plan

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Group is the other apps that are deployed along with this one. An object that moves between them
// is handed over in place: its old app leaves it alone, and its new app changes its label.
type Group struct {
	// Input is what the other apps' inputs name.
	Input []*resource.Object
	// Labels has the label values of the group's apps.
	Labels map[string]bool
	// Taken has the objects that the dry runs of earlier apps would have relabelled by now.
	Taken map[resource.Key]bool
}

// groupIndex answers for the group's input by key.
type groupIndex struct {
	// named has every key, and written those that another app deploys.
	named, written map[resource.Key]bool
	// associations has the label that each object shares with what is made from its templates.
	associations map[string]bool
}

func (g Group) index() groupIndex {
	index := groupIndex{named: map[resource.Key]bool{}, written: map[resource.Key]bool{}, associations: map[string]bool{}}
	for _, obj := range g.Input {
		// The scope of a kind may not have been known when its object was placed.
		clusterScoped := resource.Key{GroupKind: obj.GroupKind(), Name: obj.Name()}
		for _, key := range []resource.Key{obj.Key(), clusterScoped} {
			index.named[key] = true
			index.written[key] = index.written[key] || Managed(obj)
		}
		index.associations[obj.Key().Association()] = true
	}
	return index
}

// inputKey returns the key under which an input names a live object.
func inputKey(live *resource.Object) resource.Key {
	if base, _, versioned := prepare.SplitVersion(live); versioned {
		return base
	}
	return live.Key()
}

// namedByGroup leaves out the versions before the one in use, which no app would ever prune otherwise.
func (b *builder) namedByGroup(live *resource.Object) bool {
	base, number, versioned := prepare.SplitVersion(live)
	return b.plan.group.named[live.Key()] || versioned && b.plan.group.named[base] && number >= b.versions.inUse[base]
}

// handedOver reports whether an object belongs to another app of the group, and no other input
// deploys it. One that two inputs deploy stays a conflict, as it would change hands on every run.
func (p *Plan) handedOver(live *resource.Object) bool {
	r := p.request
	value, _ := live.Label(r.Labeller.App.Key)
	return r.Group.Labels[value] && !r.Belongs(live) && !p.group.written[live.Key()] && !p.group.written[inputKey(live)]
}

// onlyChangesHands reports whether an update does no more than give an object of the group this
// app's label, which is no reason to replace it, to skip it or to make a new version of it.
func (p *Plan) onlyChangesHands(live *resource.Object, result diff.Result) bool {
	return p.handedOver(live) && !slices.ContainsFunc(diff.Changes(result.Baseline.Tree(), result.Target.Tree()), func(field diff.FieldChange) bool {
		last := field.Path[len(field.Path)-1].Key
		return last != p.request.Labeller.App.Key && last != resource.LabelAssociation
	})
}

// leaveToGroup spares what another app's input names, and what the cluster made from that. An app
// that is deleted lets go of those that no other app has taken, and returns the changes for that.
func (b *builder) leaveToGroup(labelled []*resource.Object) []*RawChange {
	var changes []*RawChange
	for _, live := range labelled {
		association, _ := live.Label(resource.LabelAssociation)
		madeForGroup := live.Transient() && b.plan.group.associations[association]
		if b.claimed[live.UID()] || !madeForGroup && !b.namedByGroup(live) {
			continue
		}
		b.claimed[live.UID()] = true
		switch {
		case live.Transient() || b.Group.Taken[live.Key()] || b.Patch:
		case !b.Filter.Matches(live):
			b.plan.Partial = true
		case b.Deleting:
			changes = append(changes, &RawChange{Op: Delete, Wait: WaitDelete, Strategy: Orphan, Live: live})
		default:
			b.plan.note(NoteKept, live, "Keeping %s, because another app of the group names it", live)
		}
	}
	return changes
}

// HasUnnamed reports whether the app has an object that its input does not name.
func HasUnnamed(input, labelled []*resource.Object) bool {
	named := make(map[resource.Key]bool, len(input))
	for _, obj := range input {
		named[obj.Key()] = true
	}
	return slices.ContainsFunc(labelled, func(live *resource.Object) bool {
		return (len(input) == 0 || !live.Transient()) && !named[live.Key()] && !named[inputKey(live)]
	})
}

// WithoutVersions returns the versioned inputs of which the app has no version.
func WithoutVersions(input, labelled []*resource.Object) []*resource.Object {
	held := indexVersions(labelled)
	return slices.DeleteFunc(slices.Clone(input), func(obj *resource.Object) bool {
		versioned, _ := prepare.DeployedNames(obj)
		return !versioned || !Managed(obj) || held.newest(obj.Key()) != nil
	})
}
