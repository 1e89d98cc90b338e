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
	path := f.pathOrRoot(forms)
	if len(path) == 0 {
		f.fail("expected a path of at least one part, such as [spec, replicas]")
	}
	return path
}

// pathOrRoot also takes an empty path, which selects the whole object.
func (f *field) pathOrRoot(forms pathForms) resource.Path {
	path := each(f, func(item *field) resource.Part { return item.pathPart(forms) })
	if len(path) > 0 && forms&withListEnd == 0 && path[len(path)-1].InList() {
		f.fail("this path must end in a map key, not in index or allIndexes")
	}
	return path
}

// rulePath compiles the path of a rule that makes no sense for a whole object. If it is empty, the
// rule is returned with a Matcher that matches nothing.
func (f *field) rulePath(rule Rule, forms pathForms) (Rule, resource.Path) {
	path := f.pathOrRoot(forms)
	if len(path) == 0 {
		f.warn("the rule is ignored, as its path is empty")
		rule.Matcher = nothing
	}
	return rule, path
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
