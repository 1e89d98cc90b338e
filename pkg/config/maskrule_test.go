package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMaskRuleSelectsWhatItWasMeantFor(t *testing.T) {
	const (
		inShop     = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}}"
		elsewhere  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: other}}"
		unplaced   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}}"
	)
	for _, test := range []struct {
		matcher, object string
		deploy, offline bool
	}{
		{"kindNamespaceNameMatcher: {kind: ConfigMap, namespace: shop, name: a}", inShop, true, true},
		{"kindNamespaceNameMatcher: {kind: ConfigMap, namespace: shop, name: a}", unplaced, true, true},
		{"kindNamespaceNameMatcher: {kind: ConfigMap, namespace: shop, name: a}", elsewhere, false, false},
		{"kindNamespaceNameMatcher: {kind: ConfigMap, name: a}", inShop, true, true},
		{"kindNamespaceNameMatcher: {kind: ConfigMap, name: b}", inShop, false, false},
		{"andMatcher: {matchers: [hasNamespaceMatcher: {names: [shop]}]}", unplaced, false, true},
		{"hasNamespaceMatcher: {names: [shop]}", elsewhere, false, false},
		{"notMatcher: {matcher: {kindNamespaceNameMatcher: {kind: ConfigMap, name: a}}}", inShop, true, true},
		{"apiVersionKindMatcher: {kind: ConfigMap}", inShop, true, true},
		{"apiVersionKindMatcher: {kind: ConfigMap}", deployment, false, false},
		{"apiGroupKindMatcher: {apiGroup: apps/v1, kind: Deployment}", deployment, true, true},
	} {
		cfg := compile(t, "diffMaskRules: [{path: [data], resourceMatchers: [{"+test.matcher+"}]}]")
		last := len(cfg.MaskRules) - 1
		obj := object(t, test.object)
		assert.Equal(t, test.deploy, cfg.MaskRules[last].Matches(obj), test)
		assert.Equal(t, test.offline, cfg.OfflineMaskRules()[last].Matches(obj), test)
	}
}

func TestAStoredMaskRuleWithoutMatchersOpens(t *testing.T) {
	masks, err := ParseMasks(`[{"path":["data"],"resourceMatchers":null}]`)
	require.NoError(t, err)
	assert.False(t, masks[0].Matches(object(t, "kind: A")))
}
