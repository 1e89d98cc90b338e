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
	tree, _ := deepCopy(o.tree).(Tree)
	return &unstructured.Unstructured{Object: tree}
}

// deepCopy, unlike apimachinery's, does not panic on a value such as an int in a caller's own tree.
func deepCopy(value any) any {
	switch value := value.(type) {
	case Tree:
		copied := make(Tree, len(value))
		for key, child := range value {
			copied[key] = deepCopy(child)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, child := range value {
			copied[i] = deepCopy(child)
		}
		return copied
	}
	return value
}
