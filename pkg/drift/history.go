package drift

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Evidence is what is known of a live object's last write.
type Evidence struct {
	// Stored is the object as the cluster returned it.
	Stored *resource.Object
	// Live is that object without bookkeeping and excluded fields.
	Live *resource.Object
	// Last is the last input in the same form, or nil if it is unknown.
	Last *resource.Object
	// Fingerprint may be nil, or that of another write.
	Fingerprint *Fingerprint
	Masked      mask.Fields
	// Untouched reports whether something else than Fingerprint shows the object to be as the last
	// write left it. It is asked only where nothing else decides, and may be nil.
	Untouched func() bool
}

// History answers questions about the fields of one live object. It is for one goroutine.
type History struct {
	stored, live, last *resource.Object
	masked             mask.Fields
	managers           *managedFields
	untouched          func() bool

	version fingerprintVersion
	marks   []uint32

	scratch       []byte
	recordedLists map[string]bool
}

// NewHistory reads nothing yet: managedFields are parsed as far as questions need them.
func NewHistory(e Evidence) *History {
	h := &History{
		stored: e.Stored, live: e.Live, last: e.Last, masked: e.Masked, untouched: e.Untouched,
		managers: &managedFields{live: e.Stored}, version: e.Fingerprint.versionFor(e.Stored),
	}
	if h.version != noFingerprint {
		h.marks = e.Fingerprint.Marks
	}
	return h
}

// Live returns the live object, without bookkeeping and excluded fields.
func (h *History) Live() *resource.Object { return h.live }

// Stored returns the live object as the cluster returned it.
func (h *History) Stored() *resource.Object { return h.stored }

// KnowsLastInput reports whether the Last of a Field means anything.
func (h *History) KnowsLastInput() bool { return h.last != nil }

// IsFreeForm reports whether a field is a label, an annotation, or a key of a Secret or a ConfigMap.
func (h *History) IsFreeForm(f Field) bool {
	return f.Shape == Value && isFreeForm(h.live.GroupKind(), f.Path[:len(f.Path)-1])
}

// isAuthor reports whether a manager wrote the last input.
func (h *History) isAuthor(e *entry) bool {
	switch {
	case e.Name == resource.FieldManager:
		return true
	case h.last == nil:
		return e.appliesManifests()
	case h.stored.Transient() && !h.stored.HasAnnotation(resource.AnnotationOriginal):
		held, _ := e.lookUp(h.stored.Tree(), annotationPath(resource.AnnotationLastApplied))
		return held == ownedItself || e.Name == "kubectl" && e.appliesManifests()
	}
	return false
}

func annotationPath(name string) resource.Path {
	return resource.NewPath("metadata", "annotations", name)
}

// writers is who holds a field.
type writers struct {
	// author says that the writer of the last input is among them.
	author bool
	// other is the latest of the rest, if hasOther. A controller goes before a person.
	other    Manager
	hasOther bool
	held     ownership
}

func (h *History) writersOf(f Field) writers {
	owners, held := h.managers.ownersOf(f.Path)
	freeForm := h.IsFreeForm(f)
	if held != ownedItself && freeForm && h.live.GroupKind() == resource.Secret && f.Path[0].Key == "data" {
		// A server-side apply owns the keys under the name that it sent them by.
		owners, held = h.managers.ownersOf(resource.NewPath("stringData", f.Key()))
	}
	if held == ownedAsPart && freeForm && !slices.ContainsFunc(f.Path, resource.Part.InList) {
		return writers{} // the manager made the map, and owns none of its keys
	}
	if held == ownedInside && f.Shape == KeyedItem {
		return writers{} // the manager changed the item, and did not make it
	}
	others := slices.DeleteFunc(slices.Clone(owners), h.isAuthor)
	w := writers{author: len(others) < len(owners), held: held}
	controllers := slices.DeleteFunc(slices.Clone(others), func(e *entry) bool { return e.IsPerson() })
	if len(controllers) > 0 {
		others = controllers
	}
	w.other, w.hasOther = latest(others)
	return w
}

// ManagerOf returns who, other than a deploy, wrote a field. Nobody is on record for a removal.
func (h *History) ManagerOf(f Field) Manager {
	if f.Live == nil {
		return Manager{}
	}
	return h.writersOf(f).other
}

