package report_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pieces is a writer that measures what it is given, and fails once it has had enough.
type pieces struct{ total, largest, failAfter int }

var errFull = errors.New("full")

func (p *pieces) Write(data []byte) (int, error) {
	if p.failAfter > 0 && p.total >= p.failAfter {
		return 0, errFull
	}
	p.total += len(data)
	p.largest = max(p.largest, len(data))
	return len(data), nil
}

func TestALargeDocumentIsWrittenInPieces(t *testing.T) {
	r := reportOf(t, smallUpdates(3000))
	for _, format := range []string{"yaml", "json", "html"} {
		var out pieces
		require.NoError(t, r.Write(&out, format))
		assert.Less(t, out.largest, out.total/3, format)
		assert.ErrorIs(t, r.Write(&pieces{failAfter: out.total / 2}, format), errFull, format)
	}
}
