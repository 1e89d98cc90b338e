package config

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// maskRule errs on the side of hiding: a matcher that is a little off still selects what it was meant for.
func (f *field) maskRule(rule Rule) PathRule {
	f.doc.inMaskRule = true
	f.doc.mismatches = nil
	defer func() { f.doc.inMaskRule = false }()
	get := f.keys(matchersKey, "path")
	matchers := anyOf{widen(get(matchersKey).alternatives(), ignoreMissingNamespace)}
	for _, mistake := range f.doc.mismatches {
		matchers = append(matchers, mistake.meant)
	}
	rule.Matcher = matchers
	mask := PathRule{Rule: rule, Path: get("path").path(withRegex | withListEnd)}
	if !get(matchersKey).present {
		f.fail("it has no %s, so it would hide nothing. For every resource, write [{allMatcher: {}}]", matchersKey)
	}
	if !rule.Default {
		mask.text = string(resource.JSON(resource.Tree{"path": get("path").value, matchersKey: get(matchersKey).value}))
	}
	return mask
}

// OfflineMaskRules returns the mask rules for manifests that are not being deployed. One that names
// no namespace could go to any.
func (c *Config) OfflineMaskRules() []PathRule {
	rules := slices.Clone(c.MaskRules)
	for i := range rules {
		rules[i].Matcher = widen(rules[i].Matcher, func(m Matcher) Matcher {
			if _, asksForNamespace := m.(hasNamespace); asksForNamespace {
				return anyOf{m, not{hasNamespace{}}}
			}
			return m
		})
	}
	return rules
}

// widen replaces the matchers within one, except below a notMatcher, where that would select less.
func widen(m Matcher, wider func(Matcher) Matcher) Matcher {
	widenAll := func(matchers []Matcher) []Matcher {
		widened := make([]Matcher, len(matchers))
		for i, inner := range matchers {
			widened[i] = widen(inner, wider)
		}
		return widened
	}
	switch m := m.(type) {
	case anyOf:
		return anyOf(widenAll(m))
	case allOf:
		return allOf(widenAll(m))
	}
	return wider(m)
}

func ignoreMissingNamespace(m Matcher) Matcher {
	if exact, isNamed := m.(named); isNamed {
		return namedAnywhere(exact)
	}
	return m
}

// namedAnywhere compares the namespaces only if the matcher and the object both have one.
type namedAnywhere named

func (m namedAnywhere) Matches(obj *resource.Object) bool {
	sameNamespace := m.namespace == obj.Namespace() || m.namespace == "" || obj.Namespace() == ""
	return sameNamespace && m.kind == obj.Kind() && m.name == obj.Name()
}
