package config

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

type (
	anyOf            []Matcher
	allOf            []Matcher
	not              struct{ Matcher }
	groupKinds       []resource.GroupKind
	versionKinds     []versionKind
	versionKind      struct{ apiVersion, kind string }
	named            struct{ kind, namespace, name string }
	hasAnnotations   []string
	hasNamespace     []string
	emptyField       resource.Path
	isCustomResource struct{}
)

var (
	everything = allOf{}
	nothing    = anyOf{}
)

func (m anyOf) Matches(obj *resource.Object) bool {
	return slices.ContainsFunc(m, func(matcher Matcher) bool { return matcher.Matches(obj) })
}

func (m allOf) Matches(obj *resource.Object) bool {
	return !slices.ContainsFunc(m, func(matcher Matcher) bool { return !matcher.Matches(obj) })
}

func (m not) Matches(obj *resource.Object) bool { return !m.Matcher.Matches(obj) }

func (m groupKinds) Matches(obj *resource.Object) bool {
	return slices.ContainsFunc(m, func(want resource.GroupKind) bool { return want.Kind == obj.Kind() && want.Group == obj.Group() })
}

func (m versionKinds) Matches(obj *resource.Object) bool {
	return slices.ContainsFunc(m, func(want versionKind) bool { return want.kind == obj.Kind() && want.apiVersion == obj.APIVersion() })
}

func (m named) Matches(obj *resource.Object) bool {
	return m == named{kind: obj.Kind(), namespace: obj.Namespace(), name: obj.Name()}
}

func (m hasAnnotations) Matches(obj *resource.Object) bool {
	return !slices.ContainsFunc(m, func(key string) bool { return !obj.HasAnnotation(key) })
}

func (m hasNamespace) Matches(obj *resource.Object) bool {
	return obj.Namespace() != "" && (len(m) == 0 || slices.Contains(m, obj.Namespace()))
}

func (m emptyField) Matches(obj *resource.Object) bool {
	empty := true
	resource.Path(m).Visit(obj.Tree(), func(_ resource.Path, value any) {
		switch value := value.(type) {
		case resource.Tree:
			empty = empty && len(value) == 0
		case []any:
			empty = empty && len(value) == 0
		default:
			empty = empty && value == nil
		}
	})
	return empty
}

func (isCustomResource) Matches(obj *resource.Object) bool { return obj.GroupKind().Custom() }

// alternatives compiles a list of matchers of which one must match. Most test only the kind, and
// those are merged into one list for speed.
func (f *field) alternatives() Matcher {
	list := typed[[]any](f, "a list")
	if len(list) == 0 {
		return nothing
	}
	// A mask rule compiles its list again, to turn the warnings into errors.
	if known, found := f.doc.matchers[&list[0]]; found && !f.doc.inMaskRule {
		return known
	}
	var groups groupKinds
	var versions versionKinds
	var others anyOf
	for _, matcher := range each(f, (*field).matcher) {
		switch matcher := matcher.(type) {
		case groupKinds:
			groups = append(groups, matcher...)
		case versionKinds:
			versions = append(versions, matcher...)
		default:
			others = append(others, matcher)
		}
	}
	if groups != nil {
		others = append(others, groups)
	}
	if versions != nil {
		others = append(others, versions)
	}
	var compiled Matcher = others
	if len(others) == 1 {
		compiled = others[0]
	}
	f.doc.matchers[&list[0]] = compiled
	return compiled
}

func (f *field) matcher() Matcher {
	name, body := f.choice("allMatcher", "anyMatcher", "andMatcher", "notMatcher", "kindNamespaceNameMatcher", "apiGroupKindMatcher",
		"apiVersionKindMatcher", "hasAnnotationMatcher", "hasNamespaceMatcher", "customResourceMatcher", "emptyFieldMatcher")
	switch name {
	case "allMatcher":
		body.keys()
		return everything
	case "anyMatcher":
		return body.only("matchers").alternatives()
	case "andMatcher":
		return allOf(each(body.only("matchers"), (*field).matcher))
	case "notMatcher":
		return not{body.only("matcher").matcher()}
	case "apiGroupKindMatcher":
		get := body.keys("apiGroup", "kind")
		body.checkGroupKind(get("apiGroup"), get("kind"))
		return groupKinds{{Group: get("apiGroup").text(), Kind: get("kind").text()}}
	case "apiVersionKindMatcher":
		get := body.keys("apiVersion", "kind")
		if get("apiVersion").empty() {
			body.noteKindMismatch(get("kind").text(), "it has no apiVersion")
		}
		return versionKinds{{apiVersion: get("apiVersion").text(), kind: get("kind").text()}}
	case "kindNamespaceNameMatcher":
		get := body.keys("kind", "namespace", "name")
		return named{kind: get("kind").text(), namespace: get("namespace").text(), name: get("name").text()}
	case "hasAnnotationMatcher":
		return hasAnnotations(each(body.only("keys"), (*field).text))
	case "hasNamespaceMatcher":
		return hasNamespace(each(body.only("names"), (*field).text))
	case "emptyFieldMatcher":
		return emptyField(body.only("path").pathOrRoot(withListEnd))
	case "customResourceMatcher":
		body.keys()
		return isCustomResource{}
	}
	return nothing
}
