package textdiff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/textdiff"
)

func printed(lines []textdiff.Line, numbers bool) []string {
	var out []string
	for _, line := range lines {
		if line.Gap {
			out = append(out, textdiff.GapMarker)
		}
		out = append(out, line.Format(numbers))
	}
	return out
}

func TestLines(t *testing.T) {
	const letters = "a\nb\nc\nd\ne\nf\n"
	for name, tt := range map[string]struct {
		before, after string
		context       int
		want          []string
	}{
		"equal":       {letters, letters, 2, nil},
		"both absent": {"", "", -1, nil},
		"created":     {"", "a\n", 2, []string{"      0 + a", "      1 + "}},
		"deleted":     {"a\n", "", 2, []string{"  0     - a", "  1     - "}},
		"no context":  {letters, "a\nb\nC\nd\ne\nf\n", 0, []string{"  2     - c", "      2 + C"}},
		"context of one is only after": {letters, "a\nb\nC\nd\ne\nf\n", 1,
			[]string{"  2     - c", "      2 + C", "  ...", "  3,  3   d"}},
		"one line fewer before": {letters, "a\nb\nC\nd\ne\nf\n", 2,
			[]string{"  ...", "  1,  1   b", "  2     - c", "      2 + C", "  3,  3   d", "  4,  4   e"}},
		"no gap before the first line": {letters, "a\nc\nd\ne\nf\n", 2,
			[]string{"  0,  0   a", "  1     - b", "  2,  1   c", "  3,  2   d"}},
		"gap after a changed first line": {"a\nb", "A\nb", 2, []string{"  0     - a", "      0 + A", "  ...", "  1,  1   b"}},
		"everything": {"a\nb\nc\n", "a\nb\nc\nd\n", -1,
			[]string{"  0,  0   a", "  1,  1   b", "  2,  2   c", "      3 + d", "  3,  4   "}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tt.want, printed(textdiff.Lines(tt.before, tt.after, tt.context), true))
		})
	}
}

func TestFormatWithoutNumbers(t *testing.T) {
	assert.Equal(t, []string{"  a", "- b", "+ c"}, printed(textdiff.Lines("a\nb", "a\nc", -1), false))
}

func TestBothTextsCanBeReadFromADiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		alphabet := 1 + random.IntN(400)
		before, after := randomLines(random, 1+random.IntN(500), alphabet), randomLines(random, 1+random.IntN(500), alphabet)
		var gotBefore, gotAfter []string
		for _, line := range textdiff.Lines(strings.Join(before, "\n"), strings.Join(after, "\n"), -1) {
			if line.Old != len(gotBefore) || line.New != len(gotAfter) {
				require.Fail(t, "misnumbered", "%+v", line)
			}
			if line.Op != textdiff.Added {
				gotBefore = append(gotBefore, line.Text)
			}
			if line.Op != textdiff.Removed {
				gotAfter = append(gotAfter, line.Text)
			}
		}
		require.Equal(t, before, gotBefore)
		require.Equal(t, after, gotAfter)
	}
}

func TestManyEditsInALongTextStaySmall(t *testing.T) {
	before, after := scatteredEdits()
	assert.Len(t, textdiff.Lines(before, after, 0), 2*400+300)
}

func randomLines(random *rand.Rand, count, alphabet int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprint("line ", random.IntN(alphabet))
	}
	return lines
}

// scatteredEdits returns 20,000 often repeated lines, and the same with 400 changed and 300 inserted.
func scatteredEdits() (before, after string) {
	lines := randomLines(rand.New(rand.NewPCG(3, 4)), 20_000, 2000)
	before = strings.Join(lines, "\n")
	for i := 0; i < len(lines); i += 50 {
		lines[i] = "changed"
	}
	lines = slices.Insert(lines, 7010, slices.Repeat([]string{"inserted"}, 300)...)
	return before, strings.Join(lines, "\n")
}

func BenchmarkLines(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	text := func(alphabet int) string { return strings.Join(randomLines(random, 20_000, alphabet), "\n") }
	before, after := scatteredEdits()
	for name, texts := range map[string][2]string{
		"both ends": {"a\n" + before + "\na", "b\n" + before + "\nb"},
		"scattered": {before, after},
		"unrelated": {text(20_000), text(20_000)},
		"two lines": {text(2), text(2)},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				textdiff.Lines(texts[0], texts[1], 2)
			}
		})
	}
}
