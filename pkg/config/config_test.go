package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/resource"
)

// header takes two lines.
const header = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"

func objects(t testing.TB, text string) []*resource.Object {
	t.Helper()
	in, err := manifest.Parse("in.yml", []byte(text))
	require.NoError(t, err)
	return in.Objects()
}

func object(t testing.TB, text string) *resource.Object {
	t.Helper()
	return objects(t, text)[0]
}

// compile returns the rules of one Config, without the defaults.
func compile(t testing.TB, body string) *Config {
	t.Helper()
	cfg, err := parse("in.yml", header+body, false)
	require.NoError(t, err)
	return cfg
}

func indent(text string, spaces int) string {
	pad := strings.Repeat(" ", spaces)
	return pad + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+pad) + "\n"
}

func holder(config string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, labels: {kapp.k14s.io/config: ''}}\ndata:\n  config.yml: |\n" + indent(config, 4)
}

const everySection = `metadata: {name: mine}
minimumRequiredVersion: 0.64.0
additionalLabels: {team: web, shard: 1}
REBASErules:
- {Path: [a, {index: 1}, {allIndexes: true}, {regex: ^b}], type: merge, sources: [new, existing]}
- {paths: [[a], [b]], type: remove}
ownershipLabelRules: [{path: [a]}]
labelScopingRules: [{path: [a], isDefault: true}]
templateRules:
- affectedResources: {objectReferences: [{path: [a]}, {path: [b], nameKey: ref, unlessOriginalKept: true}]}
diffMaskRules: [{path: [a, {allIndexes: true}], resourceMatchers: []}]
diffAgainstExistingFieldExclusionRules: [{path: [a]}]
diffAgainstLastAppliedFieldExclusionRules: [{path: [a], resourceMatchers: [{hasNamespaceMatcher: {}}]}]
changeGroupBindings: [{name: "a.io/{name}"}]
changeRuleBindings: [{rules: [delete before upserting a.io/b], ignoreIfCyclical: true}]
waitRules:
- supportsObservedGeneration: true
  resourceMatchers: [apiGroupKindMatcher: {apiGroup: example.com, kind: Db}]
  conditionMatchers: [{type: Ready, status: "False", failure: true, timeout: 90s}, {type: Ready, status: "True", success: true}]
preflightRules:
- {name: PermissionValidation, config: {permissionValidatorResource: SelfSubjectRulesReview}}
- {name: CRDUpgradeSafety, config: {}}
`

func TestEverySection(t *testing.T) {
	cfg := compile(t, everySection)
	assert.Equal(t, map[string]string{"team": "web", "shard": "1"}, cfg.AdditionalLabels)
	merge := cfg.RebaseRules[0]
	assert.Equal(t, "merge [a[1][*][/^b/]] [new existing]", fmt.Sprint(merge.Type, " ", merge.Paths, " ", merge.Sources))
	assert.Equal(t, []resource.Path{resource.NewPath("a"), resource.NewPath("b")}, cfg.RebaseRules[1].Paths)
	assert.Equal(t, []Reference{
		{Matcher: anyOf{}, Path: resource.NewPath("a"), NameKey: "name"},
		{Matcher: anyOf{}, Path: resource.NewPath("b"), NameKey: "ref", UnlessOriginalKept: true},
	}, cfg.TemplateRules[0].References)
	assert.Equal(t, "a.io/{name}", cfg.ChangeGroupBindings[0].Name)
	assert.Equal(t, []ChangeRule{{Action: Delete, Before: true, Target: Upsert, Group: "a.io/b"}}, cfg.ChangeRuleBindings[0].Rules)
	assert.True(t, cfg.ChangeRuleBindings[0].IgnoreIfCyclical)
	assert.True(t, cfg.WaitRules[0].SupportsObservedGeneration)
	assert.Equal(t, []ConditionMatcher{{Type: "Ready", Status: "False", Failure: true, Timeout: 90 * time.Second}}, cfg.WaitRules[0].Conditions[:1])
	assert.Equal(t, SelfSubjectRulesReview, cfg.PreflightRules[0].PermissionValidatorResource)
	assert.Equal(t, CRDUpgradeSafety, cfg.PreflightRules[1].Name)

	var matching []string
	var lines []int
	for _, rule := range cfg.UserRules() {
		if lines = append(lines, rule.Origin.Line); rule.Matches(object(t, "kind: A")) {
			matching = append(matching, rule.Section)
		}
	}
	assert.Equal(t, []int{7, 8, 9, 10, 12, 13, 14, 15, 16, 17, 19}, lines)
	assert.Equal(t, []string{"diffAgainstExistingFieldExclusionRules"}, matching, "only an exclusion with no matchers matches")
}

