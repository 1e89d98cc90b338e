package textdiff

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	// exactUpTo is the number of changed lines up to which the library finds a shortest diff. Past
	// it, the library stops searching and reports all that it has not looked at as replaced.
	exactUpTo = 100
	// maxDepth limits how often a section is split again, which bounds the time for any input.
	maxDepth = 12
)

// findEdits returns the replacements that turn a into b, in order. No two of them are adjacent.
func findEdits(a, b []string) []lcs.Diff {
	d := differ{a: a, b: b}
	d.compare(lcs.Diff{End: len(a), ReplEnd: len(b)}, maxDepth)
	return d.edits
}

type differ struct {
	a, b  []string
	edits []lcs.Diff
}

// compare adds the edits within one section of both texts. A section with too many changes for the
// library is first split at lines that both texts share, as a patience diff does.
func (d *differ) compare(section lcs.Diff, depth int) {
	section = d.trim(section)
	a := d.a[section.Start:section.End]
	b := d.b[section.ReplStart:section.ReplEnd]
	if len(a) == 0 || len(b) == 0 {
		d.add(section)
		return
	}
	edits := lcs.DiffLines(a, b)
	var cuts []anchor
	if depth > 0 && changedLines(edits) > exactUpTo {
		cuts = anchors(a, b)
	}
	shift := func(part lcs.Diff) lcs.Diff {
		part.Start += section.Start
		part.End += section.Start
		part.ReplStart += section.ReplStart
		part.ReplEnd += section.ReplStart
		return part
	}
	if len(cuts) == 0 {
		for _, edit := range edits {
			d.add(shift(edit))
		}
		return
	}
	from := anchor{-1, -1}
	for _, to := range append(cuts, anchor{len(a), len(b)}) {
		d.compare(shift(lcs.Diff{Start: from.a + 1, End: to.a, ReplStart: from.b + 1, ReplEnd: to.b}), depth-1)
		from = to
	}
}

// trim drops the equal lines at the start and at the end of a section.
func (d *differ) trim(s lcs.Diff) lcs.Diff {
	for s.Start < s.End && s.ReplStart < s.ReplEnd && d.a[s.Start] == d.b[s.ReplStart] {
		s.Start++
		s.ReplStart++
	}
	for s.Start < s.End && s.ReplStart < s.ReplEnd && d.a[s.End-1] == d.b[s.ReplEnd-1] {
		s.End--
		s.ReplEnd--
	}
	return s
}

func (d *differ) add(edit lcs.Diff) {
	if edit.Start < edit.End || edit.ReplStart < edit.ReplEnd {
		d.edits = append(d.edits, edit)
	}
}

func changedLines(edits []lcs.Diff) (count int) {
	for _, edit := range edits {
		count += edit.End - edit.Start + edit.ReplEnd - edit.ReplStart
	}
	return count
}

// anchor is the position of one line in both texts.
type anchor struct{ a, b int }

// anchors pairs the lines that occur equally often in both texts: the first with the first, and so
// on. It returns the longest sequence of pairs that is in the same order in both texts.
func anchors(a, b []string) []anchor {
	type occurrences struct {
		inB     []int
		surplus int // how many more times the line is in b than in a
	}
	byText := make(map[string]occurrences)
	for i, text := range b {
		seen := byText[text]
		byText[text] = occurrences{append(seen.inB, i), seen.surplus + 1}
	}
	for _, text := range a {
		if seen, found := byText[text]; found {
			byText[text] = occurrences{seen.inB, seen.surplus - 1}
		}
	}
	var pairs []anchor
	for i, text := range a {
		if seen, found := byText[text]; found && seen.surplus == 0 {
			pairs = append(pairs, anchor{i, seen.inB[0]})
			byText[text] = occurrences{inB: seen.inB[1:]}
		}
	}
	return longestIncreasing(pairs)
}

// longestIncreasing returns the longest subsequence in which the position in b increases.
func longestIncreasing(pairs []anchor) []anchor {
	// ends[n] is the pair that ends the best run of n pairs so far.
	ends := []int{-1}
	previous := make([]int, len(pairs))
	for i, pair := range pairs {
		length := sort.Search(len(ends)-1, func(n int) bool { return pairs[ends[n+1]].b > pair.b })
		previous[i] = ends[length]
		if length+1 == len(ends) {
			ends = append(ends, i)
		}
		ends[length+1] = i
	}
	var run []anchor
	for i := ends[len(ends)-1]; i >= 0; i = previous[i] {
		run = append(run, pairs[i])
	}
	slices.Reverse(run)
	return run
}
