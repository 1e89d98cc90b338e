package resource

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v2"
)

var (
	ordinaryPieces = []string{"a", "b", "Z", "name", "app.kubernetes.io/", "-", ".", "_", " ", "word word word word word word "}
	awkwardPieces  = []string{
		"0", "1", "10", "007", "1e3", "0x1F", "1:30", "2001-01-01", "y", "No", "null", "true", "FALSE", "off", "~", "<<", "=", "---", "...",
		"\n", "\n", "\n", "\t", "\r", "\x00", "\x7f", "é", "\u2028", "\xff", ":", "#", "'", `"`, `\`, "*", "&", "!", "|", ">", "%", "@", "?", ",",
		"[", "]", "{", "}", "/", strings.Repeat("k", 63),
	}
)

func randomText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(5) {
		pieces := ordinaryPieces
		if random.IntN(4) == 0 {
			pieces = awkwardPieces
		}
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomValue(random *rand.Rand, depth int) any {
	switch choice := random.IntN(10); {
	case depth > 0 && choice < 4:
		tree := Tree{}
		for range random.IntN(4) {
			tree[randomText(random)] = randomValue(random, depth-1)
		}
		return tree
	case depth > 0 && choice < 6:
		list := []any{}
		for range random.IntN(3) {
			list = append(list, randomValue(random, depth-1))
		}
		return list
	case choice == 9:
		return []any{nil, true, false, int64(-7), 0.5, Tree(nil), []any(nil)}[random.IntN(7)]
	}
	return randomText(random)
}

func TestYAMLIsThatOfTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		value := Tree{"key": randomValue(random, 4)}
		want, err := yaml.Marshal(value)
		require.NoError(t, err)
		got, err := YAML(value)
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), "%#v", value)
	}
}

func TestYAMLLeavesTheUnusualToTheLibrary(t *testing.T) {
	text, err := YAML(Tree{"a10": 0.5, "a9": "é", "b": strings.Repeat("word ", 18) + "end"})
	require.NoError(t, err)
	assert.Equal(t, "a9: é\na10: 0.5\nb: "+strings.Repeat("word ", 15)+"word\n  word word end\n", string(text))
}

func TestYAMLAllocatesNothingForEachValue(t *testing.T) {
	values := slices.Repeat([]any{int64(0), Tree{"name": "web", "cpu": "100m"}}, 5000)
	value := Tree{"spec": Tree{"values": values, "unusual": "é"}}
	allocations := testing.AllocsPerRun(1, func() { _, _ = YAML(value) })
	assert.Less(t, allocations, 200.0)
}

func TestYAMLDoesNotRebuildDeepNestingForEachUnusualValue(t *testing.T) {
	value := Tree{"list": slices.Repeat([]any{Tree{"text": "é"}}, 200)}
	for range 90 {
		value = Tree{"a": value}
	}
	var got, want []byte
	allocations := testing.AllocsPerRun(1, func() { got, _ = YAML(value) })
	byLibrary := testing.AllocsPerRun(1, func() { want, _ = yaml.Marshal(value) })
	assert.Equal(t, string(want), string(got))
	assert.Less(t, allocations, 2*byLibrary)
}
