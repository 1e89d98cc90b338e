package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// edited changes that many keys of a ConfigMap, and as many labels as are given.
func edited(name string, keys, labels int) *plan.RawChange {
	side := func(value string) *resource.Object {
		obj := object("ConfigMap", name, resource.Tree{})
		for i := range keys {
			obj = obj.With(value, "data", fmt.Sprintf("%s-setting-%03d", name, i))
		}
		for i := range labels {
			obj = obj.With(value, "metadata", "labels", fmt.Sprint("label-", i))
		}
		return obj
	}
	return update(side("old"), side("new"))
}

func TestSummaryCountsTheLeastTellingFieldsFirst(t *testing.T) {
	for _, test := range []struct {
		name                    string
		keys, labels            int
		wantKeys, wantLabels    int
		wantCounts, wantNoCount string
	}{
		{"room for all", 30, 4, 32, 8, "labels.label-3 old -> new\n", "more field"},
		{"room for all but the labels", 120, 100, 122, 0, "100 labels\n", "more field"},
		{"too many keys", 1000, 4, 167, 0, "835 more fields, 4 labels\n", "label-0"},
	} {
		summary := written(t, reportOf(t, []*plan.RawChange{edited("a", test.keys, test.labels), edited("b", 2, test.labels)}), "summary")

		assert.LessOrEqual(t, strings.Count(summary, "\n"), 60, test.name)
		assert.Equal(t, test.wantKeys, strings.Count(summary, "-setting-"), test.name)
		assert.Equal(t, test.wantLabels, strings.Count(summary, "labels.label-"), test.name)
		assert.Contains(t, summary, test.wantCounts, test.name)
		assert.NotContains(t, summary, test.wantNoCount, test.name)
		assert.Contains(t, summary, "data.b-setting-001 old -> new", "a long line leaves room for a short one")
	}
}