func TestExtract(t *testing.T) {
	rest, cfg, err := Extract(objects(t, header+"additionalLabels: {a: first, b: first}\nownershipLabelRules: [{path: [one]}]\n---\nkind: Other\n---\n"+
		holder(header+"additionalLabels: {a: second}\nownershipLabelRules: [{path: [two]}]\ndiffMaskRules: []")))
	require.NoError(t, err)
	require.Len(t, rest, 2)
	assert.Equal(t, []string{"Other", "ConfigMap"}, []string{rest[0].Kind(), rest[1].Kind()})
	assert.Equal(t, map[string]string{"a": "second", "b": "first"}, cfg.AdditionalLabels)
	added := cfg.OwnershipLabelRules[len(Default().OwnershipLabelRules):]
	assert.Equal(t, "one in.yml:4 two in.yml:16", fmt.Sprint(added[0].Path, " ", added[0].Origin, " ", added[1].Path, " ", added[1].Origin))
	assert.True(t, cfg.DeclaresMasks)

	assert.Empty(t, Default().UserRules())
	assert.Empty(t, Default().AdditionalLabels)
	assert.False(t, Default().DeclaresMasks)
}

const remove = "rebaseRules:\n- type: remove\n  "

var faults = map[string]string{
	"diffMaskRule: []":                  "in.yml:3: diffMaskRule: unknown key (allowed: apiVersion, kind, metadata,",
	"waitRules: []\nwaitrules: []":      `in.yml:4: waitrules: repeats the key "waitRules"`,
	"waitRules: {}":                     "in.yml:3: waitRules: expected a list, but found a map",
	"minimumRequiredVersion: v0.1.0":    "without the prefix 'v'",
	"minimumRequiredVersion: soon":      "expected a version such as",
	"a: 1\nminimumRequiredVersion: 1.2": "in.yml:4: minimumRequiredVersion: kapp version '0.64.0', which this program matches, does not meet",

	"rebaseRules:\n- path: [a]\n  type: Copy":                 `in.yml:5: rebaseRules[0].type: unknown type "Copy" (allowed: copy, remove, merge)`,
	"rebaseRules:\n- path: [a]":                               "in.yml:4: rebaseRules[0].type: a value is required (allowed: copy,",
	"rebaseRules:\n- {path: [a], type: copy}":                 "needs at least one source",
	"rebaseRules:\n- {path: [a], type: copy, sources: [old]}": `unknown source "old" (allowed: new, existing)`,
	"rebaseRules:\n- ytt: {overlayContractV1: {}}":            `["overlay.yml"]: a value is required`,

	remove:                                      "exactly one of path and paths",
	remove + "path: [a]\n  paths: [[b]]":        "exactly one of path and paths",
	remove + "ytt: {}":                          "a rule with ytt takes no",
	remove + "paths: [[]]":                      "in.yml:5: rebaseRules[0].paths[0]: expected a path of at least one part",
	remove + "path: [a, 0, b]":                  "path[1]: expected a string, {index: N}",
	remove + "path: [a, {index: 0}]":            "must end in a map key",
	remove + "path: [{index: -1}, a]":           "an index counts from 0",
	remove + "path: [{allIndexes: no}, a]":      "the only value is true",
	remove + "path: [{regex: (}]":               "error parsing regexp",
	remove + "path: [{}]":                       "expected exactly one of the keys index, allIndexes, regex",
	"labelScopingRules: [{path: [{regex: a}]}]": "only rebase, mask and exclusion rules take a regex",

	remove + "resourceMatchers:\n  - allMatchers: {}":                     "in.yml:6: rebaseRules[0].resourceMatchers[0].allMatchers: unknown key (allowed: allMatcher,",
	remove + "resourceMatchers: [{}]":                                     "expected exactly one of the keys allMatcher",
	remove + "resourceMatchers: [{notMatcher: {}}]":                       "notMatcher.matcher: expected exactly one",
	remove + "resourceMatchers: [{apiVersionKindMatcher: null, kind: A}]": "expected exactly one of the keys allMatcher",

	"additionalLabels: {kapp.k14s.io/app: x}":                                    "cannot be set",
	"changeGroupBindings: [{name: '{title}'}]":                                   "unknown placeholder {title}",
	"changeRuleBindings: [{rules: [upsert after a]}]":                            "rules[0]: expected the change rule",
	"waitRules: [{conditionMatchers: [{type: A, status: True, success: true}]}]": "in quotes",
	"waitRules: [{conditionMatchers: [{type: A, timeout: 5}]}]":                  "expected a duration",
	"waitRules: [{ytt: {funcContractV1: {resource.star: 'def ('}}}]":             "1 | def (",
	"rebaseRules: [{ytt: {overlayContractV1: {overlay.yml: 'a: #@ 1 +'}}}]":      "overlay.yml:1",
	"preflightRules: [{name: Other}]":                                            "(allowed: CRDUpgradeSafety, PermissionValidation)",
	"preflightRules:\n- name: CRDUpgradeSafety\n- name: CRDUpgradeSafety":        "in.yml:5: preflightRules[1].name: the preflight check CRDUpgradeSafety is already named at in.yml:4",
}

