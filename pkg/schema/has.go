package schema

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Has reports whether objects of the kind can have a field. A nil Kind is not known to have any.
func (k *Kind) Has(path resource.Path) bool {
	if k == nil {
		return false
	}
	// The smallest object that has the field.
	var value any = true
	for _, part := range slices.Backward(path) {
		if part.InList() {
			value = []any{value}
		} else {
			value = resource.Tree{part.Key: value}
		}
	}
	tree, _ := value.(resource.Tree)
	return !slices.ContainsFunc(k.Check(tree), Problem.Unknown)
}
