package input

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestAYAMLPlanKeepsTheBlankLinesThatEndAValue(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := h.Manifest(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "${NS}"}, provisioner: "text\n\n"}`)
	stream := h.Davit("deploy", "-a", "app", "-f", manifest, "--diff-run", "-o", "yaml").OK().Stdout
	read := h.Kubectl("create", "--dry-run=client", "-o", "jsonpath={.provisioner}", "-f", "-").Stdin(stream).OK().Stdout
	assert.Equal(t, "text\n\n", read)
}
