package revision

import (
	"bytes"
	"compress/gzip"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Clusters hold what the file in testdata holds. A new format gets a new file, and this one stays as it is.

func openIndex(t *testing.T, text []byte) (Archive, error) {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return decodeArchive([]*resource.Object{newSecret(record, "davit-revisions-1234", "index.json.gz", packed.Bytes())}, "davit-revisions-1234")
}

func TestRevisionsKeepTheirFormat(t *testing.T) {
	text, err := os.ReadFile("testdata/index-format-1.json")
	require.NoError(t, err)
	archive, err := openIndex(t, text)
	require.NoError(t, err)

	manifests, err := archive.Manifests(4)
	require.NoError(t, err)
	page := resource.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "page"}
	assert.Equal(t, Settings{Versions: []plan.Version{{Ref: page, Number: 2}}, SkipDefaultScoping: true}, manifests.Settings)
	assert.Equal(t, "ü", resource.String(manifests.Objects[0].Tree(), "data", "text"))

	packed, err := archive.packIndex()
	require.NoError(t, err)
	written, err := gunzip(packed)
	require.NoError(t, err)
	assert.JSONEq(t, string(text), string(written))

	_, err = openIndex(t, bytes.Replace(text, []byte(`"format": 1`), []byte(`"format": 2`), 1))
	require.ErrorContains(t, err, "have format 2", "a later format is not overwritten")
	archive, err = openIndex(t, text[:100])
	require.NoError(t, err)
	assert.Empty(t, archive.entries, "a damaged index is")
}
