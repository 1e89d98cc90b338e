package source

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/davit-deploy/davit/pkg/mask"
)

// A renderer trims, cuts and escapes the values that it quotes, and none of that changes their letters
// and digits. So a run of those is hidden if it is long enough, or if it is a value's start in quotes.
const (
	fragmentLength    = 8
	quotedStartLength = 4
)

const quotes = "'\"`"

var (
	// escapeSequence matches the escapes that are spelled with letters or digits.
	escapeSequence = regexp.MustCompile(`\\+(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])|%[0-9A-F]{2}|&(?:#\d+|amp|lt|gt|quot);`)
	notAValue      = regexp.MustCompile(templatePath.String() + "|" + regexp.QuoteMeta(mask.Placeholder))
)

func isLetter(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c >= 0x80
}

// lettersOf returns the letters and digits of a text, and the position of each.
func lettersOf(text string) (letters []byte, positions []int) {
	blank := func(match string) string { return strings.Repeat(" ", len(match)) }
	for i, c := range []byte(escapeSequence.ReplaceAllStringFunc(text, blank)) {
		if isLetter(c) {
			letters = append(letters, c)
			positions = append(positions, i)
		}
	}
	return letters, positions
}

// span is a part of a message.
type span struct{ start, end int }

// fragmentsOf returns, by their letters, the parts of a message that may come from a value.
func fragmentsOf(message string) map[string][]span {
	fragments := map[string][]span{}
	start := 0
	for _, skipped := range append(notAValue.FindAllStringIndex(message, -1), []int{len(message), len(message)}) {
		letters, positions := lettersOf(message[start:skipped[0]])
		for i := range letters {
			for length := quotedStartLength; length <= fragmentLength && i+length <= len(letters); length++ {
				part := span{start + positions[i], start + positions[i+length-1] + 1}
				if length == fragmentLength || part.opensQuote(message) {
					key := string(letters[i : i+length])
					fragments[key] = append(fragments[key], part)
				}
			}
		}
		start = skipped[1]
	}
	return fragments
}

// opensQuote reports whether the span is the first whole words after a quotation mark.
func (s span) opensQuote(message string) bool {
	start := s.withPunctuation(message).start
	endsWord := s.end == len(message) || !isLetter(message[s.end])
	return endsWord && start > 0 && strings.IndexByte(quotes, message[start-1]) >= 0
}

// withPunctuation widens the span by the marks that touch it, but for those that a message puts around a value.
func (s span) withPunctuation(message string) span {
	isMark := func(c byte) bool { return !isLetter(c) && strings.IndexByte(quotes+" \n,:=()[]<", c) < 0 }
	for s.start > 0 && isMark(message[s.start-1]) {
		s.start--
	}
	for s.end < len(message) && isMark(message[s.end]) {
		s.end++
	}
	return s
}

// maskFragments hides what a message has of the values, in whatever spelling.
func (values secretValues) maskFragments(message string) string {
	fragments := fragmentsOf(message)
	hidden := make([]byte, len(message))
	hide := func(letters []byte) {
		for _, part := range fragments[string(letters)] {
			part = part.withPunctuation(message)
			copy(hidden[part.start:], bytes.Repeat([]byte{1}, part.end-part.start))
		}
		delete(fragments, string(letters))
	}
	for _, value := range values.withDecoded() {
		letters, _ := lettersOf(value)
		for length := quotedStartLength; length < fragmentLength && length <= len(letters); length++ {
			hide(letters[:length])
		}
		for end := fragmentLength; end <= len(letters); end++ {
			hide(letters[end-fragmentLength : end])
		}
	}
	var masked strings.Builder
	for i := range len(message) {
		if hidden[i] == 0 {
			masked.WriteByte(message[i])
		} else if i == 0 || hidden[i-1] == 0 {
			masked.WriteString(mask.Placeholder)
		}
	}
	return masked.String()
}

// withDecoded adds the plain text of the values that are in base64, as those of a live Secret are.
func (values secretValues) withDecoded() secretValues {
	var all secretValues
	for _, value := range values {
		all = append(all, value)
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			all = append(all, string(decoded))
		}
	}
	return all
}
