package config

import (
	"regexp"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/resource"
)

// pathForms says what a kind of rule allows in its path besides keys and, before the end, list parts.
type pathForms uint8

const (
	withRegex pathForms = 1 << iota
	withListEnd
)

func (f *field) path(forms pathForms) resource.Path {
	path := each(f, func(item *field) resource.Part { return item.pathPart(forms) })
	if len(path) == 0 {
		f.fail("expected a path of at least one part, such as [spec, replicas]")
	} else if forms&withListEnd == 0 && path[len(path)-1].InList() {
		f.fail("this path must end in a map key, not in index or allIndexes")
	}
	return path
}

func (f *field) pathPart(forms pathForms) resource.Part {
	if key, ok := f.value.(string); ok {
		return resource.KeyPart(key)
	}
	if _, ok := f.value.(resource.Tree); !ok {
		f.fail("expected a string, {index: N}, {allIndexes: true} or {regex: R}, but found %s", manifest.Describe(f.value))
	}
	form, value := f.choice("index", "allIndexes", "regex")
	switch form {
	case "index":
		index := typed[int64](value.required(), "a whole number")
		if index < 0 {
			value.fail("an index counts from 0")
		}
		return resource.IndexPart(int(index))
	case "allIndexes":
		if !value.flag() {
			value.fail("the only value is true")
		}
	case "regex":
		if forms&withRegex == 0 {
			value.fail("only rebase, mask and exclusion rules take a regex")
		}
		regex, err := regexp.Compile(value.text())
		if err != nil {
			value.fail("%w", err)
		}
		return resource.Part{Type: resource.PartRegex, Regex: regex}
	}
	return resource.AllIndexes
}
