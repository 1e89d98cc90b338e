package drift

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Owner is who gave a field the state that it has on the cluster, be that a value or its absence.
type Owner uint8

const (
	// Input is the last input.
	Input Owner = iota
	// EarlierDeploy sent the field although the last input lacks it, as for a rebase rule that is gone.
	EarlierDeploy
	// Server is the API server, by a default, a respelling or an omission that it would repeat.
	Server
	// Admission is a webhook, a policy or the server, by a change that it may not repeat on an update.
	Admission
	// Controller is any other program.
	Controller
	// Person is a tool that people edit objects with.
	Person
	// Unknown is someone whom the cluster does not name.
	Unknown
)

// IsOther reports whether the field was written by a request that was no deploy.
func (o Owner) IsOther() bool { return o == Controller || o == Person || o == Unknown }

func ownerOf(m Manager) Owner {
	if m.IsPerson() {
		return Person
	}
	return Controller
}

// Owner goes by the fingerprint first, then by managedFields. The table of defaults decides only
// what no fingerprint covers.
func (h *History) Owner(f Field) Owner {
	switch {
	case h.sameValue(f, f.Last):
		return Input
	case f.Live == nil:
		return h.ownerOfRemoval(f)
	case h.inLeftoverExemption(f):
		return EarlierDeploy
	case f.Last == nil:
		return h.ownerOfAddition(f)
	}
	return h.ownerOfChange(f)
}

// inLeftoverExemption reports whether a field is part of a webhook's objectSelector that a run
// narrowed to get past that webhook, and was killed before it could put back.
func (h *History) inLeftoverExemption(f Field) bool {
	const selectorDepth = 3 // webhooks[i].objectSelector
	if !h.live.IsWebhookConfiguration() || len(f.Path) < selectorDepth || f.Path[selectorDepth-1].Key != "objectSelector" {
		return false
	}
	value, _ := f.Path[:selectorDepth].Value(h.live.Tree())
	selector, _ := value.(resource.Tree)
	return slices.ContainsFunc(resource.Maps(selector, "matchExpressions"), func(expression resource.Tree) bool {
		return expression["key"] == resource.LabelIsApp
	})
}

// InLastInput reports whether the last input had a field, going by managedFields if it is not stored.
func (h *History) InLastInput(f Field) bool {
	if h.last != nil {
		return f.Last != nil
	}
	return f.Live != nil && h.Owner(f) == Input
}

// Settled reports whether the server makes the live state of the wanted value, so that sending it
// changes nothing.
func (h *History) Settled(f Field) bool {
	switch {
	case h.sameValue(f, f.Want):
		return true
	case resource.Equal(f.Want, f.Last):
		return h.Owner(f) == Server
	case h.recorded(madeByServer, f, f.Want):
		return true // a rebase rule gives the value, or the last input is unknown
	case f.Live == nil:
		return f.Shape == Value && h.isTyped(f) && surelyOmitted(f.Key(), f.Want)
	}
	return f.Want != nil && h.replacesZero(f, f.Want)
}

// sameValue reports whether a written value and the live one differ in spelling alone.
func (h *History) sameValue(f Field, written any) bool {
	if f.Live == nil && len(f.Path) == 2 && f.Path[0].Key == "metadata" && f.Shape == Value {
		return surelyOmitted(f.Key(), written)
	}
	return resource.Equal(written, f.Live) || !h.live.GroupKind().Custom() && SameQuantity(f.Path, written, f.Live)
}

// isTyped reports whether the server keeps a field in a Go struct, which may leave out a zero.
func (h *History) isTyped(f Field) bool {
	return !h.live.GroupKind().Custom() && !hasUserKeys(fieldNameOf(f.Path).parent)
}

func (h *History) isDefault(f Field) bool {
	return f.Shape == Value && isDefault(h.live, f)
}

// replacesZero reports whether the live value is the default that the server puts in place of a zero.
func (h *History) replacesZero(f Field, written any) bool {
	return (written == "" || written == int64(0) && zeroMeansDefault(f.Key())) && h.isDefault(f)
}

func (h *History) ownerOfRemoval(f Field) Owner {
	if h.recorded(madeByServer, f, f.Last) {
		return Server
	}
	if h.version != noFingerprint {
		return Unknown
	}
	masked := h.masked.Overlap(f.Path)
	specNeverChanged := f.Path[0].Key == "spec" && h.live.Generation() == 1
	omitted := f.Shape == Value && h.isTyped(f) && (surelyOmitted(f.Key(), f.Last) || !masked && likelyOmitted(f.Key(), f.Last))
	if omitted || specNeverChanged && !masked || h.isUntouched() {
		return Server
	}
	return Unknown
}

func (h *History) ownerOfAddition(f Field) Owner {
	isDefault := h.isDefault(f)
	madeByLastWrite := h.recorded(madeByServer, f, nil)
	if isDefault && (madeByLastWrite || h.version != version2) {
		return Server
	}
	w := h.writersOf(f)
	keptFor, wasKept := h.keptByLastWrite(f)
	madeAnew := f.Shape == KeyedItem && w.hasOther && w.held == ownedItself
	switch {
	case madeByLastWrite:
		return h.serverOrAdmission(f, w)
	case wasKept && !madeAnew:
		return keptFor
	case w.hasOther:
		return h.otherOwnerOfAddition(f, w)
	case len(h.managers.entries()) == 0 && !h.isUntouched():
		return h.unlessImmutable(f, Unknown)
	case isDefault:
		return Server
	case !w.author && f.IsAt("spec", "replicas") && f.Live == int64(0):
		return Unknown // a scale to zero leaves no manager on record
	case !w.author:
		return Admission
	}
	return h.ownerOfAuthorsAddition(f, w)
}

