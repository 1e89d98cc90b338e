package manifest

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/davit-deploy/davit/pkg/resource"
)

const quotedStyles = yaml.DoubleQuotedStyle | yaml.SingleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

func (b *builder) scalar(node *yaml.Node) (any, error) {
	if b.chunk.text.invalidUTF8 && strings.ContainsRune(node.Value, utf8.RuneError) {
		return nil, b.chunk.errorAt(node.Line, "a value holds bytes that are not UTF-8; save the file as UTF-8")
	}
	var value any
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		if !strings.HasPrefix(node.ShortTag(), "!!") {
			b.warn(node.Line, "a tag is ignored; quote a value that starts with '!'")
		}
		var fits bool
		value, fits = taggedScalar(node.ShortTag(), node.Value)
		if !fits {
			return nil, b.chunk.errorAt(node.Line, "the value does not fit its tag %s", node.ShortTag())
		}
	case node.Style&quotedStyles != 0:
		return node.Value, nil
	default:
		value = b.cachedScalar(node.Value)
	}
	if number, ok := value.(float64); ok && (math.IsInf(number, 0) || math.IsNaN(number)) {
		return nil, b.chunk.errorAt(node.Line, "JSON has no infinite or undefined numbers; quote the value")
	}
	return value, nil
}

// cachedScalar is plainScalar with a cache for short words: manifests repeat the same few keys and values.
func (b *builder) cachedScalar(text string) any {
	const maxLength, maxCount = 32, 4096
	if len(text) > maxLength {
		return plainScalar(text)
	}
	value, found := b.scalars[text]
	if !found {
		value = plainScalar(text)
		if len(b.scalars) == maxCount {
			clear(b.scalars)
		}
		b.scalars[text] = value
	}
	return value
}

// plainScalar gives unquoted text its meaning in YAML 1.1 as kubectl reads it: without base 60,
// and with timestamps as strings.
func plainScalar(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return math.Inf(1)
	}
	if strings.IndexByte("+-.0123456789", text[0]) < 0 {
		return text
	}
	digits := text
	if text[0] != '.' {
		digits = strings.ReplaceAll(text, "_", "")
	}
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return whole
	}
	if large, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return float64(large)
	}
	// ParseFloat alone would also take hexadecimal and words such as "-Infinity".
	if strings.Trim(digits, "+-.0123456789eE_") == "" {
		if number, err := strconv.ParseFloat(digits, 64); err == nil {
			return resource.Number(number)
		}
	}
	return text
}

// taggedScalar reads a value whose tag is written out. A tag that it does not know makes a string.
func taggedScalar(tag, text string) (value any, fits bool) {
	value = plainScalar(text)
	_, whole := value.(int64)
	switch tag {
	case "!!null":
		return nil, value == nil
	case "!!bool":
		_, fits = value.(bool)
		return value, fits
	case "!!int":
		return value, whole
	case "!!float":
		_, fits = value.(float64)
		return value, fits || whole
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(text)
		// JSON carries each byte that is not UTF-8 as the replacement character, as a rune slice does.
		return string([]rune(string(data))), err == nil
	}
	return text, true
}