// IsEditor reports whether a manager is known to have edited an object that another one created.
func (h *History) IsEditor(m Manager) bool {
	isAnother := func(e *entry) bool { return e.Name != m.Name && e.Subresource == "" }
	return m.Name != "" && m.Name != "kubectl-create" && slices.ContainsFunc(h.managers.entries(), isAnother)
}

// wroteBeforeAuthor reports whether a manager's last write came before the last deploy. Without a
// fingerprint it is false within one second, which is all that managedFields resolve.
func (h *History) wroteBeforeAuthor(m Manager) bool {
	return slices.ContainsFunc(h.managers.entries(), func(e *entry) bool {
		if e.Manager == m && h.version == version2 && h.hasMark(e.hash()) {
			return true
		}
		return h.isAuthor(e) && !m.Time.IsZero() && m.Time.Before(e.Time)
	})
}

func (h *History) isUntouched() bool {
	return h.version == noFingerprint && h.untouched != nil && h.untouched()
}

// Rollback is a write by someone else that put back an earlier input together with the annotation
// that stores it, as "kubectl rollout undo" does. The object then agrees with its last input.
type Rollback struct {
	By Manager
	// Fields are those that it set. What it removed is not on record.
	Fields []resource.Path

	entry  *entry
	stored *resource.Object
}

// Wrote reports whether the rollback gave a field its live value. An item counts only if it added it.
func (r Rollback) Wrote(f Field) bool {
	if r.entry == nil || f.Live == nil || f.Shape == Order {
		return false
	}
	held, _ := r.entry.lookUp(r.stored.Tree(), f.Path)
	return held == ownedItself || held == ownedAsPart
}

// Rollback reports false if the stored input is the one that a deploy wrote.
func (h *History) Rollback() (Rollback, bool) {
	if h.version != noFingerprint || h.last == nil {
		return Rollback{}, false
	}
	entries := h.managers.entries()
	isOurs := func(e *entry) bool { return e.Name == resource.FieldManager }
	holdsInput := func(e *entry) bool {
		held, _ := e.lookUp(h.stored.Tree(), annotationPath(resource.AnnotationOriginal))
		return held == ownedItself
	}
	other := slices.IndexFunc(entries, func(e *entry) bool { return !isOurs(e) && e.Subresource == "" && holdsInput(e) })
	if other < 0 {
		return Rollback{}, false
	}
	// An object that was restored from a backup has no deploy among its managers.
	ours := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !isOurs(e) })
	if len(ours) == 0 || slices.ContainsFunc(ours, holdsInput) {
		return Rollback{}, false
	}
	by := entries[other]
	return Rollback{By: by.Manager, Fields: h.writtenBy(by, nil, h.last.Tree()), entry: by, stored: h.stored}, true
}

// writtenBy returns the fields within a part of the last input that a manager owns.
func (h *History) writtenBy(e *entry, path resource.Path, value any) []resource.Path {
	held, inside := e.lookUp(h.stored.Tree(), path)
	if held == notOwned {
		return nil
	}
	addedItem := held == ownedItself && path[len(path)-1].InList()
	if inside == nil || addedItem {
		return []resource.Path{path}
	}
	var fields []resource.Path
	switch value := value.(type) {
	case resource.Tree:
		for _, key := range resource.SortedKeys(value) {
			fields = append(fields, h.writtenBy(e, path.Append(resource.KeyPart(key)), value[key])...)
		}
	case []any:
		for i, item := range value {
			fields = append(fields, h.writtenBy(e, path.Append(resource.IndexPart(i)), item)...)
		}
	}
	return fields
}

// Describe says what is known of a live object's last write, for debugging.
func Describe(live *resource.Object, fingerprint *Fingerprint) string {
	switch {
	case !live.HasAnnotation(resource.AnnotationOriginal) && !live.HasAnnotation(resource.AnnotationOriginalHash):
		return "no stored input; compared with the known server defaults"
	case fingerprint.versionFor(live) == noFingerprint:
		return "stored input, no fingerprint of that write; edits are told by managedFields"
	}
	return fmt.Sprintf("stored input, fingerprint %08x with %d marks", fingerprint.Input, len(fingerprint.Marks))
}
