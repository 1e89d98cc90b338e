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
	origin     resource.Origin
	isDefault  bool
	err        error
	warnings   []string
	mismatches []mismatch
	scripts    *scriptRunner
	// inMaskRule is set while a mask rule is compiled. There, every mistake is an error.
	inMaskRule bool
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

// prefix returns "file:line: path: ", leaving out what is unknown.
func (f *field) prefix() string {
	var prefix string
	for _, part := range []string{f.origin().String(), f.location().String()} {
		if part != "" {
			prefix += part + ": "
		}
	}
	return prefix
}

func (f *field) fail(format string, args ...any) {
	if f.doc.err == nil {
		f.doc.err = fmt.Errorf("%s%w", f.prefix(), fmt.Errorf(format, args...))
	}
}

// warn reports a mistake that kapp lets pass.
func (f *field) warn(format string, args ...any) {
	f.doc.warnings = append(f.doc.warnings, f.prefix()+fmt.Sprintf(format, args...))
}

// typed returns the value, or the zero value if the field is null, absent or of another type.
func typed[T any](f *field, want string) T {
	value, ok := f.value.(T)
	if !ok && f.value != nil {
		f.fail("expected %s, but found %s", want, manifest.Describe(f.value))
	}
	return value
}

func (f *field) flag() bool          { return typed[bool](f, "true or false") }
func (f *field) tree() resource.Tree { return typed[resource.Tree](f, "a map") }

// text also takes a number or a boolean, as kapp does.
func (f *field) text() string {
	switch f.value.(type) {
	case bool, int64, float64:
		return fmt.Sprint(f.value)
	}
	return typed[string](f, "a string")
}

// empty reports whether the field is absent, null, "" or [].
func (f *field) empty() bool {
	list, isList := f.value.([]any)
	return f.value == nil || f.value == "" || isList && len(list) == 0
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

// keys is knownKeys that reports the map's other keys.
func (f *field) keys(allowed ...string) (get func(key string) *field) {
	for _, key := range resource.SortedKeys(f.tree()) {
		if indexFold(allowed, key) < 0 {
			f.reportUnknownKey(key, allowed)
		}
	}
	return f.knownKeys(allowed...)
}

// knownKeys returns a way to get these keys of a map, in whatever letter case they were written.
func (f *field) knownKeys(known ...string) (get func(key string) *field) {
	written := make([]string, len(known))
	for _, key := range resource.SortedKeys(f.tree()) {
		i := indexFold(known, key)
		if i < 0 {
			continue
		}
		if written[i] != "" {
			f.child(key).fail("repeats the key %q in another letter case", written[i])
		}
		written[i] = key
	}
	return func(key string) *field {
		if spelling := written[slices.Index(known, key)]; spelling != "" {
			key = spelling
		}
		return f.child(key)
	}
}

// indexFold is slices.Index that ignores letter case.
func indexFold(names []string, key string) int {
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
}

// choice reads a map that should have exactly one of the allowed keys. Of several, the first in
// the order given counts, as in kapp.
func (f *field) choice(allowed ...string) (key string, value *field) {
	get := f.keys(allowed...)
	var given []string
	for written, value := range f.tree() {
		// Beside other keys, a null is more likely a slip of indentation than a choice.
		if i := indexFold(allowed, written); i >= 0 && (value != nil || len(f.tree()) == 1) {
			given = append(given, allowed[i])
		}
	}
	if len(given) == 0 || len(given) > 1 && f.doc.inMaskRule {
		f.fail("expected exactly one of the keys %s", strings.Join(allowed, ", "))
		return "", f
	}
	slices.SortFunc(given, func(a, b string) int { return slices.Index(allowed, a) - slices.Index(allowed, b) })
	for _, other := range given[1:] {
		get(other).warn("ignored, as the same entry has %s", given[0])
	}
	return given[0], get(given[0])
}

// only returns the one key that a map may have.
func (f *field) only(key string) *field { return f.keys(key)(key) }
