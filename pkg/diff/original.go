package diff

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// maxAnnotationBytes is the server's limit on all annotations of an object together.
const maxAnnotationBytes = 256 << 10

// original returns the input as it is remembered on the object: as JSON, without masked values.
func original(input *resource.Object, masked mask.Fields) []byte {
	return resource.JSON(masked.Strip(input).Tree())
}

func hashOf(original []byte) string {
	sum := sha256.Sum256(original)
	return hex.EncodeToString(sum[:16])
}

// writeID identifies the last write of a live object.
func writeID(live *resource.Object) uint32 {
	stored, _ := live.Annotation(resource.AnnotationOriginal)
	hash, _ := live.Annotation(resource.AnnotationOriginalHash)
	return crc32.ChecksumIEEE([]byte(stored + hash))
}

// Stamp adds the annotations that go with every write: the object's identity, and the input that it
// came from or, if that is too large or not wanted, a hash of the input.
func (d Differ) Stamp(target, input *resource.Object) *resource.Object {
	annotations := resource.With(target.Annotations(), target.Identity(), resource.AnnotationIdentity)
	remembered := original(d.Clean(input), d.Masker.Fields(input))
	// Room is left for the annotations that controllers add.
	size := len(remembered) + 4<<10
	for name := range annotations {
		size += len(name) + len(resource.String(annotations, name))
	}
	// kapp would take a hash for a change and make a new version, and plain data compares well without one.
	versionedData := input.HasAnnotation(resource.AnnotationVersioned) && (input.GroupKind() == resource.ConfigMap || input.GroupKind() == resource.Secret)
	if size <= maxAnnotationBytes && !input.HasAnnotation(resource.AnnotationDisableOriginal) {
		annotations[resource.AnnotationOriginal] = string(remembered)
	} else if !versionedData {
		annotations[resource.AnnotationOriginalHash] = hashOf(remembered)
	}
	return target.With(annotations, "metadata", "annotations")
}

// Fingerprint compares the server's reply with what was sent.
func (d Differ) Fingerprint(sent, reply *resource.Object) *Fingerprint {
	p := projection{live: d.comparable(reply), history: recording, masked: d.Masker.Fields(sent, reply)}
	p.object(Fold(d.comparable(sent).Object))
	slices.Sort(p.marks)
	return &Fingerprint{Input: writeID(reply), Marks: p.marks}
}

// NeedsFingerprint reports whether, without a fingerprint, the reply to a write would look edited.
func (d Differ) NeedsFingerprint(input, reply *resource.Object) bool {
	result, err := d.Compare(input, Live{Object: reply})
	return err == nil && len(result.Drift) > 0
}

// lastInput returns the input that a live object was last written from, or nil if that is not stored.
func lastInput(live *resource.Object) *resource.Object {
	stored, found := live.Annotation(resource.AnnotationOriginal)
	if !found {
		return nil
	}
	// Controllers copy annotations, so the stored input may be that of the object's parent.
	last, err := resource.ParseObject([]byte(stored))
	if err != nil || last.Key() != live.Key() {
		return nil
	}
	return last
}

// History describes what is known of a live object's last write, for debugging.
func (l Live) History() string {
	switch {
	case !l.HasAnnotation(resource.AnnotationOriginal) && !l.HasAnnotation(resource.AnnotationOriginalHash):
		return "no stored input; compared with the known server defaults"
	case l.Fingerprint == nil || l.Fingerprint.Input != writeID(l.Object):
		return "stored input, no fingerprint of that write; edits are told by managedFields"
	}
	return fmt.Sprintf("stored input, fingerprint %08x with %d marks", l.Fingerprint.Input, len(l.Fingerprint.Marks))
}
