package drift

import (
	"hash/crc32"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Fingerprints of version 1 are read until the next write of their object replaces them.

// The differences that version 1 tells apart.
const (
	v1Added byte = iota
	v1Removed
	v1Altered
	v1Relisted
)

func (h *History) recordedInVersion1(f Field) bool {
	differences := []byte{v1Altered}
	switch {
	case f.Live == nil:
		differences = []byte{v1Removed, v1Altered} // the second if the server stores a null
	case f.Last == nil:
		differences = []byte{v1Added}
	}
	if f.Shape == Value && h.hasMarkInVersion1(f.Path, f.Live, differences...) {
		return true
	}
	for depth := range f.Path {
		atList := depth == len(f.Path)-1 || f.Path[depth+1].InList()
		if atList && len(h.marks) > 0 && h.listRecordedInVersion1(f.Path[:depth+1]) {
			return true
		}
	}
	return false
}

// listRecordedInVersion1 remembers its answers, as every item of a long list may ask.
func (h *History) listRecordedInVersion1(path resource.Path) bool {
	name := path.String()
	recorded, known := h.recordedLists[name]
	if known {
		return recorded
	}
	value, _ := path.Value(h.live.Tree())
	if _, isList := value.([]any); isList {
		recorded = h.hasMarkInVersion1(path, value, v1Added, v1Altered, v1Relisted)
	}
	if h.recordedLists == nil {
		h.recordedLists = map[string]bool{}
	}
	h.recordedLists[name] = recorded
	return recorded
}

func (h *History) hasMarkInVersion1(path resource.Path, live any, differences ...byte) bool {
	return slices.ContainsFunc(differences, func(difference byte) bool {
		text := append([]byte(path.String()), difference)
		if !h.masked.Overlap(path) {
			text = resource.AppendJSON(text, live)
		}
		return h.hasMark(crc32.ChecksumIEEE(text))
	})
}
