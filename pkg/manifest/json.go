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
}

// jsonValues returns the values of a JSON stream; on an error, those before it.
func (c *chunk) jsonValues() ([]*yaml.Node, error) {
	reader := jsonReader{decoder: new(jsontext.Decoder), data: withoutStartMarker(c.data), line: 1}
	var roots []*yaml.Node
	for {
		start := len(reader.data) - len(bytes.TrimLeft(reader.data[reader.offset:], " \t\n"+byteOrderMark))
		if start == len(reader.data) {
			return roots, nil
		}
		reader.advance(start)
		reader.data = reader.data[start:]
		reader.offset = 0
		reader.decoder.Reset(bytes.NewBuffer(reader.data), jsontext.AllowDuplicateNames(true))
		root, err := reader.node()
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

// node returns the next value, or nil at the end of an object or array.
func (r *jsonReader) node() (*yaml.Node, error) {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	r.advance(int(r.decoder.InputOffset()))
	switch token.Kind() {
	case '}', ']':
		return nil, nil
	case '{':
		return r.children(&yaml.Node{Kind: yaml.MappingNode, Line: r.line})
	case '[':
		return r.children(&yaml.Node{Kind: yaml.SequenceNode, Line: r.line})
	case '"':
		return &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Value: token.String(), Style: yaml.DoubleQuotedStyle}, nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Value: token.String()}, nil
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
