package render

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cppforlife/go-cli-ui/ui/table"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func randomTable(seed uint64, rows int) table.Table {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	bracket := func(format string, values ...any) string { return "<" + fmt.Sprintf(format, values...) + ">" }
	t := table.Table{
		Title: pick("", "Title"), Content: pick("", "things"), Notes: strings.Fields(pick("", "one two")), BorderStr: pick("", "\t"),
		Header:   columns("Namespace", pick("Name", "[Name]"), "Op", pick("Age", "[Age]")),
		DataOnly: random.IntN(2) == 0, FillFirstColumn: random.IntN(2) == 0,
	}
	if random.IntN(2) == 0 {
		t.HeaderFormatFunc = bracket
	}
	for range rows {
		var row []table.Value
		for range t.Header {
			var cell table.Value = table.NewValueString(pick("", "a", "a", "100%", "é", "two\nlines", "\n", "a\r\n\nlong last line"))
			if random.IntN(4) == 0 {
				cell = table.ValueFmt{V: cell, Func: bracket}
			}
			row = append(row, cell)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func TestTablesAreThoseOfTheLibrary(t *testing.T) {
	for seed := range 500 {
		var want, got strings.Builder
		require.NoError(t, randomTable(uint64(seed), seed%20).Print(&want))
		out := bufio.NewWriter(&got)
		writeTable(out, randomTable(uint64(seed), seed%20))
		require.NoError(t, out.Flush())
		require.Equal(t, want.String(), got.String(), "seed %d", seed)
	}
}

func TestATableAllocatesNothingForEachRow(t *testing.T) {
	large := table.Table{Header: columns("Namespace", "Name")}
	for i := range 1000 {
		large.Rows = append(large.Rows, []table.Value{table.NewValueString("shop"), table.NewValueString(fmt.Sprint("web-", i))})
	}
	out := bufio.NewWriter(io.Discard)
	assert.Less(t, testing.AllocsPerRun(1, func() { writeTable(out, large) }), 50.0)
}
