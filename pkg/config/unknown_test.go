package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func TestWhatKappIgnoresIsAWarning(t *testing.T) {
	for body, want := range map[string]string{
		"owner: web": "in.yml:3: owner: unknown key, which is ignored (allowed: apiVersion,",
		remove + "path: [a]\n  resourceMatchers: [apiVersionKindMatcher: {name: a}]":  "in.yml:6: rebaseRules[0].resourceMatchers[0].apiVersionKindMatcher.name: unknown key",
		remove + "path: [a]\n  resourceMatchers: [{allMatcher: {}, kind: A}]":         "resourceMatchers[0].kind: unknown key",
		"diffAgainstLastAppliedFieldExclusionRules: [{path: [a], type: copy}]":        "[0].type: unknown key",
		"preflightRules: [{name: CRDUpgradeSafety, config: {strict: true}}]":          "(none is allowed here)",
		"waitRules: [{conditionMatchers: [{type: A, status: False, failure: true}]}]": `matches only the status "false"`,
		"waitRules: [resourceMatchers: [{hasNamespaceMatcher: {}, allMatcher: {}}]]":  "hasNamespaceMatcher: ignored, as the same entry has allMatcher",
		remove + "path: []": "in.yml:5: rebaseRules[0].path: the rule is ignored",
		"diffAgainstExistingFieldExclusionRules: [{path: []}]": "the rule is ignored",
		"ownershipLabelRules: [{path: []}]":                    "the rule is ignored",
	} {
		warnings := compile(t, body).Warnings
		require.NotEmpty(t, warnings, body)
		assert.Contains(t, warnings[0], want)
	}
	assert.Empty(t, compile(t, everySection).Warnings)
	assert.Empty(t, Default().Warnings)
}

func TestAWaitRuleThatMissesItsResourceIsRefused(t *testing.T) {
	const ready = `, conditionMatchers: [{type: Ready, status: "True", success: true}]}]`
	const database = "\n---\n{apiVersion: example.com/v1, kind: Db, metadata: {name: a}}"
	for matchers, want := range map[string]string{
		"matchers: [apiGroupKindMatcher: {apiGroup: example.com, kind: Db}]":            `"matchers" in place of "resourceMatchers"`,
		"resourceMatchers: [apiGroupKindMatcher: {group: example.com, kind: Db}]":       `"group" in place of "apiGroup"`,
		"resourceMatchers: [apiGroupKindMatcher: {apiGroup: example.com/v1, kind: Db}]": `Did you mean "example.com"?`,
		"resourceMatchers: [apiVersionKindMatcher: {apiGroup: example.com, kind: Db}]":  "it has no apiVersion",
	} {
		body := "waitRules: [{" + matchers + ready
		warnings := compile(t, body).Warnings
		assert.Regexp(t, "in.yml:3: .*matches nothing", warnings[len(warnings)-1], "harmless without such a resource")
		_, _, err := Extract(objects(t, header+body+database))
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "in.yml:3")

		_, _, err = Extract(objects(t, header+body+"\n---\n"+header+"waitRules: [{resourceMatchers: [allMatcher: {}]"+ready+database))
		assert.NoError(t, err, "harmless if another rule matches")
	}
	assert.Contains(t, compile(t, "waitRules: [resourceMatchers: [allMatcher: {}]]").Warnings[0], "can never succeed")
}

func TestTyposAndMistakesAroundMasksStayErrors(t *testing.T) {
	const stray = "[apiVersionKindMatcher: {kind: A, name: a}]"
	for body, want := range map[string]string{
		"rebase_rules: []":                               `Did you mean "rebaseRules"?`,
		remove + "path: [a]\n  resourceMatcher: []":      `Did you mean "resourceMatchers"?`,
		"waitRules: [conditionMatchers: [failures: on]]": `Did you mean "failure"?`,

		"maskRules: []":                                       "Mask rules go under diffMaskRules",
		"spec: {diffMaskRules: []}":                           "Mask rules go under diffMaskRules",
		remove + "path: [a]\n  diffMaskRules: []":             "Mask rules go under diffMaskRules",
		"diffMaskRules: [{path: [a], note: b}]":               "in.yml:3: diffMaskRules[0].note: unknown key",
		"diffMaskRules: [{path: [a]}]":                        "in.yml:3: diffMaskRules[0]: it has no resourceMatchers",
		"diffMaskRules: [{path: []}]":                         "expected a path of at least one part",
		"diffMaskRules: [{path: [{allIndexes: true, a: b}]}]": "path[0].a: unknown key",
		"diffMaskRules: [{resourceMatchers: " + stray + "}]":  "name: unknown key",

		"diffMaskRules: [{path: [a], resourceMatchers: [{allMatcher: {}, hasNamespaceMatcher: {}}]}]":                  "expected exactly one of the keys",
		remove + "path: [a]\n  resourceMatchers: &m " + stray + "\ndiffMaskRules: [{path: [a], resourceMatchers: *m}]": "name: unknown key",
	} {
		_, _, err := Extract(objects(t, header+body))
		assert.ErrorContains(t, err, want, body)
	}
}

func TestEmptyValuesMeanWhatTheyMeanInKapp(t *testing.T) {
	cfg := compile(t, `
rebaseRules:
- {path: [], paths: [[a]], type: remove, sources: [ignored]}
- {path: [], sources: [], type: "", ytt: {overlayContractV1: {overlay.yml: ""}}}
- {path: [], type: remove, resourceMatchers: [allMatcher: {}]}
templateRules: [affectedResources: {objectReferences: [{path: [], nameKey: secretRef}]}]
waitRules: [resourceMatchers: [{allMatcher: null, kindNamespaceNameMatcher: {kind: A, name: 7}}]]`)
	obj := object(t, "{kind: A, metadata: {name: '7'}}")
	assert.Equal(t, []resource.Path{resource.NewPath("a")}, cfg.RebaseRules[0].Paths)
	assert.Equal(t, RebaseYtt, cfg.RebaseRules[1].Type)
	assert.False(t, cfg.RebaseRules[2].Matches(obj))
	assert.Empty(t, cfg.TemplateRules[0].References[0].Path)
	assert.True(t, cfg.WaitRules[0].Matches(obj))
	assert.False(t, cfg.WaitRules[0].Matches(object(t, "kind: B")))
}
