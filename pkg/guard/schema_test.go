package guard

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/resource"
)

// At this depth, a comparison that visits each level twice would never end.
func TestDeepSchemasAreCompared(t *testing.T) {
	nested := func(fields ...string) resource.Tree {
		properties := resource.Tree{}
		for _, name := range fields {
			properties[name] = resource.Tree{"type": "string"}
		}
		schema := resource.Tree{"properties": properties}
		for range 80 {
			schema = resource.Tree{"properties": resource.Tree{"child": schema}}
		}
		return schema
	}
	assert.False(t, narrows(nested("a"), nested("a", "b")))
	assert.True(t, narrows(nested("a", "b"), nested("a")))
}