func TestFaults(t *testing.T) {
	for body, want := range faults {
		_, _, err := Extract(objects(t, header+body))
		if assert.ErrorContains(t, err, want, body) {
			assert.ErrorContains(t, err, "Parsing resource 'config/ (kapp.k14s.io/v1alpha1) cluster' as kapp config: in.yml:")
		}
	}
	for text, want := range map[string]string{
		"apiVersion: kapp.k14s.io/v1alpha1\nkind: Konfig": `in.yml:2: kind: unknown kind "Konfig" (allowed: Config)`,
		"apiVersion: kapp.k14s.io/v1\nkind: Config":       "in.yml:1: apiVersion: unknown apiVersion",
		holder(header + "waitRule: 1"):                    "in.yml:8: waitRule: unknown key",
		holder(header + "a: b: c"):                        "in.yml:8: invalid YAML",
		holder(header + "---\n" + header):                 "in.yml:5: a ConfigMap with the label kapp.k14s.io/config must hold one Config",
	} {
		_, _, err := Extract(objects(t, text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestMatchers(t *testing.T) {
	obj := object(t, `{apiVersion: a.io/v1, kind: A, metadata: {name: x, namespace: ns, annotations: {p: "", q: ""}},
		spec: {text: "", none: null, map: {}, list: [{a: []}, {b: 1}]}}`)
	for matcher, want := range map[string]bool{
		"allMatcher: {}":             true,
		"anyMatcher: {matchers: []}": false,
		"andMatcher: {matchers: []}": true,
		"anyMatcher: {matchers: [apiGroupKindMatcher: {kind: A}, apiVersionKindMatcher: {kind: A}, allMatcher: {}]}": true,
		"andMatcher: {matchers: [apiGroupKindMatcher: {kind: A}, allMatcher: {}]}":                                   false,
		"notMatcher: {matcher: {allMatcher: {}}}":                                                                    false,

		"apiGroupKindMatcher: {apiGroup: a.io, kind: A}":                 true,
		"apiVersionKindMatcher: {apiVersion: a.io/v1, kind: A}":          true,
		"apiVersionKindMatcher: {apiVersion: a.io/v2, kind: A}":          false,
		"kindNamespaceNameMatcher: {kind: A, namespace: ns, name: x}":    true,
		"kindNamespaceNameMatcher: {kind: A, name: x}":                   false,
		"hasAnnotationMatcher: {keys: [p, q]}":                           true,
		"hasAnnotationMatcher: {keys: [p, r]}":                           false,
		"hasNamespaceMatcher: {}":                                        true,
		"hasNamespaceMatcher: {names: [other, ns]}":                      true,
		"hasNamespaceMatcher: {names: [other]}":                          false,
		"emptyFieldMatcher: {path: [spec, absent, deeper]}":              true,
		"emptyFieldMatcher: {path: [spec, none]}":                        true,
		"emptyFieldMatcher: {path: [spec, map]}":                         true,
		"emptyFieldMatcher: {path: [spec, text]}":                        false,
		"emptyFieldMatcher: {path: [spec, list, {allIndexes: true}, a]}": true,
		"emptyFieldMatcher: {path: [spec, list, {allIndexes: true}, b]}": false,
		"customResourceMatcher: {}":                                      true,
	} {
		rule := compile(t, "waitRules: [resourceMatchers: [{"+matcher+"}]]").WaitRules[0]
		assert.Equal(t, want, rule.Matches(obj), matcher)
	}
}

func TestStoredMasks(t *testing.T) {
	const first, second = "- {path: [a, {regex: b}], resourceMatchers: [hasNamespaceMatcher: {}]}\n", "- {path: [c, {index: 0}], resourceMatchers: []}\n"
	stored := compile(t, "diffMaskRules:\n"+first+second).UserMasksJSON()
	assert.Equal(t, stored, compile(t, "diffMaskRules:\n"+second+first+second).UserMasksJSON())
	masks, err := ParseMasks(stored)
	require.NoError(t, err)
	require.Len(t, masks, 2)
	assert.Equal(t, "a[/b/] c[0]", fmt.Sprint(masks[0].Path, " ", masks[1].Path))
	assert.True(t, masks[0].Matches(object(t, "metadata: {namespace: a}")))
	assert.False(t, masks[0].Matches(object(t, "kind: A")))

	assert.Empty(t, Default().UserMasksJSON())
	_, err = ParseMasks(stored[:len(stored)-2])
	assert.ErrorContains(t, err, "stored with the app")
}

func FuzzConfig(f *testing.F) {
	f.Add(everySection)
	for body := range faults {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		in, err := manifest.Parse("in.yml", []byte(header+body))
		if err != nil {
			return
		}
		_, cfg, err := Extract(in.Objects())
		if err != nil {
			require.Regexp(t, `in\.yml:\d+: `, err.Error())
			return
		}
		for _, rule := range cfg.UserRules() {
			rule.Matches(sampleObject)
		}
		masks, err := ParseMasks(cfg.UserMasksJSON())
		require.NoError(t, err)
		require.Equal(t, cfg.UserMasksJSON(), (&Config{MaskRules: masks}).UserMasksJSON())
	})
}
