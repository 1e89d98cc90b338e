// Package input tests that input which cannot be what was meant stops a deploy before any write, and
// that no part of a Secret leaks.
package input

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func deploy(h *harness.Env, manifest string, flags ...string) *harness.Command {
	return h.Davit(append([]string{"deploy", "-a", "app", "-y", "--wait=false", "-f", manifest}, flags...)...)
}

// refused runs a deploy that must fail without a write, and returns its error.
func refused(t *testing.T, h *harness.Env, manifest string, flags ...string) string {
	t.Helper()
	p := h.Proxy()
	result := deploy(p.Env, manifest, flags...).Exits(1)
	assert.Empty(t, p.Requests(harness.Writes))
	assertNoCanary(t, result.Output(), "the refusal")
	return result.Stderr
}

func configMap(name, fields string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n%s\n", name, fields)
}

func secret(fields string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n" + fields + "\n"
}

// deployment has the further fields of its spec on line 5, and those of its container on line 10.
func deployment(spec, container string) string {
	return `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  ` + spec + `
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "example.invalid/web:1", ` + container + `}]
`
}
