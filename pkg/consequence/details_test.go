package consequence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/consequence"
)

func TestLabelsAndAnnotationsAreCountedApart(t *testing.T) {
	fields := func(v string) string {
		return strings.ReplaceAll("metadata: {labels: {a: V, b: V}, annotations: {c: V}}, data: {d: V, e: V}", "V", v)
	}
	line := consequence.Lines(effects(t, nil, change(t, "ConfigMap", "a", fields("old"), fields("new"))), "shop")[0]

	assert.Len(t, line.MainDetails(), 2)
	for shown, want := range []string{"2 fields, 1 annotation, 2 labels", "1 more field, 1 annotation, 2 labels", "1 annotation, 2 labels", "2 labels"} {
		assert.Equal(t, want, line.Phrases(consequence.FullTexts(line.Details[:shown]))[shown])
	}
}
