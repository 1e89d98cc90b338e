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
