package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

type version struct {
	number int
	live   *resource.Object
}

// versions has the live versions of each base key, oldest first.
type versions map[resource.Key][]version

func indexVersions(owned []*resource.Object) versions {
	index := versions{}
	for _, obj := range owned {
		if base, number, ok := prepare.SplitVersion(obj); ok {
			index[base] = append(index[base], version{number, obj})
		}
	}
	for _, list := range index {
		slices.SortFunc(list, func(a, b version) int { return cmp.Compare(a.number, b.number) })
	}
	return index
}

func (v versions) latest(base resource.Key) version {
	if list := v[base]; len(list) > 0 {
		return list[len(list)-1]
	}
	return version{}
}

func (v versions) newest(base resource.Key) *resource.Object { return v.latest(base).live }

// Newest returns the objects without those that are older versions of a versioned resource.
func Newest(objects []*resource.Object) []*resource.Object {
	index := indexVersions(objects)
	return slices.DeleteFunc(slices.Clone(objects), func(obj *resource.Object) bool {
		base, _, versioned := prepare.SplitVersion(obj)
		return versioned && index.newest(base) != obj
	})
}

// namer chooses the version of each versioned input. One that refers to another is compared only
// once that other has its name.
type namer struct {
	*builder
	inputs     []*resource.Object
	references prepare.References
	names      map[resource.Key]string
	// pending has the inputs whose turn has not come.
	pending map[*resource.Object]bool
	changes map[*resource.Object]*RawChange
	err     error
}

func (b *builder) newNamer(inputs []*resource.Object) *namer {
	n := &namer{builder: b, inputs: inputs, names: map[resource.Key]string{}, pending: map[*resource.Object]bool{}, changes: map[*resource.Object]*RawChange{}}
	targets := slices.Clone(inputs)
	for _, obj := range inputs {
		n.pending[obj] = true
		n.names[obj.Key()] = prepare.VersionedName(obj.Name(), max(b.versions.latest(obj.Key()).number, 1))
	}
	if b.Patch {
		// A patch may refer to a versioned resource that it does not hold itself.
		for base := range b.versions {
			if newest := b.versions.newest(base); n.names[base] == "" {
				n.names[base] = newest.Name()
				targets = append(targets, newest.With(base.Name, "metadata", "name"))
			}
		}
	}
	n.references = prepare.NewReferences(b.Differ.Config.TemplateRules, targets)
	return n
}

// nameOf only reads once planAll has returned.
func (n *namer) nameOf(versioned *resource.Object) string {
	if n.pending[versioned] {
		delete(n.pending, versioned)
		if err := n.planOne(versioned); n.err == nil {
			n.err = err
		}
	}
	return n.names[versioned.Key()]
}

func (n *namer) planAll() ([]*RawChange, error) {
	var changes []*RawChange
	for _, obj := range n.inputs {
		n.declare(obj.With(n.nameOf(obj), "metadata", "name"))
		if change := n.changes[obj]; change != nil {
			changes = append(changes, change)
		}
	}
	return changes, n.err
}

func (n *namer) planOne(obj *resource.Object) error {
	base, latest := obj.Key(), n.versions.latest(obj.Key())
	kept := n.versions[base]
	defer func() {
		for _, version := range kept {
			n.claimed[version.live.UID()] = true
		}
	}()
	if !n.selects(obj) {
		return nil
	}
	count, err := versionsToKeep(obj)
	if err != nil {
		return err
	}
	if Managed(obj) {
		kept = kept[max(0, len(kept)-count):]
	}
	input, err := n.references.Rewrite(obj, n.nameOf)
	if err != nil {
		return err
	}
	input = input.With(n.names[base], "metadata", "name")
	// The first version may exist without being the app's, and is then adopted like any object.
	change, err := n.upsert(input, n.live[input.Key()])
	if err != nil {
		return err
	}
	if change.Op == Update && latest.live != nil {
		n.names[base] = prepare.VersionedName(base.Name, latest.number+1)
		if change, err = n.nextVersion(change, n.names[base]); err != nil {
			return err
		}
	}
	n.changes[obj] = change
	return nil
}

// nextVersion turns an update into the creation of a new version, shown as its difference from the last.
func (n *namer) nextVersion(update *RawChange, name string) (*RawChange, error) {
	change := &RawChange{Wait: WaitReconcile, Input: update.Input.With(name, "metadata", "name")}
	if err := n.create(change); err != nil {
		return nil, err
	}
	change.Baseline = diff.Undo(update.Fields(), change.Target)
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
