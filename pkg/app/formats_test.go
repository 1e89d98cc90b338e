package app

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Clusters hold what the files in testdata hold. A new format gets a new file, and these stay as they are.

func fixture(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return content
}

func parsed(t *testing.T, text string) *resource.Object {
	t.Helper()
	obj, err := resource.ParseObject([]byte(text))
	require.NoError(t, err)
	return obj
}

func storedRecord(t *testing.T) Record {
	t.Helper()
	record, err := parseRecord(parsed(t, string(fixture(t, "record.json"))))
	require.NoError(t, err)
	return record
}

func compressed(t *testing.T, text []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.Bytes()
}

func TestTheRecordKeepsItsFormat(t *testing.T) {
	record := storedRecord(t)
	assert.Equal(t, "shop", record.Name)
	assert.Equal(t, "kapp.k14s.io/app=1772359200000000000", record.Label().String())
	assert.Equal(t, []string{"", "shop"}, record.Usage().Namespaces)
	summary, current := record.Summary()
	assert.True(t, current)
	assert.Equal(t, Summary{AsOf: record.Spec.LastChange.StartedAt, Resources: 3, Outputs: []string{"port"}}, summary)
	assert.True(t, record.Locked(summary.AsOf))
	assert.False(t, record.Locked(summary.AsOf.Add(20*time.Second)))
	masks, err := config.ParseMasks(record.Masks())
	require.NoError(t, err)
	assert.Len(t, masks, 1)

	assert.Equal(t, resource.String(record.object.Tree(), "data", "spec"), string(record.WithUsage(record.Usage().Join(live.Usage{})).SpecJSON()))
}

func TestTheInventoryKeepsItsFormat(t *testing.T) {
	record, text := storedRecord(t), fixture(t, "inventory-format-1.json")
	stored := &configMaps{}
	stored.Store("davit-inventory-1234-0", resource.New(resource.Tree{
		"data":       resource.Tree{"parts": "1"},
		"binaryData": resource.Tree{"inventory.json.gz": base64.StdEncoding.EncodeToString(compressed(t, text))},
	}, resource.Origin{}))
	inventory, err := Records{stored}.ReadInventory(t.Context(), record)
	require.NoError(t, err)

	web := resource.Ref{APIVersion: "v1", Kind: "Service", Namespace: "shop", Name: "web"}
	assert.True(t, inventory.Current(record))
	require.Len(t, inventory.Resources, 3)
	assert.Equal(t, web, inventory.Resources[2])
	assert.Equal(t, &drift.Fingerprint{Input: 4000000000, Marks: []uint32{11, 12}}, inventory.Fingerprints[web.Key()])
	assert.Equal(t, []Output{{Name: "port", Type: "number", Value: "80", Resource: web, Path: "{.spec.ports[0].port}"}}, inventory.Outputs)

	packed, err := inventory.encode()
	require.NoError(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	written, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.JSONEq(t, string(text), string(written))

	_, opened := decodeInventory(compressed(t, bytes.Replace(text, []byte(`"format": 1`), []byte(`"format": 2`), 1)))
	assert.False(t, opened, "a later format is passed over")
}
