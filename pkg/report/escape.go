package report

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// isRawControl reports whether a character could control a terminal or reverse the text's direction,
// and is one that the JSON or the YAML encoder leaves as it is.
func isRawControl(r rune) bool {
	return r > '~' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp))
}

// escapeControls is for JSON or YAML that has such characters only between double quotes.
func escapeControls(text []byte) []byte {
	var escaped []byte
	for {
		at := bytes.IndexFunc(text, isRawControl)
		if at < 0 && escaped == nil {
			return text
		}
		if at < 0 {
			return append(escaped, text...)
		}
		r, size := utf8.DecodeRune(text[at:])
		escaped = fmt.Appendf(append(escaped, text[:at]...), `\u%04x`, r)
		text = text[at+size:]
	}
}

// escapeYAML returns a document with the same values and no raw control character.
func escapeYAML(text []byte) ([]byte, error) {
	if !bytes.ContainsFunc(text, isRawControl) {
		return text, nil
	}
	var document yaml.Node
	if err := yaml.Load(text, &document); err != nil {
		return nil, err
	}
	quoteControls(&document)
	quoted, err := yaml.Dump(&document, yaml.WithIndent(2), yaml.WithCompactSeqIndent(true), yaml.WithLineWidth(-1))
	return escapeControls(quoted), err
}

// quoteControls chooses the one style of scalar that has escapes.
func quoteControls(node *yaml.Node) {
	if bytes.ContainsFunc([]byte(node.Value), isRawControl) {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteControls(child)
	}
}
