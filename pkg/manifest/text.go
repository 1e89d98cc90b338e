package manifest

import (
	"bytes"
	"fmt"
	"sync"
	"unicode/utf8"
	"weak"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// text is the content of one file, URL or stdin, or of a string field in one.
type text struct {
	source, name string
	data         []byte
	// stream says that the text came from stdin, a pipe or a URL.
	stream bool
	// invalidUTF8 says that bytes which were not UTF-8 have been replaced. That is harmless in a comment.
	invalidUTF8 bool
	// linesBefore is how many lines of the file come before the text of a "|" field.
	linesBefore int
	// fixedLine, unless it is 0, is reported for every line: a quoted field has no lines of its own.
	fixedLine int
}

func fileText(path string, data []byte) *text {
	return &text{source: "file '" + path + "'", name: path, data: data}
}

// normalize converts the text to UTF-8 with "\n" line ends. It drops byte-order marks at the start of
// any line, where concatenating files leaves them.
func (t *text) normalize() error {
	if !utf8.Valid(t.data) {
		decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), t.data)
		if err != nil {
			return fmt.Errorf("Reading %s: %w", t.source, err)
		}
		t.invalidUTF8 = !utf8.Valid(decoded)
		t.data = bytes.ToValidUTF8(decoded, []byte(string(utf8.RuneError)))
	}
	t.data = bytes.TrimLeft(t.data, byteOrderMark)
	for _, pattern := range []string{"\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(t.data, []byte(pattern)) {
			t.data = bytes.ReplaceAll(t.data, []byte(pattern), []byte("\n"))
		}
	}
	return nil
}

// chunk is a run of whole documents, which can be parsed apart from the rest of its text.
type chunk struct {
	text        *text
	data        []byte
	linesBefore int
	// entries is at least the number of values in data.
	entries int
	// packed takes the place of data once a large text has been parsed.
	packed []byte

	lock sync.Mutex
	// parsed caches the nodes for lookups of lines, until the garbage collector needs the memory.
	parsed weak.Pointer[[]*yaml.Node]
}

// chunkSize is enough to spread the cost of starting a parser, and little enough to share out the work.
const chunkSize = 32 << 10

// split cuts the text at document markers. YAML allows none inside a scalar, so the start of each
// line is all that needs a look. A document that may be JSON gets a chunk to itself.
func (t *text) split() []*chunk {
	var chunks []*chunk
	var start, startLine int // of the current chunk
	var offset, line int     // of the current line
	cut := func(skip int) {
		if offset > start {
			chunks = append(chunks, &chunk{text: t, data: t.data[start:offset], linesBefore: startLine})
		}
		start = offset + skip
		startLine = line
	}
	json := startsLikeJSON(t.data)
	directives := false
	for content := range bytes.Lines(t.data) {
		switch {
		case content[0] == '%':
			directives = true
		case isMarker(content, "---"):
			afterJSON := json
			json = startsLikeJSON(t.data[offset:])
			if !directives && (json || afterJSON || offset-start >= chunkSize) {
				cut(0)
			}
			directives = false
		case isMarker(content, "..."):
			// After "..." the parser would insist on "---", so the marker is left out of both chunks.
			cut(len("..."))
			json = startsLikeJSON(t.data[start:])
		}
		offset += len(content)
		line++
	}
	cut(0)
	return chunks
}

func isMarker(line []byte, marker string) bool {
	rest, found := bytes.CutPrefix(line, []byte(marker))
	return found && (len(rest) == 0 || rest[0] == '\n' || rest[0] == ' ' || rest[0] == '\t')
}

func withoutStartMarker(data []byte) []byte {
	if isMarker(data, "---") {
		return data[len("---"):]
	}
	return data
}

func startsLikeJSON(data []byte) bool {
	data = bytes.TrimLeft(withoutStartMarker(data), " \t\n")
	return len(data) > 0 && (data[0] == '{' || data[0] == '[')
}

// fileLine turns a line of the chunk into one of the file.
func (c *chunk) fileLine(line int) int {
	if c.text.fixedLine != 0 {
		return c.text.fixedLine
	}
	return c.text.linesBefore + c.linesBefore + line
}

// message prefixes a text with the file and line of a line of the chunk.
func (c *chunk) message(line int, format string, args ...any) string {
	return fmt.Sprintf("%s:%d: %s", c.text.name, c.fileLine(line), fmt.Sprintf(format, args...))
}
