package resource

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// parseExpression compiles a filter from JSON. It refuses unknown keys: if a misspelt one were
// ignored, a delete would select more than was meant.
func parseExpression[N, T any](text string, compile func(N) (predicate[T], error)) (predicate[T], error) {
	if text == "" {
		return nil, nil
	}
	var root N
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&root); err != nil {
		return nil, fmt.Errorf("parsing filter: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("parsing filter: unexpected text after the JSON object")
	}
	test, err := compile(root)
	if err != nil {
		return nil, fmt.Errorf("parsing filter: %w", err)
	}
	return test, nil
}

type predicate[T any] func(T) bool

func allOf[T any](tests []predicate[T]) predicate[T] {
	return func(subject T) bool {
		return !slices.ContainsFunc(tests, func(test predicate[T]) bool { return !test(subject) })
	}
}

func anyOf[T any](tests []predicate[T]) predicate[T] {
	return func(subject T) bool {
		return slices.ContainsFunc(tests, func(test predicate[T]) bool { return test(subject) })
	}
}

func negate[T any](test predicate[T]) predicate[T] {
	return func(subject T) bool { return !test(subject) }
}

func compileEach[N, T any](nodes []N, compile func(N) (predicate[T], error)) ([]predicate[T], error) {
	tests := make([]predicate[T], len(nodes))
	for i, node := range nodes {
		test, err := compile(node)
		if err != nil {
			return nil, err
		}
		tests[i] = test
	}
	return tests, nil
}

// compileLogic returns the tests that a node's logical operators stand for, all of which must hold.
func compileLogic[N, T any](and, or []N, not *N, compile func(N) (predicate[T], error)) ([]predicate[T], error) {
	tests, err := compileEach(and, compile)
	if err != nil {
		return nil, err
	}
	if or != nil {
		alternatives, err := compileEach(or, compile)
		if err != nil {
			return nil, err
		}
		tests = append(tests, anyOf(alternatives))
	}
	if not != nil {
		excluded, err := compile(*not)
		return append(tests, negate(excluded)), err
	}
	return tests, nil
}
