package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	serveAsStopwatch()
	m.Run()
}

func TestCountsRequestsThroughTheRelay(t *testing.T) {
	var out, progress strings.Builder
	args := strings.Fields("-tools kubectl -apps 10 -steps noop -rtt 2ms -runs 1")
	require.NoError(t, run(t.Context(), args, &out, &progress))
	// A server-side apply of ten resources is ten writes, and the untimed first apply is not among them.
	assert.Regexp(t, `\| noop \| kubectl \| [\d.]+ \| [\d.]+ \| [1-9]\d* \| \d+ \| 10 \|`, out.String(), &progress)
	assert.NotContains(t, out.String(), "first")
}

func TestTwoPercentOfTheWorkloadChanges(t *testing.T) {
	app := twoRevisions(1000)
	first, second := strings.Split(app[before+"/app.yaml"], "---\n")[1:], strings.Split(app[after+"/app.yaml"], "---\n")[1:]
	require.Len(t, first, 1000)
	require.Len(t, second, 1000)
	changed := 0
	for i := range first {
		if first[i] != second[i] {
			changed++
		}
	}
	assert.Equal(t, 20, changed)
}

func TestTableShowsMediansAndFailures(t *testing.T) {
	var all results
	for _, wall := range []float64{9, 1, 2} {
		all.add("noop", davit, sample{Wall: wall, CPU: 0.5, PeakMB: 20, Requests: 7})
		all.add("noop", kapp, sample{Wall: 3 * wall, CPU: 1, PeakMB: 90, Requests: 18, Writes: 1})
		all.add("noop", helm, sample{Wall: wall, Failed: wall == 1})
	}
	var out strings.Builder
	all.write(&out, scenario{}, 0)
	assert.Contains(t, out.String(), `
| noop | davit | 2.000 | 0.50 | 20 | 7 | 0 |  |
| noop | kapp | 6.000 | 1.00 | 90 | 18 | 1 | 3.0x |
| noop | helm | failed | | | | | |
`)
}

func TestOthersEditEveryObjectOfTheWorkload(t *testing.T) {
	edited := map[string]bool{}
	for _, e := range additions(3) {
		assert.True(t, json.Valid([]byte(e.patch)), e.patch)
		edited[e.path] = true
	}
	assert.Len(t, edited, strings.Count(twoRevisions(30)[before+"/app.yaml"], "---\n"))
}
