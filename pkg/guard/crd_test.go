package guard_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func definition(t *testing.T, spec string) *resource.Object {
	t.Helper()
	return sample.Object(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: databases, uid: crd},
  status: {storedVersions: [v1]}, spec: {group: db.test, names: {kind: Database},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {properties: {spec: %s}}}}]}}`, spec))
}

func (w *world) checkUpdate(t *testing.T) *guard.Verdict {
	t.Helper()
	verdicts, err := guard.CheckCRDUpdates(t.Context(), w, w.request)
	require.NoError(t, err)
	return append(verdicts, nil)[0]
}

func TestSchemaUpdates(t *testing.T) {
	const (
		both = `{properties: {a: {}, b: {}}}`
		one  = `{properties: {a: {}}}`
		open = `{x-kubernetes-preserve-unknown-fields: true}`
	)
	for name, test := range map[string]struct {
		before, after, stored, erased string
		lists                         int
	}{
		"field added":        {one, both, `{a: 1}`, "", 0},
		"opened":             {both, open, `{b: 1}`, "", 0},
		"field not in use":   {both, one, `{a: 1}`, "", 1},
		"field in use":       {both, one, `{a: 1, b: 1}`, "spec.b", 1},
		"only its default":   {`{properties: {b: {default: {}, properties: {c: {default: 3}}}}}`, one, `{b: {c: 3}}`, "", 1},
		"not its default":    {`{properties: {b: {default: 3}}}`, one, `{b: 4}`, "spec.b", 1},
		"closed":             {open, one, `{a: 1, z: 1}`, "spec.z", 1},
		"closed below":       {open, `{x-kubernetes-preserve-unknown-fields: true, properties: {a: {}}}`, `{a: {x: 1}, z: {x: 1}}`, "spec.a.x", 1},
		"in a list":          {`{items: ` + both + `}`, `{items: ` + one + `}`, `[{a: 1}, {b: 1}, {b: 2}]`, "spec[*].b", 1},
		"in a map":           {`{additionalProperties: ` + both + `}`, `{additionalProperties: ` + one + `}`, `{key: {b: 1}}`, "spec.*.b", 1},
		"no longer a map":    {`{additionalProperties: {}}`, one, `{a: 1, key: 1}`, "spec.*", 1},
		"no longer embedded": {`{x-kubernetes-embedded-resource: true}`, `{}`, `{kind: Pod}`, "spec.kind", 1},
	} {
		w := newWorld(t, "Database a")
		w.objects[0] = w.objects[0].With(sample.Object(t, "{spec: "+test.stored+"}").Tree()["spec"], "spec")
		w.request.Changes = []guard.Change{{Action: guard.Update, Live: definition(t, test.before), Target: definition(t, test.after)}}
		verdict := w.checkUpdate(t)
		assert.Len(t, w.queries, test.lists, name)
		if test.erased == "" {
			assert.Nil(t, verdict, name)
			continue
		}
		require.Equal(t, "ErasedField", summary(verdict), name)
		assert.Equal(t, []guard.ErasedField{{Resource: w.objects[0].Ref(), Path: test.erased}}, verdict.Erased, name)

		live := w.objects[0]
		for _, own := range []guard.Change{{Action: guard.Orphan, Live: live}, {Action: guard.Update, Live: live, Target: live}} {
			w.request.Changes = append(w.request.Changes[:1], own)
			assert.NotNil(t, w.checkUpdate(t), name)
		}
		for _, own := range []guard.Change{{Action: guard.Delete, Live: live}, {Action: guard.Update, Live: live, Target: live.Without("spec")}} {
			w.request.Changes = append(w.request.Changes[:1], own)
			assert.Nil(t, w.checkUpdate(t), "%s, by the plan's own %s", name, own.Action)
		}
	}
}

func TestVersionsOfACRD(t *testing.T) {
	live := definition(t, `{properties: {a: {}}}`)
	v1 := guard.Version(live, "v1")
	v2 := resource.With(guard.Version(definition(t, `{}`), "v1"), "v2", "name")
	w := newWorld(t, "Database a")
	w.objects[0] = w.objects[0].With(int64(1), "spec", "a")
	verdictOn := func(target *resource.Object) string {
		w.request.Changes = []guard.Change{{Action: guard.Update, Live: live, Target: target}}
		return summary(w.checkUpdate(t))
	}
	switched := live.With([]any{resource.With(v1, false, "storage"), v2}, "spec", "versions")
	assert.Equal(t, "ErasedField", verdictOn(switched))
	assert.Empty(t, verdictOn(switched.With("Webhook", "spec", "conversion", "strategy")))
	assert.Empty(t, verdictOn(switched.WithAnnotation(resource.AnnotationAllowDataLoss, "")))
	w.failures = map[string]error{"Database": errForbidden}
	assert.Equal(t, "Unread", verdictOn(switched))
	w.request.AllowDataLoss = true
	assert.Equal(t, "StoredVersion", verdictOn(live.With([]any{v2}, "spec", "versions")))
}

func TestWritesThroughAServedVersionEraseToo(t *testing.T) {
	wide := definition(t, `{properties: {a: {}}}`)
	withV2 := func(like *resource.Object) *resource.Object {
		v2 := resource.With(resource.With(guard.Version(like, "v1"), "v2", "name"), false, "storage")
		return wide.With([]any{guard.Version(wide, "v1"), v2}, "spec", "versions")
	}
	narrow := withV2(definition(t, `{}`))
	w := newWorld(t, "Database a")
	w.objects[0] = w.objects[0].With(int64(1), "spec", "a")
	for live, want := range map[*resource.Object]string{withV2(wide): "ErasedField", narrow: "", wide: ""} {
		w.request.Changes = []guard.Change{{Action: guard.Update, Live: live, Target: narrow}}
		assert.Equal(t, want, summary(w.checkUpdate(t)))
	}
}
