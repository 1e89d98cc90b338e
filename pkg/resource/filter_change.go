package resource

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ChangeFilter decides which planned changes go ahead. A nil ChangeFilter matches everything.
type ChangeFilter struct{ test predicate[change] }

type change struct {
	op              string
	input, existing *Object
}

var changeOps = []string{"add", "update", "delete", "keep", "exists", "noop"}

// ParseChangeFilter reads a JSON tree of "and", "or", "not", "ops", "newResource" and
// "existingResource". All operators of one node must hold, so a node without any matches everything.
// Empty text gives a nil ChangeFilter.
func ParseChangeFilter(text string) (*ChangeFilter, error) {
	test, err := parseExpression(text, changeNode.compile)
	if test == nil {
		return nil, err
	}
	return &ChangeFilter{test}, nil
}

// Matches reports whether a change passes. The op is add, update, delete, keep, exists or noop;
// an absent side is nil.
func (f *ChangeFilter) Matches(op string, input, existing *Object) bool {
	return f == nil || f.test(change{op, input, existing})
}

type changeNode struct {
	And, Or                       []changeNode
	Not                           *changeNode
	NewResource, ExistingResource *Selection
	Ops                           []string
}

func (n changeNode) compile() (predicate[change], error) {
	tests, logicErr := compileLogic(n.And, n.Or, n.Not, changeNode.compile)
	input, inputErr := compileSide(n.NewResource, func(c change) *Object { return c.input })
	existing, existingErr := compileSide(n.ExistingResource, func(c change) *Object { return c.existing })
	ops, opsErr := compileEach(n.Ops, compileOp)
	if n.Ops != nil {
		tests = append(tests, anyOf(ops))
	}
	return allOf(append(tests, input, existing)), errors.Join(logicErr, inputErr, existingErr, opsErr)
}

func compileSide(selection *Selection, side func(change) *Object) (predicate[change], error) {
	if selection == nil {
		return func(change) bool { return true }, nil
	}
	filter, err := NewFilter(*selection)
	return func(c change) bool { return side(c) != nil && filter.Matches(side(c)) }, err
}

func compileOp(op string) (predicate[change], error) {
	if !slices.Contains(changeOps, op) {
		return nil, fmt.Errorf("unknown op %q (known: %s)", op, strings.Join(changeOps, ", "))
	}
	return func(c change) bool { return c.op == op }, nil
}
