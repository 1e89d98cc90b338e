// Package validate stops input that cannot be what was meant, where it takes a plan to tell: a stream
// that was cut off, a misspelt field, a write that the server will reject. What the text alone shows
// is refused by package manifest.
package validate

import (
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Error is a refusal of the input. Nothing has been written, and it holds no masked value.
type Error struct {
	// Summary says what is wrong, and Advice what to do about it. Advice may be empty.
	Summary, Advice string
	// Problems has one line for each instance.
	Problems []string
}

func (e *Error) Error() string {
	return strings.TrimSpace(e.Summary + ":\n" + resource.Bulleted(e.Problems) + "\n" + e.Advice)
}
