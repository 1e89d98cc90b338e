package manifest

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// jsonReader turns JSON into YAML nodes, so that both formats get the same checks. The YAML parser
// itself accepts neither streams of values nor surrogate pairs.
type jsonReader struct {
	decoder *jsontext.Decoder
	data    []byte
	// line is the line number at offset.
	line, offset int
	// scalars has recent nodes by their JSON. Equal items on one line share a node.
	scalars map[string]*yaml.Node
}

// newJSONReader takes the number of the first line.
func newJSONReader(data []byte, line int) *jsonReader {
	return &jsonReader{decoder: new(jsontext.Decoder), data: data, line: line, scalars: map[string]*yaml.Node{}}
}

// jsonValues returns the values of a JSON stream; on an error, those before it.
func (c *chunk) jsonValues() ([]*yaml.Node, error) {
	reader := newJSONReader(withoutStartMarker(c.data), 1)
	var roots []*yaml.Node
	for {
		start := len(reader.data) - len(bytes.TrimLeft(reader.data[reader.offset:], " \t\n"+byteOrderMark))
		if start == len(reader.data) {
			return roots, nil
		}
		reader.advance(start)
		root, err := reader.value()
		if err != nil {
			if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				reader.advance(int(syntax.ByteOffset))
			}
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return roots, c.errorAt(reader.line, "invalid JSON: the input ends inside a value")
			}
			return roots, c.explain(reader.line, reader.line, "invalid JSON")
		}
		roots = append(roots, root)
	}
}

// advance counts the lines up to an offset.
func (r *jsonReader) advance(offset int) {
	offset = min(offset, len(r.data))
	if offset > r.offset {
		r.line += bytes.Count(r.data[r.offset:offset], []byte("\n"))
		r.offset = offset
	}
}

// value reads the value that starts at the offset.
func (r *jsonReader) value() (*yaml.Node, error) {
	r.data = r.data[r.offset:]
	r.offset = 0
	r.decoder.Reset(bytes.NewBuffer(r.data), jsontext.AllowDuplicateNames(true))
	return r.node()
}

// node returns the next value, or nil at the end of an object or array.
func (r *jsonReader) node() (*yaml.Node, error) {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	start := r.offset
	r.advance(int(r.decoder.InputOffset()))
	switch token.Kind() {
	case '}', ']':
		return nil, nil
	case '{':
		return r.children(&yaml.Node{Kind: yaml.MappingNode, Line: r.line})
	case '[':
		return r.children(&yaml.Node{Kind: yaml.SequenceNode, Line: r.line})
	}
	return r.scalar(token, r.data[start:r.offset]), nil
}

// scalar takes the token's text with the separator before it.
func (r *jsonReader) scalar(token jsontext.Token, text []byte) *yaml.Node {
	const maxLength, maxCount = 8, 16 << 10
	if node := r.scalars[string(text)]; node != nil && node.Line == r.line {
		return node
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Value: token.String()}
	if token.Kind() == '"' {
		node.Style = yaml.DoubleQuotedStyle
	}
	if len(r.scalars) == maxCount {
		clear(r.scalars)
	}
	if len(text) <= maxLength {
		r.scalars[string(text)] = node
	}
	return node
}

func (r *jsonReader) children(parent *yaml.Node) (*yaml.Node, error) {
	for {
		child, err := r.node()
		if child == nil || err != nil {
			return parent, err
		}
		parent.Content = append(parent.Content, child)
	}
}
