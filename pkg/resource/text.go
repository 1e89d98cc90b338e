package resource

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable replaces with Go escapes the characters that could control a terminal, end a line or
// reverse the text's direction. The characters in keep stay as they are.
func Printable(text, keep string) string {
	unsafe := func(r rune) bool {
		if r >= ' ' && r <= '~' || strings.ContainsRune(keep, r) {
			return false
		}
		return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == unicode.ReplacementChar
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
