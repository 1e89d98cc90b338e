package revision

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/resource"
)

var record = app.NewRecord("shop", "web", "1", false)

func randomText(random *rand.Rand, length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteRune([]rune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 \"\nüß€")[random.IntN(68)])
	}
	return text.String()
}

func configMap(name, text string) *resource.Object {
	return resource.New(resource.Tree{"apiVersion": "v1", "kind": "ConfigMap", "metadata": resource.Tree{"name": name}, "data": resource.Tree{"text": text}}, resource.Origin{})
}

func randomApp(random *rand.Rand, count, size int) []*resource.Object {
	objects := make([]*resource.Object, count)
	for i := range objects {
		objects[i] = configMap(fmt.Sprint("item-", i), randomText(random, size))
	}
	return objects
}

// edited changes a few characters in the middle of one object.
func edited(random *rand.Rand, objects []*resource.Object) []*resource.Object {
	objects = slices.Clone(objects)
	i := random.IntN(len(objects))
	text := []rune(resource.String(objects[i].Tree(), "data", "text"))
	at := random.IntN(len(text))
	objects[i] = configMap(objects[i].Name(), string(text[:at])+randomText(random, 5)+string(text[at:]))
	return objects
}

// store adds a revision, and returns the archive as the next run reads it, and the bytes that it takes.
func store(t *testing.T, archive Archive, objects []*resource.Object) (Archive, []int) {
	t.Helper()
	stored, err := archive.With(Revision{Result: Succeeded}, Manifests{Objects: objects}, record).Trimmed(MostKept).secretsFor(record)
	require.NoError(t, err)
	var sizes []int
	for _, secret := range stored {
		for _, value := range resource.Map(secret.Tree(), "data") {
			sizes = append(sizes, base64.StdEncoding.DecodedLen(len(value.(string))))
		}
	}
	archive, err = decodeArchive(stored, indexName(record))
	require.NoError(t, err)
	return archive, sizes
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

func TestEveryKeptRevisionOpensAsItWasStored(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		var archive Archive
		var sizes []int
		objects := randomApp(random, 1+random.IntN(60), 1+random.IntN(2000))
		texts := map[int]string{}
		for number := 1; number <= 30; number++ {
			switch random.IntN(6) {
			case 0:
				objects = append(slices.Clone(objects[random.IntN(len(objects)):]), randomApp(random, random.IntN(20), 1000)...)
			default:
				objects = edited(random, objects)
			}
			texts[number] = string(Manifests{Objects: objects}.encode())
			archive, sizes = store(t, archive, objects)
			require.Len(t, archive.entries, min(number, MostKept))
			require.Less(t, len(sizes), 25, "seed %d: the parts do not pile up", seed)
		}
		for _, e := range archive.entries {
			manifests, err := archive.Manifests(e.Revision.Number)
			require.NoError(t, err)
			require.Equal(t, texts[e.Revision.Number], string(manifests.encode()), seed)
		}
	}
}

func TestTwentySmallEditsTakeLessThanTwiceTheRoom(t *testing.T) {
	for _, shape := range []struct{ count, size int }{{300, 100}, {30, 1000}, {1, 100_000}} {
		random := rand.New(rand.NewPCG(1, 2))
		objects := randomApp(random, shape.count, shape.size)
		archive, first := store(t, Archive{}, objects)
		var last []int
		for range 19 {
			objects = edited(random, objects)
			archive, last = store(t, archive, objects)
		}
		assert.Less(t, sum(last), 2*sum(first), shape)
	}
}

func TestALargeRevisionIsCutIntoSecrets(t *testing.T) {
	objects := randomApp(rand.New(rand.NewPCG(1, 2)), 4, 600_000)
	archive, sizes := store(t, Archive{}, objects)
	assert.Greater(t, len(sizes), 3)
	assert.Less(t, slices.Max(sizes), 1<<20)
	manifests, err := archive.Manifests(1)
	require.NoError(t, err)
	assert.True(t, slices.EqualFunc(objects, manifests.Objects, func(a, b *resource.Object) bool { return resource.Equal(a.Tree(), b.Tree()) }))

	archive.parts = archive.parts[1:]
	_, err = archive.Manifests(1)
	assert.EqualError(t, err, "The manifests of revision 1 are not stored")
}

func TestTrimming(t *testing.T) {
	for _, test := range []struct {
		results string
		keep    int
		want    []int
	}{
		{"sss", 10, []int{1, 2, 3}},
		{"ssssssssssss", 200, []int{3, 4, 5, 6, 7, 8, 9, 10, 11, 12}},
		{"ssff", 2, []int{2, 4}},
		{"sffs", 3, []int{1, 3, 4}},
		{"fff", 2, []int{2, 3}},
		{"sf", 1, []int{2}},
		{"ss", 0, nil},
	} {
		var archive Archive
		for _, result := range test.results {
			archive = archive.With(Revision{Result: map[rune]Result{'s': Succeeded, 'f': Failed}[result]}, Manifests{}, record).Trimmed(test.keep)
		}
		var numbers []int
		for _, e := range archive.entries {
			numbers = append(numbers, e.Revision.Number)
		}
		assert.Equal(t, test.want, numbers, test)
	}
}
