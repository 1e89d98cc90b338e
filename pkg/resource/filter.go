package resource

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Selection picks objects. The values of one field are alternatives; all fields that are set must hold.
type Selection struct {
	// Kinds, Namespaces and Names hold patterns for MatchWildcard.
	Kinds      []string `json:"kinds"`
	Namespaces []string `json:"namespaces"`
	Names      []string `json:"names"`
	// KindNames, KindNamespaces and KindNsNames hold "Kind/name", "Kind/ns" and "Kind/ns/name".
	KindNames      []string `json:"kindNames"`
	KindNamespaces []string `json:"kindNamespaces"`
	KindNsNames    []string `json:"kindNsNames"`
	// Labels holds Kubernetes label selectors.
	Labels []string `json:"labels"`
	// An object that is not on a cluster counts as infinitely old.
	CreatedBefore *time.Time `json:"createdAtBeforeTime"`
	CreatedAfter  *time.Time `json:"createdAtAfterTime"`
}

// SetAge selects what is older than a duration ("5m+") or younger ("5m-"). An empty age does nothing.
func (s *Selection) SetAge(age string, now time.Time) error {
	if age == "" {
		return nil
	}
	duration, err := time.ParseDuration(age[:len(age)-1])
	sign := age[len(age)-1]
	moment := now.Add(-duration)
	switch {
	case err != nil || duration < 0 || sign != '+' && sign != '-':
		return errors.New("Expected age filter to be either empty or parseable time.Duration " +
			"(example: 5m+, 24h-; valid units: ns, us, ms, s, m, h)")
	case sign == '+':
		s.CreatedBefore = &moment
	default:
		s.CreatedAfter = &moment
	}
	return nil
}

func (s *Selection) compile() ([]predicate[*Object], error) {
	var tests []predicate[*Object]
	add := func(values []string, match func(value, text string) bool, text func(*Object) string) {
		if len(values) > 0 {
			tests = append(tests, func(obj *Object) bool {
				text := text(obj)
				return slices.ContainsFunc(values, func(value string) bool { return match(value, text) })
			})
		}
	}
	equal := func(value, text string) bool { return value == text }
	add(s.Kinds, MatchWildcard, (*Object).Kind)
	add(s.Namespaces, MatchWildcard, (*Object).Namespace)
	add(s.Names, MatchWildcard, (*Object).Name)
	add(s.KindNames, equal, func(o *Object) string { return o.Kind() + "/" + o.Name() })
	add(s.KindNamespaces, equal, func(o *Object) string { return o.Kind() + "/" + o.Namespace() })
	add(s.KindNsNames, equal, func(o *Object) string { return o.Kind() + "/" + o.Namespace() + "/" + o.Name() })

	if before := s.CreatedBefore; before != nil {
		tests = append(tests, func(obj *Object) bool { return !obj.CreatedAt().After(*before) })
	}
	if after := s.CreatedAfter; after != nil {
		tests = append(tests, func(obj *Object) bool { return !obj.CreatedAt().Before(*after) })
	}
	selectors, err := compileEach(s.Labels, compileSelector)
	if len(selectors) > 0 {
		tests = append(tests, anyOf(selectors))
	}
	return tests, err
}

func compileSelector(text string) (predicate[*Object], error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("label filter %q: %w", text, err)
	}
	return func(obj *Object) bool { return selector.Matches(LabelSet(obj.Labels())) }, nil
}

// MatchWildcard compares text with a pattern whose first and last character may be % or *, which
// stand for any text.
func MatchWildcard(pattern, text string) bool {
	const wildcards = "%*"
	openStart := pattern != "" && strings.Contains(wildcards, pattern[:1])
	if openStart {
		pattern = pattern[1:]
	}
	last := len(pattern) - 1
	openEnd := last >= 0 && strings.Contains(wildcards, pattern[last:])
	switch {
	case openStart && openEnd:
		return strings.Contains(text, pattern[:last])
	case openEnd:
		return strings.HasPrefix(text, pattern[:last])
	case openStart:
		return strings.HasSuffix(text, pattern)
	}
	return text == pattern
}

// Filter decides which objects a command works on. A nil Filter matches everything.
type Filter struct{ test predicate[*Object] }

// NewFilter returns the filter for a selection, or nil if the selection is empty.
func NewFilter(s Selection) (*Filter, error) {
	tests, err := s.compile()
	if err != nil || len(tests) == 0 {
		return nil, err
	}
	return &Filter{allOf(tests)}, nil
}

// ParseFilter reads a JSON tree of "and", "or", "not" and "resource". All operators of one node must
// hold, and a node without any matches nothing. Empty text gives a nil Filter.
func ParseFilter(text string) (*Filter, error) {
	test, err := parseExpression(text, filterNode.compile)
	if test == nil {
		return nil, err
	}
	return &Filter{test}, nil
}

// Matches reports whether the object passes.
func (f *Filter) Matches(obj *Object) bool { return f == nil || f.test(obj) }

type filterNode struct {
	And, Or  []filterNode
	Not      *filterNode
	Resource *Selection
}

func (n filterNode) compile() (predicate[*Object], error) {
	tests, err := compileLogic(n.And, n.Or, n.Not, filterNode.compile)
	if err != nil {
		return nil, err
	}
	if n.Resource != nil {
		selected, err := n.Resource.compile()
		return allOf(append(tests, selected...)), err
	}
	if len(tests) == 0 {
		return func(*Object) bool { return false }, nil
	}
	return allOf(tests), nil
}
