package mask

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Learn shows the Masker input and live objects. Scrub then hides their masked values, and Fields
// includes what was masked when they were written, and the copies of their masked templates.
func (m *Masker) Learn(objects ...*resource.Object) {
	for _, obj := range objects {
		m.readStoredMasks(obj)
		m.inheritMasks(obj)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects = append(m.objects, objects...)
	m.scrubber = nil
	m.inputAnnotations = nil
}

// Scrub hides learned values, plain, quoted or in base64, in text that davit did not write itself:
// the server's messages, conditions, events and logs.
func (m *Masker) Scrub(text string) string {
	if text == "" {
		return ""
	}
	m.mu.Lock()
	if m.scrubber == nil {
		m.scrubber = newScrubber(m.secrets())
	}
	scrubber := m.scrubber
	m.mu.Unlock()
	return scrubber.scrub(text)
}

// ScrubError returns an error that still matches err, with its text scrubbed.
func (m *Masker) ScrubError(err error) error {
	if err == nil {
		return nil
	}
	return &scrubbedError{text: m.Scrub(err.Error()), cause: err}
}

type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.cause }

// secrets returns every spelling of every masked value.
func (m *Masker) secrets() map[string]bool {
	secrets := map[string]bool{}
	for _, obj := range m.objects {
		m.Fields(obj).withStrayFields(obj).replace(obj.Tree(), func(value any) string {
			resource.MapLeaves(value, func(leaf any) any {
				addSpellings(secrets, leaf, isSecret(obj))
				return nil
			})
			return ""
		})
	}
	// Names are printed all over, so a gap where one belongs would give the value away.
	for _, obj := range m.objects {
		delete(secrets, obj.Name())
		delete(secrets, obj.Namespace())
	}
	delete(secrets, "")
	return secrets
}

func addSpellings(secrets map[string]bool, leaf any, mayBeEncoded bool) {
	var values []string
	switch leaf := leaf.(type) {
	case string:
		values = append(values, leaf)
		if decoded, err := base64.StdEncoding.DecodeString(leaf); mayBeEncoded && err == nil {
			values = append(values, string(decoded))
		}
	case int64, float64:
		values = append(values, string(resource.JSON(leaf)))
	}
	for _, value := range values {
		goQuoted := strconv.Quote(value)
		jsonQuoted := string(resource.JSON(value))
		for _, spelling := range []string{
			strings.TrimSpace(value),
			base64.StdEncoding.EncodeToString([]byte(value)),
			goQuoted[1 : len(goQuoted)-1],
			jsonQuoted[1 : len(jsonQuoted)-1],
			htmlSafeJSON.Replace(jsonQuoted[1 : len(jsonQuoted)-1]),
		} {
			secrets[spelling] = true
		}
		// Logs are read line by line.
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= distinctiveLength {
				secrets[line] = true
			}
		}
	}
}

var htmlSafeJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)

// A value of distinctiveLength is hidden wherever it occurs. Shorter ones occur in other words by
// chance, so they are hidden as whole words, and below wordLength only where they stand in quotes.
const (
	distinctiveLength = 8
	wordLength        = 4
)

type scrubber struct {
	distinctive *strings.Replacer
	short       *regexp.Regexp
}

func newScrubber(secrets map[string]bool) *scrubber {
	var pairs, words []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, secret := range slices.SortedFunc(maps.Keys(secrets), longestFirst) {
		switch {
		case len(secret) >= distinctiveLength:
			pairs = append(pairs, secret, Placeholder)
		case len(secret) >= wordLength && strings.ToValidUTF8(secret, "") == secret:
			words = append(words, regexp.QuoteMeta(secret))
		default:
			pairs = append(pairs, `"`+secret+`"`, `"`+Placeholder+`"`)
		}
	}
	s := &scrubber{distinctive: strings.NewReplacer(pairs...)}
	if len(words) > 0 {
		s.short = regexp.MustCompile(strings.Join(words, "|"))
	}
	return s
}

func (s *scrubber) scrub(text string) string {
	text = s.distinctive.Replace(text)
	if s.short == nil {
		return text
	}
	var out strings.Builder
	done := 0
	for _, match := range s.short.FindAllStringIndex(text, -1) {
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
