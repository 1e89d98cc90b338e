package resource

import "strconv"

// Origin is where in the input something was written.
type Origin struct {
	// Source names the input for messages, as in "file 'a.yml'" or "stdin".
	Source string
	// File is the path or URL, or "stdin".
	File string
	// Line and Doc count from 1.
	Line, Doc int
	// Locator finds the lines of single fields for At. It may be nil.
	Locator Locator
}

// Locator finds the fields of one object in the text that it was read from.
type Locator interface {
	// Line returns the line of the field at a concrete path, or of its nearest ancestor that was written.
	Line(path Path) int
}

// At returns the origin of a field, given by its concrete path from the root of the object, or that
// of its nearest ancestor that was written. It may parse the object's text again.
func (o Origin) At(path Path) Origin {
	if o.Locator != nil {
		o.Line = o.Locator.Line(path)
	}
	return o
}

// String returns "file:line", or "" for an object that was not read from input.
func (o Origin) String() string {
	if o.File == "" || o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}
