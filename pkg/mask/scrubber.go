package mask

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A value of distinctiveLength is hidden wherever it occurs. Shorter ones occur in other words by
// chance, so they are hidden as whole words, and below wordLength only where they stand in quotes.
const (
	distinctiveLength = 8
	wordLength        = 4
)

// scrubber hides a fixed set of values in text.
type scrubber struct {
	// longestText is the length up to which a text can hold no other spellings than those known here.
	longestText int
	// patterns are hidden wherever they occur. They are sorted, and searched in place: the trie of a
	// strings.Replacer would take many times their size.
	patterns []string
	// starts marks the first two bytes of each pattern, which spares most searches.
	starts [256][256]bool
	// quoted has the patterns that are a short value in quotes.
	quoted map[string]bool
	words  *regexp.Regexp
}

func newScrubber(secrets map[string]bool, longestText int) *scrubber {
	s := &scrubber{longestText: longestText, patterns: make([]string, 0, len(secrets)), quoted: map[string]bool{}}
	var words []string
	for secret := range secrets {
		switch {
		case len(secret) >= distinctiveLength:
			s.patterns = append(s.patterns, secret)
		case len(secret) >= wordLength && utf8.ValidString(secret):
			words = append(words, secret)
		default:
			s.quoted[`"`+secret+`"`] = true
		}
	}
	s.patterns = slices.AppendSeq(s.patterns, maps.Keys(s.quoted))
	slices.Sort(s.patterns)
	for _, pattern := range s.patterns {
		s.starts[pattern[0]][pattern[1]] = true
	}
	if len(words) > 0 {
		s.words = anyOf(words)
	}
	return s
}

// anyOf prefers the longest of the words.
func anyOf(words []string) *regexp.Regexp {
	slices.SortFunc(words, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	return regexp.MustCompile(strings.Join(words, "|"))
}

func (s *scrubber) scrub(text string) string { return s.hideWords(s.hidePatterns(text)) }

func (s *scrubber) hidePatterns(text string) string {
	var out strings.Builder
	done := 0
	for at := 0; at < len(text)-1; at++ {
		if !s.starts[text[at]][text[at+1]] {
			continue
		}
		pattern := s.longestPrefix(text[at:])
		if pattern == "" {
			continue
		}
		out.WriteString(text[done:at])
		if s.quoted[pattern] {
			out.WriteString(`"` + Placeholder + `"`)
		} else {
			out.WriteString(Placeholder)
		}
		done = at + len(pattern)
		at = done - 1
	}
	return out.String() + text[done:]
}

// longestPrefix returns the longest pattern that the text starts with, or "".
func (s *scrubber) longestPrefix(text string) string {
	for {
		at, found := slices.BinarySearch(s.patterns, text)
		if found {
			return text
		}
		if at == 0 {
			return ""
		}
		// Each pattern that the text starts with is also a start of the one that sorts just before it.
		before := s.patterns[at-1]
		shared := 0
		for shared < len(before) && before[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
}

func (s *scrubber) hideWords(text string) string {
	if s.words == nil {
		return text
	}
	var out strings.Builder
	done := 0
	for _, match := range s.words.FindAllStringIndex(text, -1) {
		if !continuesWord(text, match[0]-1, -1) && !continuesWord(text, match[1], 1) {
			out.WriteString(text[done:match[0]] + Placeholder)
			done = match[1]
		}
	}
	return out.String() + text[done:]
}

// continuesWord reports whether a word, or a dotted or hyphenated name, goes on at this position.
func continuesWord(text string, at, direction int) bool {
	if at >= 0 && at < len(text) && (text[at] == '.' || text[at] == '-') {
		at += direction
	}
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
}
