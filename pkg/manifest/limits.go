package manifest

import (
	"bytes"
	"fmt"
	"time"
)

// The limits on input. docs/input.md states them.
const (
	mebibyte           = 1 << 20
	maxInputSize       = 128 * mebibyte
	maxDocumentSize    = 32 * mebibyte
	maxInputEntries    = 10_000_000
	maxDocumentEntries = 2_000_000
	maxDepth           = 200
	maxAliasedSize     = 64 * mebibyte
	urlTimeout         = time.Minute
)

// entryMarks are the characters that can start a value. Counting them bounds the memory of parsing,
// which for dense text is a hundred times its size.
var entryMarks = []string{"\n", ",", "[", "{", "- ", "? "}

func checkSizes(chunks []*chunk) error {
	const tooMany = "the %s has more than the limit of %d entries (lines, list items, commas and opening brackets)"
	total := 0
	for _, c := range chunks {
		if len(c.data) > maxDocumentSize {
			return c.errorAt(1, "the document is larger than the limit of %d MiB", maxDocumentSize/mebibyte)
		}
		for _, mark := range entryMarks {
			c.entries += bytes.Count(c.data, []byte(mark))
		}
		if c.entries > maxDocumentEntries {
			return c.errorAt(1, tooMany, "document", maxDocumentEntries)
		}
		total += c.entries
		if total > maxInputEntries {
			return c.errorAt(1, tooMany, "input", maxInputEntries)
		}
	}
	return nil
}

func inputTooLarge(name string) error {
	return fmt.Errorf("%s: the input is larger than the limit of %d MiB", name, maxInputSize/mebibyte)
}
