package app

import (
	"fmt"
	"maps"
	"slices"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Snapshot is what was read of an app in order to plan for it. Its next inventory is built from that.
type Snapshot struct {
	Store     Store
	Kinds     live.Kinds
	Inventory Inventory
	// Labelled is what the app's label found, and Named the rest of what the input names.
	Labelled live.Result
	Named    []*resource.Object
	// Original is set if the record is a copy.
	Original *Original
}

// Warnings tell what could not be read, and what is left alone.
func (s Snapshot) Warnings() []string {
	warnings := slices.Clone(s.Labelled.Warnings)
	record := s.Store.Record()
	if record.Spec.UsedGKs == nil && len(s.Labelled.Unreadable) > 0 {
		warnings = append(warnings, "The app's kinds are not recorded and you may not list every kind, so it may have resources that were not found")
	}
	if s.Original != nil {
		warnings = append(warnings, fmt.Sprintf("The record of app '%s' (namespace: %s) is a copy of that of app '%s' (namespace: %s). "+
			"It gets a label of its own, and the original's resources are left alone", record.Name, record.Namespace, s.Original.Name, s.Original.Namespace))
	}
	return warnings
}

// VersionsInUse returns those of the app's versioned resources, if the last change has recorded them.
func (s Snapshot) VersionsInUse() []plan.Version {
	if s.Inventory.Intent == nil || !s.Inventory.Current(s.Store.Record()) {
		return nil
	}
	return s.Inventory.Intent.Versions
}

// Unread returns the resources of the inventory that could not be looked at.
func (s Snapshot) Unread() []resource.Ref {
	return slices.DeleteFunc(slices.Clone(s.Inventory.Resources), func(ref resource.Ref) bool { return !s.Labelled.Missed(ref) })
}

type resourceSet map[resource.Key]resource.Ref

func (set resourceSet) sorted() []resource.Ref {
	refs := slices.AppendSeq(make([]resource.Ref, 0, len(set)), maps.Values(set))
	slices.SortFunc(refs, resource.Ref.Compare)
	return refs
}

// resources returns what the app had, going by the inventory for what could not be read.
func (s Snapshot) resources(p *plan.Plan) resourceSet {
	set := make(resourceSet, len(p.Owned)+len(p.Changes))
	for _, ref := range slices.Concat(s.Unread(), live.Refs(p.Owned...)) {
		set[ref.Key()] = ref
	}
	return set
}

// Planned returns what the app will hold if the plan succeeds.
func (s Snapshot) Planned(p *plan.Plan) []resource.Ref {
	set := s.resources(p)
	for _, change := range p.Changes {
		ref := change.Object().Ref()
		if change.Op == plan.Delete {
			delete(set, ref.Key())
		} else if change.Writes() {
			set[ref.Key()] = ref
		}
	}
	return set.sorted()
}

// State is what an app holds after a run.
type State struct {
	// Inventory has no outputs yet.
	Inventory Inventory
	// Usage also covers what may exist: writes without an answer, and kinds that could not be read.
	Usage live.Usage
	// Latest is the last that was seen of each object.
	Latest map[resource.Key]*resource.Object
	// Unfinished has the resources whose change did not end well.
	Unfinished map[resource.Key]bool
}

// After returns the state that a run left. Its outcomes run parallel to the plan's changes.
func (s Snapshot) After(p *plan.Plan, outcomes []execute.Outcome) State {
	set := s.resources(p)
	fingerprints := map[resource.Key]*drift.Fingerprint{}
	maps.Copy(fingerprints, s.Inventory.Fingerprints)
	latest := make(map[resource.Key]*resource.Object, len(p.Owned))
	for _, obj := range slices.Concat(s.Named, p.Owned) {
		latest[obj.Key()] = obj
	}
	unfinished := map[resource.Key]bool{}
	var uncertain []resource.Ref
	for i, outcome := range outcomes {
		change := p.Changes[i]
		unfinished[change.Object().Key()] = !outcome.Finished
		if outcome.Uncertain {
			uncertain = append(uncertain, change.Object().Ref())
		}
		switch obj := outcome.Object; {
		case obj == nil:
		case change.Op == plan.Delete && s.deployed(outcome.Successor):
			latest[obj.Key()] = outcome.Successor
		case outcome.Gone || change.Op == plan.Delete && outcome.Finished:
			delete(set, obj.Key())
			delete(latest, obj.Key())
		case s.deployed(obj):
			set[obj.Key()] = live.Refs(obj)[0]
			latest[obj.Key()] = obj
			if outcome.Fingerprint != nil {
				fingerprints[obj.Key()] = outcome.Fingerprint
			}
		}
	}
	resources := set.sorted()
	return State{
		Inventory:  Inventory{Resources: s.withoutEphemeralHooks(resources, latest), Fingerprints: fingerprints},
		Usage:      live.UsageOf(resources, uncertain).Join(s.unreadUsage()).Join(s.closedUsage()),
		Latest:     latest,
		Unfinished: unfinished,
	}
}

// deployed reports whether an object is the app's, and not one that the cluster made for it.
func (s Snapshot) deployed(obj *resource.Object) bool {
	return obj != nil && s.Labelled.Matches(obj) && !obj.Transient()
}

// unreadUsage keeps in the record the kinds whose API was down, if no inventory says what they hold.
func (s Snapshot) unreadUsage() live.Usage {
	record := s.Store.Record()
	usage := record.Usage()
	usage.Kinds = slices.DeleteFunc(usage.Kinds, func(kind resource.GroupKind) bool { return !s.Labelled.Unreadable[live.Location{Kind: kind}] })
	if len(usage.Kinds) == 0 || s.Inventory.Current(record) {
		return live.Usage{}
	}
	return usage
}

// closedUsage keeps in the record the namespaces to which the user has no access. Unless the
// inventory says what they hold, that may be any of the recorded kinds.
func (s Snapshot) closedUsage() live.Usage {
	usage := live.Usage{Namespaces: s.Labelled.NoAccess}
	if slices.ContainsFunc(usage.Namespaces, func(namespace string) bool { return !s.Inventory.HasResourcesIn(namespace) }) {
		recorded := s.Store.Record().Usage()
		usage.Kinds = recorded.Kinds
		usage.APIVersions = recorded.APIVersions
	}
	return usage
}

// HasResourcesIn reports whether the inventory lists anything in a namespace.
func (i Inventory) HasResourcesIn(namespace string) bool {
	return slices.ContainsFunc(i.Resources, func(ref resource.Ref) bool { return ref.Namespace == namespace })
}
