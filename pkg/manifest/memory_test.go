package manifest

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kubectl "sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/resource"
)

// memoryOf returns the bytes that parsing a text allocates, and those that its objects keep.
func memoryOf(t *testing.T, text string) (allocated, kept int) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	in, err := Parse("in.yml", []byte(text))
	require.NoError(t, err)
	runtime.GC()
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(in)
	return int(after.TotalAlloc - before.TotalAlloc), int(after.HeapAlloc) - int(before.HeapAlloc)
}

func TestADenseListTakesNoNodeForEachItem(t *testing.T) {
	const items = 100_000
	list := "[" + strings.Repeat(`0,"a",`, items/2) + "1]"
	for name, text := range map[string]string{
		"YAML": configMap("a") + "values: " + list + "\n",
		"JSON": `{"apiVersion": "v1", "kind": "Dense", "values": ` + list + "}",
	} {
		allocated, _ := memoryOf(t, text)
		assert.Less(t, allocated/items, 120, name)
	}
}

func TestObjectsShareWhatTheyRepeat(t *testing.T) {
	const objects = 2000
	var text strings.Builder
	for i := range objects {
		text.WriteString("---\n" + configMap(fmt.Sprint("app-", i)))
		text.WriteString("  labels: {team: shop}\nspec: {ports: [{port: 80}, {port: 443}], resources: {limits: {cpu: 1}}}\n")
	}
	_, kept := memoryOf(t, text.String())
	assert.Less(t, kept/objects, 1500)
}

func TestLongListsAreReadAsKubectlReadsThem(t *testing.T) {
	items := strings.Repeat(`0, -1.5, 1e3, "no", true, null, {"a": [1]}, [], `, longList/40)
	list := "[" + items + `"end"]`
	lines := strings.ReplaceAll(list, "null,", "null,\n   ")
	for name, field := range map[string]string{
		"value":          "a: " + list + " # comment\nb: " + list,
		"several lines":  "a: " + lines,
		"item":           "a:\n- " + list + "\n- 1",
		"in flow style":  "a: {b: [x, " + list + "]}",
		"anchored":       "a: &a " + list + "\nb: *a",
		"not JSON":       "a: [" + items + "word]",
		"escapes":        "a: [" + items + `"\u00e9\n"]`,
		"block of text":  "a: |\n  " + lines + "\nb: " + list,
		"quoted":         "a: 'x " + list + "'",
		"comment":        "a: 1 # " + list,
		"plain text":     "a: x [" + strings.Repeat("0,", longList) + "0]",
		"the same name":  "a: &" + listAnchor + "0 []\nb: 'x " + list + "'",
		"in a long text": "a: x\n  [" + strings.Repeat("0,\n  ", longList) + "0]",
	} {
		text := configMap("a") + field + "\nlast: 1\n"
		converted, err := kubectl.YAMLToJSON([]byte(text))
		require.NoError(t, err, name)
		want, err := resource.ParseObject(converted)
		require.NoError(t, err, name)
		got := mustParse(t, text).Objects()[0]
		assert.True(t, resource.Equal(want.Tree(), got.Tree()), name)
		assert.Equal(t, strings.Count(text, "\n"), got.Origin().At(resource.NewPath("last")).Line, name)
	}
}

func TestALongListKeepsItsLinesAndErrors(t *testing.T) {
	list := "[\n" + strings.Repeat("  0,\n", longList) + "  0]"
	obj := mustParse(t, configMap("a")+"values: "+list+"\n").Objects()[0]
	assert.Equal(t, 6+1000, obj.Origin().At(resource.NewPath("values").Append(resource.IndexPart(1000))).Line)

	_, err := Parse("in.yml", []byte(configMap("a")+"values: "+list+"\nbroken: \"\n"))
	require.ErrorContains(t, err, fmt.Sprintf("in.yml:%d: invalid YAML", 7+longList))
}

func TestALargeTextIsNotKeptButItsLinesAreFound(t *testing.T) {
	const comments = 400
	document := "---\n" + strings.Repeat("# "+strings.Repeat("x", 98)+"\n", comments) + configMap("a")
	text := strings.Repeat(document, largeText/len(document)+1)
	_, kept := memoryOf(t, text)
	assert.Less(t, kept, largeText/2)

	objects := mustParse(t, text).Objects()
	runtime.GC() // drops the parsed nodes
	assert.Equal(t, strings.Count(text, "\n"), objects[len(objects)-1].Origin().At(resource.NewPath("metadata", "name")).Line)
}
