// Package e2e tests the built binary against a real API server.
package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestSmoke(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := h.Manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {text: hello}}`)

	deploy := h.Davit("deploy", "-a", "smoke", "-f", manifest, "--tty").Start()
	deploy.WaitFor("Continue?")
	deploy.Type("y\n")
	assert.Zero(t, deploy.Wait().Code)
	assert.Equal(t, "hello", h.Get("configmap/greeting").String("data", "text"))
	assert.Contains(t, h.DavitAsKapp("ls").OK().Stdout, "smoke")

	h.Davit("delete", "-a", "smoke", "-y").OK()
	assert.False(t, h.Exists("configmap/greeting"))
}
