package mask_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

const wholeSecret = `{apiVersion: v1, kind: Secret, type: Opaque, immutable: true, data: {a: Yg==}, stringData: {c: d},
  metadata: {name: db, namespace: shop, generation: 1, labels: {team: web}, annotations: {owner: web}, finalizers: [example.com/hold],
    ownerReferences: [{kind: Vault, name: main, controller: true}], managedFields: [{manager: kapp, fieldsV1: {"f:data": {}}}]}}`

// withCanaries returns a copy of the value for each place where a canary can be added or can replace
// something. A string is not replaced by a string, as a name or a label is meant to be shown.
func withCanaries(value any, path string) map[string]any {
	variants := map[string]any{}
	switch value := value.(type) {
	case resource.Tree:
		variants[path+" as a list"] = []any{"canary-value"}
		variants[path+" as a string"] = "canary-value"
		variants[path+" with a map"] = resource.With(value, "canary-value", "stray", "key")
		if !strings.HasSuffix(path, ".labels") && !strings.HasSuffix(path, ".annotations") {
			variants[path+" with a string"] = resource.With(value, "canary-value", "stray")
		}
		for key, child := range value {
			for name, variant := range withCanaries(child, path+"."+key) {
				variants[name] = resource.With(value, variant, key)
			}
		}
	case []any:
		variants[path+" as a map"] = resource.Tree{"key": "canary-value"}
		for name, variant := range withCanaries(value[0], path+"[0]") {
			variants[name] = []any{variant}
		}
	case string:
		variants[path+" as a map"] = resource.Tree{"key": "canary-value"}
	default:
		variants[path+" as a string"] = "canary-value"
	}
	return variants
}

func TestACanaryAtEveryPathOfASecretIsHidden(t *testing.T) {
	variants := withCanaries(sample.Object(t, wholeSecret).Tree(), "")
	assert.Greater(t, len(variants), 40)
	for name, variant := range variants {
		tree, _ := variant.(resource.Tree)
		if tree["kind"] != "Secret" {
			continue
		}
		secret := resource.New(tree, resource.Origin{})
		masker := mask.New(config.Default().MaskRules)
		masker.Learn(secret)

		assert.NotContains(t, text(masker.View().Hide(secret)), "canary", name)
		assert.NotContains(t, text(masker.Fields(secret).Strip(secret)), "canary", name)
		assert.Equal(t, "got "+mask.Placeholder, masker.Scrub("got canary-value"), name)
	}
}

func TestASecretShowsWhatIsHarmless(t *testing.T) {
	secret := sample.Object(t, wholeSecret)
	masker := mask.New(config.Default().MaskRules)
	masker.Learn(secret)
	want := secret.With(mask.Placeholder, "data", "a").With(mask.Placeholder, "stringData", "c")
	assert.Equal(t, want.Tree(), masker.Fields(secret).Strip(secret).Tree())
	assert.Equal(t, secret.Without("data").Without("stringData").Tree(), masker.View().Hide(secret).Without("data").Without("stringData").Tree())
}

func live(t *testing.T, yaml string) *resource.Object {
	t.Helper()
	return resource.New(sample.Object(t, yaml).With("uid", "metadata", "uid").Tree(), resource.Origin{})
}

func TestOnlyAnnotationsOfAnInputAreShown(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {%s}}}"
	last := sample.Object(t, fmt.Sprintf(secret, "earlier: plain, overwritten: plain"))
	input := sample.Object(t, fmt.Sprintf(secret, "now: plain"))
	stored := live(t, fmt.Sprintf(secret, "now: plain, earlier: plain, overwritten: canary-1, foreign: canary-2, meta.helm.sh/release-name: db")).
		WithAnnotation(resource.AnnotationOriginal, text(last))
	masker := mask.New(config.Default().MaskRules)
	masker.Learn(input, stored)

	shown := masker.View().Hide(stored.WithoutBookkeeping())
	assert.Equal(t, resource.Tree{
		"now": "plain", "earlier": "plain", "foreign": mask.Placeholder + " (#1)", "overwritten": mask.Placeholder + " (#2)",
		"meta.helm.sh/release-name": "db",
	}, shown.Annotations())
}

func TestAMisspeltSecretIsMasked(t *testing.T) {
	for _, header := range []string{"apiVersion: v1, kind: secret", "apiVersion: core/v1, kind: Secret"} {
		hidden := mask.New().View().Hide(sample.Object(t, "{"+header+", stringData: {key: canary}}"))
		assert.NotContains(t, text(hidden), "canary", header)
	}
}

const namedRule = "diffMaskRules: [{path: [data], resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: shop, name: settings}}]}]"

func TestARuleFollowsAResourceIntoItsVersions(t *testing.T) {
	masker := mask.New(sample.Config(t, namedRule).MaskRules)
	for metadata, masked := range map[string]bool{
		"name: settings": true,
		"name: settings-ver-12, annotations: {kapp.k14s.io/versioned: ''}": true,
		"name: other-ver-12, annotations: {kapp.k14s.io/versioned: ''}":    false,
		"name: settings-ver-12": false,
	} {
		obj := sample.Object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, "+metadata+"}}")
		assert.Equal(t, masked, len(masker.Fields(obj)) > 0, metadata)
	}
}

func TestRulesStoredOnAnObjectKeepItMasked(t *testing.T) {
	obj := live(t, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}, data: {key: canary-value}}")
	obj = obj.WithAnnotation(resource.AnnotationMaskRules, mask.New(sample.Config(t, namedRule).MaskRules).RulesFor(obj))
	later := mask.New(config.Default().MaskRules)
	later.Learn(obj)
	assert.Equal(t, mask.Placeholder, later.Scrub("canary-value"))
	assert.Empty(t, later.RulesFor(sample.Object(t, wholeSecret)))
}
