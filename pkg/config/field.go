package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/resource"
)

// document is one Config being compiled. It keeps the first error, so that reading a field needs no check.
type document struct {
	origin    resource.Origin
	isDefault bool
	err       error
	// matchers caches compiled lists by the address of their first item, so that a YAML alias is compiled once.
	matchers map[*any]Matcher
}

// field is a value in a document, with its path for error messages. An absent field has a nil value.
type field struct {
	doc    *document
	value  any
	parent *field
	part   resource.Part
	// present is set for a key that was written, even with null.
	present bool
}

func (f *field) location() resource.Path {
	if f.parent == nil {
		return nil
	}
	return append(f.parent.location(), f.part)
}

func (f *field) origin() resource.Origin { return f.doc.origin.At(f.location()) }

func (f *field) fail(format string, args ...any) {
	if f.doc.err != nil {
		return
	}
	var place string
	for _, part := range []string{f.origin().String(), f.location().String()} {
		if part != "" {
			place += part + ": "
		}
	}
	f.doc.err = fmt.Errorf("%s%w", place, fmt.Errorf(format, args...))
}

// typed returns the value, or the zero value if the field is null, absent or of another type.
func typed[T any](f *field, want string) T {
	value, ok := f.value.(T)
	if !ok && f.value != nil {
		f.fail("expected %s, but found %s", want, manifest.Describe(f.value))
	}
	return value
}

func (f *field) text() string        { return typed[string](f, "a string") }
func (f *field) flag() bool          { return typed[bool](f, "true or false") }
func (f *field) tree() resource.Tree { return typed[resource.Tree](f, "a map") }

// scalarText also takes a number or a boolean, where kapp does.
func (f *field) scalarText() string {
	switch f.value.(type) {
	case bool, int64, float64:
		return fmt.Sprint(f.value)
	}
	return f.text()
}

func (f *field) required() *field {
	if f.value == nil || f.value == "" {
		f.fail("a value is required")
	}
	return f
}

func (f *field) child(key string) *field {
	value, present := f.tree()[key]
	return &field{doc: f.doc, value: value, parent: f, part: resource.KeyPart(key), present: present}
}

// each compiles the items of a list.
func each[T any](f *field, compile func(*field) T) []T {
	values := typed[[]any](f, "a list")
	if len(values) == 0 {
		return nil
	}
	items := make([]field, len(values))
	compiled := make([]T, len(values))
	for i, value := range values {
		items[i] = field{doc: f.doc, value: value, parent: f, part: resource.IndexPart(i), present: true}
		compiled[i] = compile(&items[i])
	}
	return compiled
}

func oneOf[T ~string](f *field, what string, allowed ...T) T {
	value := T(f.text())
	if !slices.Contains(allowed, value) {
		names := make([]string, len(allowed))
		for i, name := range allowed {
			names[i] = string(name)
		}
		if value == "" {
			f.fail("a value is required (allowed: %s)", strings.Join(names, ", "))
		}
		f.fail("unknown %s %q (allowed: %s)", what, value, strings.Join(names, ", "))
	}
	return value
}

// keys checks that a map has only the allowed keys, in any letter case, and returns a way to get them.
func (f *field) keys(allowed ...string) (get func(key string) *field) {
	written := make([]string, len(allowed))
	for _, key := range resource.SortedKeys(f.tree()) {
		i := indexFold(allowed, key)
		switch {
		case len(allowed) == 0:
			f.child(key).fail("unknown key (none is allowed here)")
		case i < 0:
			f.child(key).fail("unknown key (allowed: %s)", strings.Join(allowed, ", "))
		case written[i] != "":
			f.child(key).fail("repeats the key %q in another letter case", written[i])
		default:
			written[i] = key
		}
	}
	return func(key string) *field {
		if spelling := written[slices.Index(allowed, key)]; spelling != "" {
			key = spelling
		}
		return f.child(key)
	}
}

// indexFold is slices.Index that ignores letter case.
func indexFold(names []string, key string) int {
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
}

// choice reads a map that has exactly one of the allowed keys.
func (f *field) choice(allowed ...string) (key string, value *field) {
	get := f.keys(allowed...)
	tree := f.tree()
	if len(tree) == 1 {
		for written := range tree {
			if i := indexFold(allowed, written); i >= 0 {
				return allowed[i], get(allowed[i])
			}
		}
	}
	f.fail("expected exactly one of the keys %s", strings.Join(allowed, ", "))
	return "", f
}

// only returns the one key that a map may have.
func (f *field) only(key string) *field { return f.keys(key)(key) }
