package drift

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Fingerprint records how an object differed from its input right after a write, so that a later
// run can tell that from edits. It holds no masked value, nor a hash of one.
type Fingerprint struct {
	// Input identifies the write, so that the fingerprint of an earlier one is not trusted. It also
	// tells the version of the hashes.
	Input uint32 `json:"input"`
	// Marks has a hash for each difference, sorted.
	Marks []uint32 `json:"marks,omitempty"`
}

// fingerprintVersion says how the hashes of a fingerprint were made.
type fingerprintVersion uint8

const (
	noFingerprint fingerprintVersion = iota
	// version1 leaves out what the table of defaults knows, and hashes a list whose items changed as a whole.
	version1
	// version2 has every difference.
	version2
)

// writeID identifies the last write of a live object.
func writeID(live *resource.Object, version fingerprintVersion) uint32 {
	stored, _ := live.Annotation(resource.AnnotationOriginal)
	hash, _ := live.Annotation(resource.AnnotationOriginalHash)
	id := crc32.ChecksumIEEE([]byte(stored + hash))
	if version == version2 {
		return ^id
	}
	return id
}

// versionFor returns noFingerprint unless this is the fingerprint of the object's last write.
func (f *Fingerprint) versionFor(live *resource.Object) fingerprintVersion {
	switch {
	case f == nil:
		return noFingerprint
	case f.Input == writeID(live, version2):
		return version2
	case f.Input == writeID(live, version1):
		return version1
	}
	return noFingerprint
}

// cause is why a difference was there right after a write. Its value is part of the stored hashes.
type cause byte

const (
	madeByServer     cause = 's'
	keptForAdmission cause = 'a'
	keptForOthers    cause = 'o'
	// sentAgain marks a field that was sent because the server's schema has it.
	sentAgain cause = 'r'
)

// Mark is the hash of a difference that a write is about to make on purpose.
type Mark uint32

// MarkKept returns the mark of a field that a write keeps. The next run needs it where managedFields
// credits the field to the deploy, as after a replace.
func (h *History) MarkKept(f Field, owner Owner) Mark {
	if owner == Admission {
		return Mark(h.hash(keptForAdmission, f, f.Want))
	}
	return Mark(h.hash(keptForOthers, f, f.Want))
}

// MarkSentAgain returns the mark of a dropped field that the server's schema has. If the server drops
// it all the same, the mark keeps every later deploy from trying.
func (h *History) MarkSentAgain(f Field) Mark { return Mark(h.hash(sentAgain, f, f.Want)) }

// NewFingerprint compares the server's reply with what was sent. Both are without bookkeeping;
// stored is the reply as it came.
func NewFingerprint(sent, reply, stored *resource.Object, masked mask.Fields, marks []Mark) *Fingerprint {
	h := &History{live: reply, stored: stored, last: sent, masked: masked, managers: &managedFields{live: stored}}
	fingerprint := &Fingerprint{Input: writeID(stored, version2)}
	for _, mark := range marks {
		fingerprint.Marks = append(fingerprint.Marks, uint32(mark))
	}
	h.Merge(sent, func(f Field) bool {
		if !h.sameValue(f, f.Want) && !h.hidesChange(f, f.Want) {
			fingerprint.Marks = append(fingerprint.Marks, h.hash(madeByServer, f, f.Want))
		}
		return false
	})
	// As masked values have no hash, only a manager's later write can show that it changed one.
	if len(masked) > 0 {
		for _, e := range h.managers.entries() {
			if e.Name != resource.FieldManager && e.Subresource == "" {
				fingerprint.Marks = append(fingerprint.Marks, e.hash())
			}
		}
	}
	slices.Sort(fingerprint.Marks)
	fingerprint.Marks = slices.Compact(fingerprint.Marks)
	return fingerprint
}

// hash stands for "this manager has not written since".
func (e *entry) hash() uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d %d", e.Name, e.Time.Unix(), len(e.FieldsV1)))
}

// hidesChange reports whether a masked value became another, which no hash may record.
func (h *History) hidesChange(f Field, written any) bool {
	return written != nil && written != "" && f.Live != nil && h.masked.Overlap(f.Path)
}

// hash stands for "this field was written as that, and is stored as this". It names list items by
// their keys, so that it stays the same when others add items.
func (h *History) hash(why cause, f Field, written any) uint32 {
	text := h.scratch[:0]
	text = append(text, byte(why), byte(f.Shape))
	for i, part := range f.Path {
		switch {
		case !part.InList():
			text = append(text, part.Key...)
		case f.itemKeys[i] != "" && !h.masked.Overlap(f.Path[:i]):
			text = append(text, f.itemKeys[i]...)
		default:
			text = strconv.AppendInt(text, int64(part.Index), 10)
		}
		text = append(text, 0)
	}
	// An item stays its maker's whatever is done inside it.
	keptItem := f.Shape == KeyedItem && (why == keptForAdmission || why == keptForOthers)
	if keptItem || h.masked.Overlap(f.Path) || h.isStrayInSecret(f, written) {
		text = strconv.AppendBool(text, written == nil)
		text = strconv.AppendBool(text, f.Live == nil)
	} else {
		text = resource.AppendJSON(text, written)
		text = resource.AppendJSON(append(text, 0), f.Live)
	}
	h.scratch = text
	return crc32.ChecksumIEEE(text)
}

// isStrayInSecret reports whether the server dropped a field of a Secret, or another writer added one.
// Unless it is a label, its value may be secret, although no rule masks it.
func (h *History) isStrayInSecret(f Field, written any) bool {
	isLabel := len(f.Path) > 1 && f.Path[0].Key == "metadata" && f.Path[1].Key == "labels"
	return h.live.GroupKind() == resource.Secret && !isLabel && (written == nil || f.Live == nil)
}

// recorded reports whether the fingerprint has the step from a written value to the live one.
func (h *History) recorded(why cause, f Field, written any) bool {
	switch {
	case len(h.marks) == 0 || h.hidesChange(f, written):
		return false
	case h.version == version1:
		return why == madeByServer && resource.Equal(written, f.Last) && h.recordedInVersion1(f)
	}
	return h.hasMark(h.hash(why, f, written))
}

func (h *History) hasMark(hash uint32) bool {
	_, found := slices.BinarySearch(h.marks, hash)
	return found
}
