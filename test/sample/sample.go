// Package sample makes objects, rules and random trees for the tests of pure packages.
package sample

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Object parses one YAML map, which need not be a whole resource.
func Object(t testing.TB, text string) *resource.Object {
	t.Helper()
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	obj, err := resource.ParseObject(asJSON)
	require.NoError(t, err, text)
	return obj
}

// Config returns the default rules followed by the given sections of a Config document.
func Config(t testing.TB, sections string) *config.Config {
	t.Helper()
	_, rules, err := config.Extract([]*resource.Object{Object(t, "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"+sections)})
	require.NoError(t, err, sections)
	return rules
}

// Tree returns a random tree. It has few different keys and values, so that two trees have much in common.
func Tree(random *rand.Rand, depth int) resource.Tree {
	tree := resource.Tree{}
	for _, key := range []string{"a", "b", "c", "name"} {
		if random.IntN(3) > 0 {
			tree[key] = value(random, depth-1)
		}
	}
	return tree
}

func value(random *rand.Rand, depth int) any {
	switch shape := random.IntN(4); {
	case depth > 0 && shape < 2:
		return Tree(random, depth)
	case depth > 0 && shape == 2:
		items := make([]any, random.IntN(3))
		for i := range items {
			items[i] = value(random, depth-1)
		}
		return items
	}
	leaves := []any{nil, "", "x", "y", false, true, int64(0), int64(1), 0.5}
	return leaves[random.IntN(len(leaves))]
}
