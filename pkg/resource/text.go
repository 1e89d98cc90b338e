package resource

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable spells out, as Go does, the characters that could steer a terminal, end a line or turn
// the text around, except those in keep.
func Printable(text, keep string) string {
	unsafe := func(r rune) bool {
		return (r < ' ' || r > '~') && !strings.ContainsRune(keep, r) &&
			(unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == unicode.ReplacementChar)
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
