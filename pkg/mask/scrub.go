package mask

import (
	"encoding/base64"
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
	if m.scrubber == nil || len(text) > m.scrubber.longestText {
		const usualText = 16 << 10
		longestText := max(usualText, 4*len(text))
		m.scrubber = newScrubber(m.secrets(longestText), longestText)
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

// secrets returns every spelling of every masked value that a text of this length can hold.
func (m *Masker) secrets(longestText int) map[string]bool {
	secrets := map[string]bool{}
	for _, obj := range m.objects {
		m.Fields(obj).withStrayFields(obj).replace(obj.Tree(), func(value any) string {
			resource.MapLeaves(value, func(leaf any) any {
				addSpellings(secrets, leaf, isSecret(obj), longestText)
				return leaf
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

func addSpellings(secrets map[string]bool, leaf any, mayBeEncoded bool, longestText int) {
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
		secrets[strings.TrimSpace(value)] = true
		// Encoding never shortens a value.
		if len(value) <= longestText {
			for _, spelling := range encodings(value) {
				secrets[spelling] = true
			}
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

func encodings(value string) []string {
	goQuoted := strconv.Quote(value)
	jsonQuoted := string(resource.JSON(value))
	return []string{
		base64.StdEncoding.EncodeToString([]byte(value)),
		goQuoted[1 : len(goQuoted)-1],
		jsonQuoted[1 : len(jsonQuoted)-1],
		htmlSafeJSON.Replace(jsonQuoted[1 : len(jsonQuoted)-1]),
	}
}

var htmlSafeJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
