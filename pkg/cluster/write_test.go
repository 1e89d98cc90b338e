package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/resource"
)

// The server reads an apply with this YAML library.
func TestEveryCharacterSurvivesBeingReadAsYAML(t *testing.T) {
	var text strings.Builder
	for r := range rune(0x10100) {
		text.WriteString(" " + string(r) + " ")
	}
	tree := resource.Tree{"text": text.String() + "\U0010FFFF", "a\u0085key": "null", "<<": resource.Tree{"yes": "~"}}
	var read resource.Tree
	require.NoError(t, yaml.Unmarshal(yamlSafeJSON(tree), &read))
	assert.True(t, resource.Equal(tree, read))
}