// keptByLastWrite returns for whom the last write kept a field.
func (h *History) keptByLastWrite(f Field) (Owner, bool) {
	if h.recorded(keptForAdmission, f, f.Last) {
		return Admission, true
	}
	return Controller, h.recorded(keptForOthers, f, f.Last)
}

// serverOrAdmission tells the two apart by managedFields. The server sets defaults before it credits
// a write's fields to its manager, and runs admission after that, so admission's fields have none.
// Within a list that is tracked as one value they look alike, and keeping the field is the safe choice.
func (h *History) serverOrAdmission(f Field, w writers) Owner {
	credited := w.held >= ownedInside || w.held == ownedAsPart && f.inNewList && h.holdsWholeList(f)
	if credited && !h.IsFreeForm(f) {
		return Server
	}
	return Admission
}

// holdsWholeList reports whether the list around an item has a manager of its own.
func (h *History) holdsWholeList(item Field) bool {
	_, held := h.managers.ownersOf(item.Path[:len(item.Path)-1])
	return held == ownedItself
}

func (h *History) otherOwnerOfAddition(f Field, w writers) Owner {
	// Rancher's console and its controllers share a name. Finalizers and owners are the controllers'.
	byRancher := w.other.Name == "rancher" && f.Path[0].Key == "metadata"
	if !w.other.IsPerson() || byRancher {
		return Controller
	}
	// After an adoption, the earlier tool still holds the defaults. Had the field been more than
	// a default, the deploy that followed would have removed it.
	presumable := h.version == noFingerprint && h.last != nil && !h.stored.Transient() && !h.IsFreeForm(f) && !h.masked.Overlap(f.Path)
	if presumable && (h.wroteBeforeAuthor(w.other) || h.isUntouched()) {
		return h.serverOrAdmission(f, w)
	}
	return h.unlessImmutable(f, Person)
}

// ownerOfAuthorsAddition judges a field that is credited to the writer of the last input alone.
func (h *History) ownerOfAuthorsAddition(f Field, w writers) Owner {
	inPod := h.live.GroupKind() == resource.Pod
	switch {
	case h.last == nil && inPod && w.held == ownedAsPart:
		return Admission // such as the default tolerations
	case h.last == nil:
		return Input
	case h.masked.Overlap(f.Path):
		return EarlierDeploy // the stored input does not tell a masked list's items
	case h.version == noFingerprint:
		return h.serverOrAdmission(f, w)
	case w.held == ownedAsPart:
		return Admission
	}
	return h.unlessImmutable(f, EarlierDeploy)
}

// unlessImmutable knows that what no update can add has been there since the object was created.
func (h *History) unlessImmutable(f Field, owner Owner) Owner {
	inPodSpec := h.live.GroupKind() == resource.Pod && f.Path[0].Key == "spec"
	if inPodSpec || isImmutable(h.live.GroupKind(), f.Path) {
		return Admission
	}
	return owner
}

func (h *History) ownerOfChange(f Field) Owner {
	madeByLastWrite := h.recorded(madeByServer, f, f.Last)
	keptFor, wasKept := h.keptByLastWrite(f)
	switch {
	case h.replacesZero(f, f.Last) && (madeByLastWrite || h.version != version2):
		return Server
	case madeByLastWrite:
		return Admission
	case wasKept:
		return keptFor
	}
	w := h.writersOf(f)
	if h.masked.Overlap(f.Path) {
		// A masked value also differs when the input has a new one. Only its manager tells.
		if w.hasOther && (f.Last == "" || !h.wroteBeforeAuthor(w.other)) {
			return ownerOf(w.other)
		}
		return Input
	}
	switch {
	case w.hasOther:
		return ownerOf(w.other)
	case h.version == noFingerprint && (w.author && !shrank(f) || h.isUntouched()):
		return Admission
	}
	return Unknown
}

// shrank reports whether a list has lost items, for which nobody is on record.
func shrank(f Field) bool {
	last, _ := f.Last.([]any)
	live, _ := f.Live.([]any)
	return len(live) < len(last)
}

// MayBeUnknownToServer reports whether the server may have dropped a settled field because its schema
// lacked it. A field that admission removed is still credited to its writer.
func (h *History) MayBeUnknownToServer(f Field) bool {
	if f.Live != nil || f.Shape != Value || f.Path[0].Key == "metadata" {
		return false
	}
	if !h.live.GroupKind().Custom() && IsZero(f.Want) {
		return false
	}
	_, held := h.managers.ownersOf(f.Path)
	return held < ownedInside
}

// WasSentAgain reports whether the server dropped a field although its schema had it.
func (h *History) WasSentAgain(f Field) bool { return h.recorded(sentAgain, f, f.Want) }
