package resource

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Decoder reads objects and trees from JSON that a cluster sent or that a deploy stored.
type Decoder struct {
	*jsontext.Decoder
	// interned holds each short string once: a list repeats the same keys and values for every item.
	interned map[string]any
	// Subtrees, if set, makes the objects share their equal parts.
	Subtrees *Subtrees
	// managedFields belongs to the object being read.
	managedFields []byte
	scratch       []byte
}

// NewDecoder reads from data without copying it.
func NewDecoder(data []byte) *Decoder { return NewStreamDecoder(bytes.NewBuffer(data)) }

// NewStreamDecoder reads one value after another as they arrive.
func NewStreamDecoder(stream io.Reader) *Decoder {
	return &Decoder{
		Decoder:  jsontext.NewDecoder(stream, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)),
		interned: map[string]any{},
	}
}

// ParseObject reads one object.
func ParseObject(data []byte) (*Object, error) { return NewDecoder(data).Object("", "") }

// Object reads the next value as an object. A non-empty apiVersion and kind replace those in the JSON:
// the server leaves them out of a list's items, or sends PartialObjectMetadata.
func (d *Decoder) Object(apiVersion, kind string) (*Object, error) {
	if d.PeekKind() != '{' {
		return nil, errors.Join(errors.New("expected a JSON object"), d.SkipValue())
	}
	d.managedFields = nil
	tree, err := d.tree(objectRoot)
	if err != nil {
		return nil, err
	}
	if kind != "" {
		tree["apiVersion"] = apiVersion
		tree["kind"] = kind
	}
	return (&Object{managedFields: d.managedFields}).WithTree(tree), nil
}

// mapRole says which map of an object is being read, so that metadata.managedFields can be set aside.
type mapRole uint8

const (
	otherMap mapRole = iota
	objectRoot
	objectMetadata
)

func (d *Decoder) tree(role mapRole) (Tree, error) {
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	tree := d.Subtrees.NewMap(0)
	for d.PeekKind() != '}' {
		name, err := d.text()
		if err != nil {
			return nil, err
		}
		key, _ := name.(string)
		switch {
		case role == objectRoot && key == "metadata" && d.PeekKind() == '{':
			tree[key], err = d.tree(objectMetadata)
		case role == objectMetadata && key == "managedFields":
			var raw jsontext.Value
			raw, err = d.ReadValue()
			d.managedFields = bytes.Clone(raw)
		default:
			tree[key], err = d.value()
		}
		if err != nil {
			return nil, err
		}
	}
	_, err := d.ReadToken()
	return tree, err
}

func (d *Decoder) value() (any, error) {
	switch d.PeekKind() {
	case '{':
		tree, err := d.tree(otherMap)
		return d.Subtrees.Map(tree), err
	case '[':
		list, err := d.list()
		return d.Subtrees.List(list), err
	case '"':
		return d.text()
	}
	raw, err := d.ReadValue()
	if err != nil {
		return nil, err
	}
	switch raw.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return raw.Kind() == 't', nil
	}
	if whole, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
		return whole, nil
	}
	number, err := strconv.ParseFloat(string(raw), 64)
	return Number(number), err
}

func (d *Decoder) list() ([]any, error) {
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	list := []any{}
	for d.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := d.ReadToken()
	return list, err
}

func (d *Decoder) text() (any, error) {
	const maxInternedLength, maxInternedCount = 32, 2048
	raw, err := d.ReadValue()
	if err != nil {
		return nil, err
	}
	text := raw[1 : len(raw)-1]
	if bytes.IndexByte(text, '\\') >= 0 {
		// The only error is for invalid UTF-8, which is replaced as encoding/json does.
		d.scratch, _ = jsontext.AppendUnquote(d.scratch[:0], raw)
		text = d.scratch
	}
	if len(text) > maxInternedLength {
		return string(text), nil
	}
	if value, found := d.interned[string(text)]; found {
		return value, nil
	}
	fresh := string(text)
	var value any = fresh
	if len(d.interned) == maxInternedCount {
		clear(d.interned)
	}
	d.interned[fresh] = value
	return value, nil
}

// JSON returns a tree value as compact JSON with sorted keys.
func JSON(value any) []byte {
	buffer := jsonBuffers.Get().(*[]byte)
	defer jsonBuffers.Put(buffer)
	*buffer = AppendJSON((*buffer)[:0], value)
	return bytes.Clone(*buffer)
}

// jsonBuffers spare a large document the many copies of a growing slice.
var jsonBuffers = sync.Pool{New: func() any { return new([]byte) }}

// AppendJSON appends what JSON returns.
func AppendJSON(out []byte, value any) []byte {
	switch value := value.(type) {
	case Tree:
		out = append(out, '{')
		for i, key := range SortedKeysIn(make([]string, 8), value) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendQuoted(out, key)
			out = append(out, ':')
			out = AppendJSON(out, value[key])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendJSON(out, item)
		}
		return append(out, ']')
	case string:
		return appendQuoted(out, value)
	case int64:
		return strconv.AppendInt(out, value, 10)
	case float64:
		return append(out, jsontext.Float(value).String()...)
	case bool:
		return strconv.AppendBool(out, value)
	case nil:
		return append(out, "null"...)
	}
	panic(fmt.Sprintf("a tree holds a value of type %T", value))
}

func appendQuoted(out []byte, text string) []byte {
	// The only error is for invalid UTF-8, which is replaced as encoding/json does.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
