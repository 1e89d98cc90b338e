package input

import (
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// checkNoPlaceholders refuses davit's own masked output, which would overwrite the real values.
func checkNoPlaceholders(objects []*resource.Object) error {
	for _, obj := range objects {
		if hasPlaceholder(obj.Tree()) {
			const format = "Resource '%s/%s' (%s) has the placeholder '%s' where a masked value was. Put the real value in its place"
			return fmt.Errorf(format, strings.ToLower(obj.Kind()), obj.Name(), obj.Origin(), mask.Placeholder)
		}
	}
	return nil
}

func hasPlaceholder(value any) bool {
	switch value := value.(type) {
	case resource.Tree:
		for _, child := range value {
			if hasPlaceholder(child) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if hasPlaceholder(item) {
				return true
			}
		}
	case string:
		return value == mask.Placeholder || strings.HasPrefix(value, mask.Placeholder+" (#")
	}
	return false
}
