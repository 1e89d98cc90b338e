package diff

import (
	"hash/crc32"
	"slices"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Fingerprint records what the server made of a write, so that a later run can tell the server's
// defaults and respellings from edits. It holds no masked value, nor a hash of one.
type Fingerprint struct {
	// Input identifies the write, so that the fingerprint of an earlier one is not trusted.
	Input uint32 `json:"input"`
	// Marks has a hash for each way in which the reply differed from the request.
	Marks []uint32 `json:"marks,omitempty"`
}

// Drift is a field that someone changed on the cluster since it was deployed.
type Drift struct {
	Path resource.Path
	// Manager is who did it, or "" if the cluster does not say, as for a removed field.
	Manager string
}

// Cause returns "changed by <manager>", or as much of that as is known.
func (d Drift) Cause() string {
	if d.Manager == "" {
		return "changed on the cluster"
	}
	return "changed by " + d.Manager
}

// history is how much is known about the last write of a live object.
type history uint8

const (
	// noHistory: the input serves as a guide to spelling, and says nothing about the past.
	noHistory history = iota
	// knownInput: what was written is known, but not what the server made of it.
	knownInput
	// knownReply: there is a fingerprint as well.
	knownReply
	// recording: the live object is the reply itself, and every difference becomes a mark.
	recording
)

type difference byte

const (
	added difference = iota
	removed
	altered
	relisted
)

// projection restates a live object in the words of what was written: it leaves out what the
// server added, undoes what it respelled, and keeps what anyone else did.
type projection struct {
	live    *liveObject
	history history
	marks   []uint32
	masked  mask.Fields
	// ignored fields may change without counting as drift.
	ignored []resource.Path

	path  resource.Path
	drift []Drift
}

func (p *projection) object(written *resource.Object) *resource.Object {
	p.path = make(resource.Path, 0, 32)
	tree, changed := p.entries(written.Tree(), p.live.Tree())
	if !changed {
		return written
	}
	return written.WithTree(tree)
}

func (p *projection) entries(written, live resource.Tree) (resource.Tree, bool) {
	var edited resource.Tree
	edit := func() resource.Tree {
		if edited == nil {
			edited = resource.Clone(written)
		}
		return edited
	}
	depth, shared := len(p.path), 0
	for key, have := range live {
		want, found := written[key]
		if found {
			shared++
		}
		if found && want == nil && isZero(have) {
			continue // the server reads a null as the zero of its type
		}
		p.path = append(p.path[:depth], resource.KeyPart(key))
		if value, changed := p.value(want, have, live); changed {
			edit()[key] = value
		}
	}
	if shared < len(written) {
		for key, want := range written {
			p.path = append(p.path[:depth], resource.KeyPart(key))
			if _, found := live[key]; !found && p.edited(removed, want, nil, live) {
				delete(edit(), key)
			}
		}
	}
	p.path = p.path[:depth]
	return edited, edited != nil
}

// value takes a nil want for a field that was not written.
func (p *projection) value(want, have any, siblings resource.Tree) (any, bool) {
	switch have := have.(type) {
	case resource.Tree:
		if entries, isMap := want.(resource.Tree); isMap || want == nil && len(have) > 0 {
			return p.entries(entries, have)
		}
	case []any:
		if items, _ := want.([]any); len(items) > 0 {
			return p.items(items, have)
		}
	}
	switch {
	case resource.Equal(want, have):
		return nil, false
	case want == nil:
		return have, p.edited(added, nil, have, siblings)
	}
	return have, p.edited(altered, want, have, siblings)
}

func (p *projection) items(written, live []any) (any, bool) {
	if p.inAdoptedPodSpec() {
		live = withoutInjected(written, live)
	}
	byPosition := paired(written, live)
	if !byPosition && !p.edited(relisted, written, live, nil) {
		return nil, false
	}
	result, depth := slices.Clone(live), len(p.path)
	changed := !byPosition
	for i, have := range live {
		match := i
		if !byPosition {
			match = slices.IndexFunc(written, func(want any) bool { return itemName(have) != "" && itemName(want) == itemName(have) })
		}
		if match < 0 {
			continue
		}
		p.path = append(p.path[:depth], resource.IndexPart(i))
		value, itemChanged := p.value(written[match], have, nil)
		if changed = changed || itemChanged; !itemChanged {
			value = written[match]
		}
		result[i] = value
	}
	p.path = p.path[:depth]
	return result, changed
}

// inAdoptedPodSpec reports whether what the input lacks here is admission's doing. Nothing else can
// add to a Pod's spec, and no update can take it away.
func (p *projection) inAdoptedPodSpec() bool {
	return p.history == noHistory && p.live.GroupKind() == resource.Pod && p.path[0].Key == "spec" &&
		!p.live.stored.HasAnnotation(resource.AnnotationOriginalHash)
}

// withoutInjected drops the items whose name was not written, and unnamed ones at the end.
func withoutInjected(written, live []any) []any {
	kept := slices.DeleteFunc(slices.Clone(live), func(have any) bool {
		return !slices.ContainsFunc(written, func(want any) bool { return itemName(want) == itemName(have) })
	})
	return kept[:min(len(kept), len(written))]
}

// edited decides whether a difference at the current path is real, rather than the server's doing.
func (p *projection) edited(how difference, want, have any, siblings resource.Tree) bool {
	at := placeOf(p.path)
	if p.serversWay(at, how, want, have, siblings) {
		return false
	}
	masked := p.masked.Overlap(p.path)
	// Whether a masked value is still what was written can only be seen by comparing it.
	comparedDirectly := masked && (how == altered || how == relisted)
	switch {
	case comparedDirectly && p.history == recording:
		return false
	case comparedDirectly:
	case p.history == recording:
		p.marks = append(p.marks, p.mark(how, have, masked))
		return false
	case p.history == knownReply && slices.Contains(p.marks, p.mark(how, have, masked)):
		return false
	case p.history != noHistory && slices.ContainsFunc(p.ignored, func(ignored resource.Path) bool { return len(ignored) <= len(p.path) && ignored.Overlaps(p.path) }):
		return false
	case p.presumedServers(at, how, want, have, masked):
		return false
	}
	if p.history != noHistory {
		// A masked value also differs when the input has a new one. Only its manager tells.
		if editor, found := p.live.managers().of(p.path).latestOther(); !masked || found && editor.time >= p.live.managers().ourLastWrite() {
			p.drift = append(p.drift, Drift{Path: slices.Clone(p.path), Manager: editor.name})
		}
	}
	return true
}

// serversWay knows the differences that every API server makes.
func (p *projection) serversWay(at place, how difference, want, have any, siblings resource.Tree) bool {
	switch {
	case len(p.path) == 1 && at.key == "apiVersion":
		return true
	case len(p.path) == 2 && at.parent == "metadata" && at.key != "labels" && at.key != "annotations":
		return true
	case p.live.GroupKind().Custom():
		return how == removed && (want == nil || len(p.path) == 2 && at.parent == "metadata" && isZero(want))
	case how == removed:
		return want == nil && !holdsUsersKeys(at.parent)
	case how == altered && sameQuantity(at, want, have):
		return true
	}
	test, known := serverDefaults[at]
	return known && (how == added || want == "") && test(have, siblings)
}

// presumedServers judges a difference that no fingerprint vouches for.
func (p *projection) presumedServers(at place, how difference, want, have any, masked bool) bool {
	if how == removed {
		if p.history == knownInput && !masked && p.path[0].Key == "spec" && p.live.Generation() == 1 {
			return true // nobody has changed the spec, so the server never took the field
		}
		typed := !p.live.GroupKind().Custom() && !holdsUsersKeys(at.parent)
		return typed && (p.history == knownInput && !masked && likelyOmitted(at.key, want) || p.history != knownReply && surelyOmitted(at, want))
	}
	if how == added && p.inAdoptedPodSpec() {
		return true
	}
	all := p.live.managers()
	if p.history == noHistory || masked || len(all.all) == 0 {
		return false
	}
	writers := all.of(p.path)
	if p.history == knownReply {
		// A default that came with an upgrade of the server or of a CRD was written by nobody.
		return how == added && len(writers) == 0
	}
	other, byOthers := writers.latestOther()
	switch how {
	case added:
		// An adopted object's earlier manager still owns the defaults. Had it been more than a
		// default, our later write would have removed it.
		return !byOthers || other.time < all.ourLastWrite()
	case relisted:
		wanted, _ := want.([]any)
		held, _ := have.([]any)
		return !byOthers && len(held) >= len(wanted)
	default:
		return !byOthers && writers.includeUs()
	}
}

func (p *projection) mark(how difference, have any, masked bool) uint32 {
	text := append([]byte(p.path.String()), byte(how))
	if !masked {
		text = resource.AppendJSON(text, have)
	}
	return crc32.ChecksumIEEE(text)
}
