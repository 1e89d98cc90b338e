package mask_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func maskerOf(t *testing.T, kind string, paths ...string) *mask.Masker {
	t.Helper()
	rules := "diffMaskRules:"
	for _, path := range paths {
		rules += fmt.Sprintf("\n- {path: %s, resourceMatchers: [{apiGroupKindMatcher: {kind: %s}}]}", path, kind)
	}
	return mask.New(sample.Config(t, rules).MaskRules)
}

func text(obj *resource.Object) string { return string(resource.JSON(obj.Tree())) }

func TestHide(t *testing.T) {
	login := sample.Object(t, "{kind: Login, spec: {one: a, map: {x: a, z: {deep: b}}, list: [{key: k, value: c}], none: null}}")
	for path, want := range map[string]string{
		"[spec, one]":         `one: "<-- value not shown (#1)"`,
		"[spec, {regex: ^o}]": `one: "<-- value not shown (#1)"`,
		"[spec, one, misfit]": `one: "<-- value not shown (#1)"`,
		"[spec, map]":         `map: {x: "<-- value not shown (#1)", z: "<-- value not shown (#2)"}`,
		"[spec, list]":        `list: ["<-- value not shown (#1)"]`,
		"[spec, list, {allIndexes: true}, value]": `list: [{key: k, value: "<-- value not shown (#1)"}]`,
		"[spec, none]": `none: null`,
	} {
		hidden := maskerOf(t, "Login", path).View().Hide(login)
		assert.True(t, resource.Contains(resource.Map(hidden.Tree(), "spec"), sample.Object(t, want).Tree()), "%s gave %s", path, text(hidden))
	}
}

func TestEqualValuesShareANumber(t *testing.T) {
	view := mask.New(config.Default().MaskRules).View()
	view.Hide(sample.Object(t, "{apiVersion: v1, kind: Secret, data: {a: one, b: two}}"))
	after := view.Hide(sample.Object(t, "{apiVersion: v1, kind: Secret, data: {a: three, b: two}}"))
	assert.Equal(t, resource.Tree{"a": mask.Placeholder + " (#3)", "b": mask.Placeholder + " (#2)"}, after.Tree()["data"])
}

func TestCheckFindsAPathThatDoesNotFit(t *testing.T) {
	login := sample.Object(t, "{kind: Login, spec: {list: [hunter2]}}")
	require.NoError(t, maskerOf(t, "Login", "[spec, absent, key]").Check(login))
	err := maskerOf(t, "Login", "[spec, list, key]").Check(login)
	require.ErrorContains(t, err, "does not fit the field spec.list")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestCopiesOfAMaskedTemplateAreMasked(t *testing.T) {
	const made = "metadata: {uid: u, labels: {kapp.k14s.io/association: same}, ownerReferences: [{uid: owner}]}"
	masker := maskerOf(t, "Schedule", "[spec, jobTemplate, spec, template, spec, token]")
	masker.Learn(sample.Object(t, "{kind: Schedule, metadata: {labels: {kapp.k14s.io/association: same}}, spec: {jobTemplate: {}}}"))
	for _, fields := range []string{"spec: {template: {spec: {token: old, shown: plain}}}", "spec: {token: old, shown: plain}"} {
		hidden := text(masker.View().Hide(sample.Object(t, "{"+made+", "+fields+"}")))
		assert.NotContains(t, hidden, "old")
		assert.Contains(t, hidden, "plain")
	}
}

func TestScrub(t *testing.T) {
	masker := mask.New(config.Default().MaskRules)
	masker.Learn(sample.Object(t, `{apiVersion: v1, kind: Secret, metadata: {name: shop},
  data: {encoded: ZGVjb2RlZC12YWx1ZQ==}, stringData: {quoted: "a \"long\" <one>", word: port, tiny: "1", name: shop, lines: "first-line\nsecond-line"}}`))
	const gap = mask.Placeholder
	for message, want := range map[string]string{
		"got decoded-value":               "got " + gap,
		"got ZGVjb2RlZC12YWx1ZQ==":        "got " + gap,
		`got "a \"long\" <one>"`:          `got "` + gap + `"`,
		`got a \"long\" \u003cone\u003e`:  "got " + gap,
		"log: second-line":                "log: " + gap,
		"port, but not import or port-80": gap + ", but not import or port-80",
		`1 of "1"`:                        `1 of "` + gap + `"`,
		"secret/shop":                     "secret/shop",
	} {
		assert.Equal(t, want, masker.Scrub(message))
	}
	cause := errors.New("got decoded-value")
	require.ErrorIs(t, masker.ScrubError(cause), cause)
	assert.EqualError(t, masker.ScrubError(cause), "got "+gap)
}

func TestNoMaskedValueSurvives(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		count := 0
		spec := resource.MapLeaves(sample.Tree(random, 3), func(any) any {
			count++
			return "canary<" + strconv.Itoa(count) + ">"
		})
		obj := resource.New(resource.Tree{"kind": "Login", "spec": spec}, resource.Origin{})
		before := text(obj)
		// Overlapping rules must not undo each other, in whatever order they come.
		paths := []string{"[spec, {regex: .}]", "[spec, a, b]", "[spec, b, {allIndexes: true}, c]", "[spec, c, {index: 0}]"}
		random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		masker := maskerOf(t, "Login", paths...)
		masker.Learn(obj)

		assert.NotContains(t, text(masker.View().Hide(obj)), "canary", seed)
		assert.NotContains(t, text(masker.Fields(obj).Strip(obj)), "canary", seed)
		assert.NotContains(t, masker.Scrub(before), "canary", seed)
		resource.MapLeaves(spec, func(leaf any) any {
			assert.Equal(t, mask.Placeholder, masker.Scrub(base64.StdEncoding.EncodeToString([]byte(leaf.(string)))), seed)
			return nil
		})
		require.Equal(t, before, text(obj), seed)
	}
}
