package input

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestAPlanThatWillBeRejectedIsNotStarted(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ before, after, want string }{
		"immutable field": {
			configMap("frozen", "immutable: true\ndata: {key: one}"), configMap("frozen", "immutable: true\ndata: {key: two}"),
			"must be replaced.*fallback-on-replace",
		},
		"text for a number": {deployment("replicas: 0", ""), deployment("replicas: '0'", ""), `:5: spec.replicas of .* must be a number, but is a string`},
		"number for text":   {configMap("modes", ""), configMap("modes", "data: {mode: 0644}"), `:4: data.mode of .* must be a string.*put it in quotes`},
		"invalid key":       {configMap("keys", ""), configMap("keys", "data: {a b: c}"), `Invalid key: .*:4: data.*a b.* may have only`},
		"no base64":         {secret(""), secret("data: {key: canary-plain}"), `:4: data.key of .* must be base64`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, h.Manifest(test.before, configMap("other", "data: {release: one}"))).OK()
			next := h.Manifest(test.after, configMap("other", "data: {release: two}"))

			assert.Regexp(t, test.want, deploy(h, next, "--diff-run").OK().Stdout)
			assert.Regexp(t, test.want, refused(t, h, next))
			deploy(h, next, "--exit-early-on-apply-error=false").Exits(1)
			assert.Equal(t, "two", h.Get("configmap/other").String("data", "release"))
		})
	}
}

func TestAMisreadSecretIsNotDeployed(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	assert.Regexp(t, `:5:\s+YAML reads`, refused(t, h, h.Manifest(secret("stringData:\n  key: &canary"))))
	assert.Contains(t, refused(t, h, h.Manifest(secret("sops: {mac: abc}"))), "encrypted with sops")
}

func TestAPieceOfAPasswordIsNotShownAsAKey(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	assert.Regexp(t, `:6:\s+a key of this Secret is not valid`, refused(t, h, h.Manifest(secret("stringData:\n  conf: |\n  pass=canary: x"))))
	assert.Regexp(t, `:4:\s+a key of this Secret has no value`, refused(t, h, h.Manifest(secret("stringData: {p: abc,canary}"))))
	asJSON := h.File("secret.json", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"pass=canary": "x"}}`)
	assert.Regexp(t, `secret.json:1:.* a key of this Secret is not valid`, refused(t, h, asJSON, "--diff-run", "-c"))
}

func TestKeepMarksThatKeepNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	marked := func(mark string) string { return h.Manifest(configMap("kept, annotations: {"+mark+"}", "")) }
	for range 2 {
		said := deploy(h, marked("kapp.k14s.io/delete-stategy: orphan")).OK().Output()
		assert.Regexp(t, `:3: the annotation "kapp.k14s.io/delete-stategy" .* did you mean "kapp.k14s.io/delete-strategy"`, said)
	}
	wrong := marked("kapp.k14s.io/delete-strategy: Orphan")
	assert.Regexp(t, `:3: .* is "Orphan"; did you mean "orphan"`, refused(t, h, wrong))
	assert.Contains(t, refused(t, h, marked("helm.sh/resource-policy: kep")), `did you mean "keep"`)

	h.Kubectl("delete", "configmap/kept").OK()
	h.Kubectl("apply", "-f", wrong).OK()
	assert.Contains(t, deploy(h, wrong).OK().Output(), "Not kept: ")
}
