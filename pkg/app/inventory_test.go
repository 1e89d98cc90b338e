package app

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// configMaps keeps objects by name, so that a test can tear a write apart.
type configMaps struct {
	Cluster
	sync.Map
}

func (c *configMaps) Get(_ context.Context, _ cluster.API, _, name string) (*resource.Object, error) {
	stored, _ := c.Load(name)
	obj, _ := stored.(*resource.Object)
	return obj, nil
}

func (c *configMaps) Create(_ context.Context, _ cluster.API, obj *resource.Object, _ cluster.WriteMode) (*resource.Object, error) {
	c.Store(obj.Name(), obj)
	return obj, nil
}

func (c *configMaps) Update(ctx context.Context, api cluster.API, obj *resource.Object, mode cluster.WriteMode) (*resource.Object, error) {
	return c.Create(ctx, api, obj, mode)
}

func (c *configMaps) Delete(_ context.Context, _ cluster.API, obj *resource.Object, _ cluster.WriteMode) (*resource.Object, error) {
	c.Map.Delete(obj.Name())
	return nil, nil
}

func inventoryOf(count int, name func(i int) string) Inventory {
	random := rand.New(rand.NewPCG(1, 2))
	inventory := Inventory{Fingerprints: map[resource.Key]*drift.Fingerprint{}}
	for i := range count {
		ref := resource.Ref{APIVersion: "v1", Kind: "Service", Namespace: fmt.Sprint("team-", i/1000), Name: name(i)}
		inventory.Resources = append(inventory.Resources, ref)
		inventory.Fingerprints[ref.Key()] = &drift.Fingerprint{Input: random.Uint32(), Marks: []uint32{1234567, 7654321}}
	}
	return inventory
}

func rewrite(t *testing.T, store Records, inventory Inventory) Inventory {
	t.Helper()
	record := storedRecord(t)
	previous, err := store.ReadInventory(t.Context(), record)
	require.NoError(t, err)
	require.NoError(t, store.WriteInventory(t.Context(), record, inventory, previous))
	read, err := store.ReadInventory(t.Context(), record)
	require.NoError(t, err)
	require.True(t, read.Current(record))
	require.True(t, assert.ObjectsAreEqual(inventory.Resources, read.Resources) && assert.ObjectsAreEqual(inventory.Fingerprints, read.Fingerprints))
	return read
}

func TestFiftyThousandResourcesFitOneConfigMap(t *testing.T) {
	read := rewrite(t, Records{&configMaps{}}, inventoryOf(50_000, func(i int) string { return fmt.Sprint("checkout-service-", i) }))
	assert.Len(t, read.parts, 1)
}

func TestAnInventoryInSeveralParts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	randomName := func(int) string {
		return fmt.Sprintf("%x%x%x%x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	}
	stored := &configMaps{}
	store := Records{stored}
	old := rewrite(t, store, inventoryOf(50_000, randomName))
	require.Greater(t, len(old.parts), 1)
	for _, part := range old.parts {
		assert.Less(t, len(resource.String(part.Tree(), "binaryData", inventoryKey))*3/4, 1<<20)
	}

	for _, left := range old.parts {
		rewrite(t, store, inventoryOf(50_000, randomName))
		stored.Store(left.Name(), left)
		torn, err := store.ReadInventory(t.Context(), storedRecord(t))
		require.NoError(t, err)
		assert.False(t, torn.Current(storedRecord(t)))
		assert.Empty(t, torn.Resources)
	}

	rewrite(t, store, inventoryOf(1, randomName))
	_, kept := stored.Load(old.parts[1].Name())
	assert.False(t, kept, "a part that is no longer needed is removed")
}

func TestAnotherChangeOutdatesTheInventory(t *testing.T) {
	inventory := rewrite(t, Records{&configMaps{}}, inventoryOf(1, func(int) string { return "web" }))
	byKapp := storedRecord(t).Opened("update", true).Closed(true, "")
	assert.False(t, inventory.Current(byKapp))
	assert.False(t, inventory.Current(byKapp.Summarized(inventory, Davit)))
}
