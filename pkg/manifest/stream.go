package manifest

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Truncation is a sign that the program which wrote a stream failed. A reader of stdin, a pipe or
// a URL cannot see that program's exit code.
type Truncation uint8

// The signs of truncation. Regular files have none.
const (
	NotTruncated Truncation = iota
	// EmptyStream is a stream of zero bytes.
	EmptyStream
	// EndsMidLine is a stream whose last line has no line end.
	EndsMidLine
)

// truncation judges a normalized text, given the objects that it held.
func (t *text) truncation(objects []*resource.Object) Truncation {
	switch {
	case !t.stream:
		return NotTruncated
	case len(t.data) == 0:
		return EmptyStream
	case t.data[len(t.data)-1] == '\n':
		return NotTruncated
	case !slices.ContainsFunc(objects, isWholeDocument) && jsontext.Value(t.data).IsValid():
		return NotTruncated // one JSON list, whose closing bracket shows that it is complete
	}
	return EndsMidLine
}

// isWholeDocument reports whether a parsed object is a document of its own, not an item of a list.
func isWholeDocument(obj *resource.Object) bool {
	at, _ := obj.Origin().Locator.(*locator)
	return len(at.path) == 0
}
