package resource

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// FromValue returns the object that a Go value stands for in JSON: a map with ordinary values such
// as int or []string, an *unstructured.Unstructured, or a typed object. It shares nothing with the value.
func FromValue(value any, origin Origin) (*Object, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("Expected an object that can be written as JSON: %w", err)
	}
	obj, err := ParseObject(text)
	if err != nil {
		return nil, err
	}
	return New(obj.Tree(), origin), nil
}

// Unstructured returns a copy of the object that the caller may change.
func (o *Object) Unstructured() *unstructured.Unstructured {
	tree, _ := MapLeaves(o.tree, func(leaf any) any { return leaf }).(Tree)
	return &unstructured.Unstructured{Object: tree}
}
