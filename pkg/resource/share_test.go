package resource

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSharingChangesNoValue(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var stream []byte
	for range 5000 {
		stream = AppendJSON(stream, Tree{"spec": randomValue(random, 4)})
	}
	plain := NewDecoder(stream)
	sharing := NewDecoder(stream)
	sharing.Subtrees = new(Subtrees)
	var want, got []any
	for range 5000 {
		obj, err := plain.Object("", "")
		require.NoError(t, err)
		want = append(want, obj.Tree())
		obj, err = sharing.Object("", "")
		require.NoError(t, err)
		got = append(got, obj.Tree())
	}
	assert.True(t, Equal(want, got))
}

func TestEqualSubtreesAreShared(t *testing.T) {
	decoder := NewDecoder([]byte(`{"a": {"ports": [{"port": 80}], "x": 1}, "b": {"x": 1, "ports": [{"port": 80}]}, "c": {"x": "1", "ports": [{"port": 80}]}}`))
	decoder.Subtrees = new(Subtrees)
	obj, err := decoder.Object("", "")
	require.NoError(t, err)
	tree := obj.Tree()
	assert.True(t, identical(tree["a"], tree["b"]))
	assert.False(t, identical(tree["a"], tree["c"]))
	assert.True(t, identical(List(tree, "a", "ports"), List(tree, "c", "ports")))
}

func TestEditsCopyOnlyWhatTheyChange(t *testing.T) {
	tree := Tree{"kept": Tree{"list": []any{"a"}}, "edited": []any{"a", "b"}}
	edited, _ := MapLeaves(tree, func(leaf any) any {
		if leaf == "b" {
			return "c"
		}
		return leaf
	}).(Tree)
	assert.Equal(t, []any{"a", "c"}, edited["edited"])
	assert.Equal(t, []any{"a", "b"}, tree["edited"])
	assert.True(t, identical(tree["kept"], edited["kept"]))

	obj := New(tree, Origin{})
	assert.Same(t, obj, obj.WithTree(tree))
	assert.False(t, identical(tree["kept"], obj.Unstructured().Object["kept"]), "a caller may change this copy")
}
