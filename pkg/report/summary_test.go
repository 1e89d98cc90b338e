package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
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

func TestAHookIsOneResourceAndItsPermissionsPass(t *testing.T) {
	role := func(name string) *resource.Object {
		return sample.Object(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: `+name+`, namespace: shop},
  rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}`)
	}
	passing := role("passing")
	lasting := role("lasting")
	var changes []*plan.RawChange
	for _, phase := range []hooks.Phase{hooks.Pre, hooks.Post} {
		for _, hook := range []*resource.Object{passing, lasting} {
			run := creation(hook)
			run.Hook = &hooks.Run{Phase: phase, DeleteOnSuccess: hook == passing}
			changes = append(changes, run)
		}
	}
	r := reportOf(t, changes)

	_, lines, _ := strings.Cut(written(t, r, "summary"), "\n\n")
	assert.Equal(t, "+ role/lasting   may now get secrets\n+ role/passing   exists only while the Helm hooks run; may meanwhile get secrets\n", lines)
	assert.Equal(t, 4, strings.Count(written(t, r, "markdown"), "<details"), "each run has its diff")
}

func TestTheSameNoteOnManyResourcesIsOne(t *testing.T) {
	changes := smallUpdates(3)
	var notes []plan.Note
	for _, change := range changes {
		notes = append(notes, plan.Note{Kind: plan.NoteAdoption, Resource: change.Input.Ref(), Text: "Adopting " + change.Input.String() + " from Helm"})
	}

	for _, format := range []string{"summary", "markdown", "html"} {
		text := written(t, reportOf(t, changes, notes...), format)
		assert.Equal(t, 1, strings.Count(text, "Adopting"), format)
		assert.Regexp(t, "(?s)Adopting each of 3 resources from Helm.*namespace shop: configmap/item-0, secret/item-1, pod/item-2", text, format)
	}
}
