package mask

import (
	"cmp"
	"encoding/base64"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func TestPatternsAreHiddenAsAReplacerHidesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "ab"[random.IntN(2)]
		}
		return string(letters)
	}
	for range 200 {
		secrets := map[string]bool{}
		for range 40 {
			secrets[word(distinctiveLength+random.IntN(4))] = true
		}
		var pairs []string
		for _, secret := range slices.SortedFunc(maps.Keys(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
			pairs = append(pairs, secret, Placeholder)
		}
		text := word(random.IntN(200))
		require.Equal(t, strings.NewReplacer(pairs...).Replace(text), newScrubber(secrets, len(text)).scrub(text))
	}
}

func TestALargeValueIsSpelledOutOnlyForATextThatCanHoldIt(t *testing.T) {
	value := make([]byte, 500_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value)
	encoded := base64.StdEncoding.EncodeToString(value)
	masker := New()
	masker.Learn(resource.New(resource.Tree{"apiVersion": "v1", "kind": "Secret", "data": resource.Tree{"blob": encoded}}, resource.Origin{}))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	assert.Equal(t, "a short message", masker.Scrub("a short message"))
	runtime.ReadMemStats(&after)
	assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), 6*len(value))

	assert.Equal(t, "got "+Placeholder, masker.Scrub("got "+encoded))
	assert.Equal(t, `got "`+Placeholder+`"`, masker.Scrub("got "+strconv.Quote(string(value))))
}
