package drift_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

// withoutNulls drops the null entries of maps, which a walk takes for absent ones, and gives the null
// items of lists a value.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case resource.Tree:
		kept := resource.Tree{}
		for key, child := range value {
			if child != nil {
				kept[key] = withoutNulls(child)
			}
		}
		return kept
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withoutNulls(item)
		}
		return items
	case nil:
		return "null"
	}
	return value
}

func TestAMergeEndsAtEitherSideAndChangesNeither(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		next := func() *resource.Object {
			return resource.New(resource.Tree{"spec": withoutNulls(sample.Tree(random, 4))}, resource.Origin{})
		}
		want, last, live := next(), next(), next()
		all := []any{want.Tree(), last.Tree(), live.Tree()}
		before := resource.JSON(all)
		history := drift.NewHistory(drift.Evidence{Stored: live, Live: live, Last: last})

		require.Same(t, want, history.Merge(want, func(drift.Field) bool { return false }), seed)
		require.Equal(t, live.Tree(), history.Merge(want, func(drift.Field) bool { return true }).Tree(), seed)
		require.Equal(t, before, resource.JSON(all), seed)
	}
}

func TestLastInput(t *testing.T) {
	input := sample.Object(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: value, placeholder: ""}}`)
	stored := drift.Stamp(input, input, mask.Fields{resource.NewPath("stringData")})

	last := drift.LastInput(stored)
	assert.Equal(t, resource.Tree{"key": mask.Placeholder, "placeholder": ""}, last.Tree()["stringData"])
	assert.Equal(t, input.Tree(), drift.FillMasked(last, input).Tree())
	assert.Nil(t, drift.LastInput(stored.With("child", "metadata", "name")), "a copy of its parent's annotation")

	applied := string(resource.JSON(input.Tree()))
	assert.Equal(t, input.Tree(), drift.LastInput(input.WithAnnotation(resource.AnnotationLastApplied, applied)).Tree())
	hashOnly := stored.Without("metadata", "annotations", resource.AnnotationOriginal)
	assert.Nil(t, drift.LastInput(hashOnly.WithAnnotation(resource.AnnotationLastApplied, applied)), "kubectl's counts only before an adoption")
}
