package report

import (
	"fmt"
	"html"
	"slices"
	"sort"
	"strings"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// shortestDiff is what a diff may be cut to, before whole changes are left out.
const shortestDiff = 400

// writeDiffs shows as many changes as it can, and shares the room out so that a huge one hides no other.
func (c *comment) writeDiffs(entries []entry, context int) error {
	if len(entries) == 0 {
		return nil
	}
	c.WriteString("#### Changes\n\n")
	diffs, err := diffsWithin(c.room(), entries, context)
	tooLong := func(extra int) bool {
		size := 0
		for _, d := range diffs {
			size += len(d.text(shortestDiff + extra + 1))
		}
		return size > c.room()
	}
	if tooLong(commentLimit) {
		// The summary has said all there is to say of these.
		diffs = slices.DeleteFunc(diffs, func(d foldedDiff) bool { return d.onlyLabels })
	}
	limit := shortestDiff + sort.Search(commentLimit, tooLong)
	shortened := 0
	for _, d := range diffs {
		c.WriteString(d.text(limit))
		if d.clipped || d.linesWithin(limit) < len(d.lines) {
			shortened++
		}
	}
	if shortened > 0 {
		c.cuts = append(c.cuts, consequence.Count(shortened, "diff")+" shortened")
	}
	if left := len(entries) - len(diffs); left > 0 {
		c.cuts = append(c.cuts, consequence.Count(left, "change")+" not shown")
	}
	return err
}

// diffsWithin makes only the diffs that have a chance of being shown.
func diffsWithin(room int, entries []entry, context int) ([]foldedDiff, error) {
	const batchSize = 32
	var diffs []foldedDiff
	for batch := range slices.Chunk(entries, batchSize) {
		made, err := parallel.Map(batch, func(e entry) (foldedDiff, error) { return newFoldedDiff(e, context) })
		if err != nil {
			return nil, err
		}
		for _, d := range made {
			room -= len(d.text(shortestDiff))
			if room < 0 {
				return diffs, nil
			}
			diffs = append(diffs, d)
		}
	}
	return diffs, nil
}

// foldedDiff is one change, whose diff opens on a click.
type foldedDiff struct {
	title string
	// lines start with a sign and a space, or are the heading of a hunk.
	lines []string
	// clipped says that a line was too long.
	clipped bool
	// weight multiplies the diff's share of the room.
	weight     int
	onlyLabels bool
}

func newFoldedDiff(e entry, context int) (foldedDiff, error) {
	const longestLine, graveWeight = 4000, 6
	name := html.EscapeString(clip(e.effects.Ref.String(), longestSpan))
	d := foldedDiff{title: fmt.Sprintf("<b>%s</b> <code>%s</code>", e.effects.Action, name), weight: 1, onlyLabels: e.effects.OnlyLabels()}
	if e.effects.Action != consequence.Delete && e.effects.Rank() < consequence.Definition {
		d.weight = graveWeight
	}
	sections, err := e.sections(context)
	for _, section := range sections {
		if !section.IsHunk {
			continue
		}
		if title := section.Title(); title != "" {
			d.lines = append(d.lines, "@@ "+clip(resource.Printable(title, ""), longestSpan)+" @@")
		}
		for _, line := range section.Lines {
			d.clipped = d.clipped || len(line.Text) > longestLine
			d.lines = append(d.lines, signs[line.Op]+resource.Printable(clip(line.Text, longestLine), "\t"))
		}
	}
	return d, err
}

// linesWithin returns how many lines fit into the limit, without ending inside a list item that starts near the end.
func (d foldedDiff) linesWithin(limit int) int {
	const longestItem = 60
	limit *= d.weight
	end := 0
	for end < len(d.lines) && len(d.lines[end]) < limit {
		limit -= len(d.lines[end]) + 1
		end++
	}
	if end == len(d.lines) {
		return end
	}
	depth, _ := indentOf(d.lines[end])
	cut := end
	for at := end - 1; at >= max(0, end-longestItem) && depth > 0; at-- {
		indent, startsItem := indentOf(d.lines[at])
		if startsItem && indent < depth {
			cut = at
		}
		depth = min(depth, indent)
	}
	// A heading and context without their change say nothing.
	for at := cut - 1; at >= 0 && d.lines[at][0] != '+' && d.lines[at][0] != '-'; at-- {
		if d.lines[at][0] == '@' {
			return at
		}
	}
	return cut
}

// indentOf returns 0 for the heading of a hunk.
func indentOf(line string) (indent int, startsItem bool) {
	text := strings.TrimLeft(line[1:], " ")
	return len(line) - 1 - len(text), strings.HasPrefix(text, "- ")
}

// text cuts the diff to the limit, and puts it in a fence that none of its lines can close.
func (d foldedDiff) text(limit int) string {
	if len(d.lines) == 0 {
		return "<p>" + d.title + "</p>\n\n"
	}
	lines := d.lines[:d.linesWithin(limit)]
	if len(lines) < len(d.lines) {
		lines = append(slices.Clip(lines), "@@ cut @@")
	}
	diff := strings.Join(lines, "\n") + "\n"
	fence := backticks(diff, 3)
	return "<details><summary>" + d.title + "</summary>\n\n" + fence + "diff\n" + diff + fence + "\n\n</details>\n\n"
}
