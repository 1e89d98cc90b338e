package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// versionNamer chooses the version of each versioned input. One that refers to another is compared
// only once that other has its name.
type versionNamer struct {
	builder    *builder
	inputs     []*resource.Object
	references prepare.References
	names      map[resource.Key]string
	// unplanned has the inputs that have not been compared yet.
	unplanned map[*resource.Object]bool
	changes   map[*resource.Object]*RawChange
	err       error
}

func (b *builder) newVersionNamer(inputs []*resource.Object) *versionNamer {
	b.versions = b.versions.using(b.VersionsInUse)
	n := &versionNamer{
		builder: b, inputs: inputs,
		names: map[resource.Key]string{}, unplanned: map[*resource.Object]bool{}, changes: map[*resource.Object]*RawChange{},
	}
	targets := slices.Clone(inputs)
	wanted := numbersOf(b.VersionsWanted)
	for _, obj := range inputs {
		n.unplanned[obj] = true
		n.names[obj.Key()] = prepare.VersionedName(obj.Name(), cmp.Or(wanted[obj.Key()], b.versions.current(obj.Key()).number, 1))
	}
	if b.Patch {
		// A patch may refer to a versioned resource that it does not hold itself.
		for base := range b.versions.all {
			if n.names[base] == "" {
				current := b.versions.current(base).live
				n.names[base] = current.Name()
				targets = append(targets, current.With(base.Name, "metadata", "name"))
			}
		}
	}
	n.references = prepare.NewReferences(b.Differ.Config.TemplateRules, targets)
	return n
}

// nameOf plans the input if that is still to do. After planAll it is safe for concurrent use.
func (n *versionNamer) nameOf(versioned *resource.Object) string {
	if n.unplanned[versioned] {
		delete(n.unplanned, versioned)
		err := n.planOne(versioned)
		n.err = cmp.Or(n.err, err)
	}
	return n.names[versioned.Key()]
}

func (n *versionNamer) planAll() ([]*RawChange, error) {
	var changes []*RawChange
	for _, obj := range n.inputs {
		n.builder.declare(obj.With(n.nameOf(obj), "metadata", "name"))
		if change := n.changes[obj]; change != nil {
			changes = append(changes, change)
		}
	}
	return changes, n.err
}

func (n *versionNamer) planOne(obj *resource.Object) error {
	b := n.builder
	base := obj.Key()
	if !b.Filter.Matches(obj) {
		b.plan.Partial = true
		b.keepVersions(base, len(b.versions.all[base]))
		return nil
	}
	count, err := versionsToKeep(obj)
	if err != nil {
		return err
	}
	if !Managed(obj) {
		count = len(b.versions.all[base])
	}
	b.keepVersions(base, count)
	input, err := n.references.Rewrite(obj, n.nameOf)
	if err != nil {
		return err
	}
	input = input.With(n.names[base], "metadata", "name")
	// The first version may exist without being the app's, and is then adopted like any object.
	change, err := b.upsert(input, b.live[input.Key()])
	if err != nil {
		return err
	}
	if newest := b.versions.latest(base); newest.live != nil && b.needsNewVersion(change) {
		change, err = b.otherVersion(change, base, newest)
	}
	if err != nil {
		return err
	}
	if change.Live != nil {
		b.claimed[change.Live.UID()] = true
	}
	n.names[base] = change.Input.Name()
	n.changes[obj] = change
	return nil
}

// otherVersion plans an input that differs from the version in use. After a rollback it may be the
// newest version again; otherwise it becomes a new one.
func (b *builder) otherVersion(update *RawChange, base resource.Key, newest liveVersion) (*RawChange, error) {
	if newest.live.Name() != update.Input.Name() {
		again, err := b.upsert(update.Input.With(newest.live.Name(), "metadata", "name"), newest.live)
		if err != nil || !b.needsNewVersion(again) {
			return again, err
		}
	}
	return b.nextVersion(update, prepare.VersionedName(base.Name, newest.number+1))
}

// keepVersions spares the newest live versions, and the one in use, from pruning.
func (b *builder) keepVersions(base resource.Key, count int) {
	all := b.versions.all[base]
	for _, version := range all[max(0, len(all)-count):] {
		b.claimed[version.live.UID()] = true
	}
	if current := b.versions.current(base); current.live != nil {
		b.claimed[current.live.UID()] = true
	}
}

// needsNewVersion is false for an update that only removes what others added, or only records the
// input. That is done in place, so that nothing which uses the resource restarts.
func (b *builder) needsNewVersion(change *RawChange) bool {
	return change.Op == Update && !change.Unrecorded && !change.OnlyRemovesAdditions && !b.plan.onlyChangesHands(change.Live, change.Result)
}

// nextVersion turns an update into the creation of a new version, shown as its difference from the last.
func (b *builder) nextVersion(update *RawChange, name string) (*RawChange, error) {
	change, err := b.create(update.Input.With(name, "metadata", "name"), nil)
	if err != nil {
		return nil, err
	}
	change.Baseline = diff.Undo(update.Fields(), change.Target)
	change.Drift = update.Drift
	change.Needs = update.Needs
	return change, nil
}

func versionsToKeep(obj *resource.Object) (int, error) {
	const byDefault = 5
	text, found := obj.Annotation(resource.AnnotationNumVersions)
	if !found {
		return byDefault, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, prepare.AnnotationError(obj, resource.AnnotationNumVersions, "to be an integer of at least 1")
	}
	return count, nil
}
