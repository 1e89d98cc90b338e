package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func decoded(text string) (page, error) { return decodePage(resource.NewDecoder([]byte(text)), Pods) }

const onePage = `{"kind": "PodList", "items": [{"kind": "PartialObjectMetadata", "metadata": {"name": "a"}}, {"metadata": {"name": "b"}}],
	"metadata": {"resourceVersion": "7", "continue": "next"}}`

func TestDecodingAPage(t *testing.T) {
	result, err := decoded(onePage)
	require.NoError(t, err)
	require.Len(t, result.items, 2)
	assert.Equal(t, resource.Ref{APIVersion: "v1", Kind: "Pod", Name: "a"}, result.items[0].Ref())
	assert.Equal(t, []string{"7", "next"}, []string{result.resourceVersion, result.token})

	result, err = decoded(`{"items": null}`)
	require.NoError(t, err)
	assert.Empty(t, result.items)
}

func TestWhatIsNoWholeListIsNeverAnEmptyOne(t *testing.T) {
	texts := []string{`{}`, `[]`, `<html>`, `{"kind": "Status"}`, `{"items": [1]}`, `{"items": "none"}`, `{"items": {}}`}
	for length := range len(onePage) {
		texts = append(texts, onePage[:length])
	}
	for _, text := range texts {
		_, err := decoded(text)
		assert.Error(t, err, text)
	}
}
