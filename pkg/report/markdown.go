package report

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"sort"
	"strings"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
)

// Sizes are in bytes, which are never fewer than the characters that GitHub counts.
const (
	commentLimit = 65536
	// spare is for the notice of a cut, and for a line or two that a CI job adds.
	spare = 1024
	// shortestDiff is what a diff may be cut to, before whole changes are left out.
	shortestDiff = 400
	longestSpan  = 1000
)

// comment is Markdown that keeps within commentLimit.
type comment struct {
	*bytes.Buffer
	// cuts says what had to be left out.
	cuts []string
}

func (c *comment) room() int { return commentLimit - spare - c.Len() }

func (r *Report) markdown(out *bytes.Buffer) error {
	c, s, entries := &comment{Buffer: out}, r.summary(), r.entries()
	fmt.Fprintf(c, "### Plan to %s app %s in namespace %s\n\n", r.command(), span(r.plan.App.Name), span(r.plan.App.Namespace))
	if len(entries) == 0 {
		c.WriteString("No changes.\n\n")
	}
	fmt.Fprintf(c, "| Create | Update | Delete | Exists | Unready | Unchanged |\n|--:|--:|--:|--:|--:|--:|\n| %d | %d | %d | %d | %d | %d |\n\n",
		s.Create, s.Update, s.Delete, s.Exists, s.Unready, s.Unchanged)

	var destructive, remarks, waiting []string
	losses, others := plan.SplitNotes(r.raw.Notes)
	for _, text := range losses {
		destructive = append(destructive, "**data loss** "+span(text))
	}
	for _, e := range entries {
		if e.destructive {
			destructive = append(destructive, "**"+e.verb+"** "+span(e.Change.Object().String()))
		}
	}
	for _, text := range others {
		remarks = append(remarks, span(text))
	}
	for _, text := range r.unreadyLines() {
		waiting = append(waiting, span(text))
	}
	c.list("⚠️ Destructive changes", "destructive change", destructive, c.room()*3/4)
	c.list("Notes", "note", remarks, c.room()/4)
	c.list("Unchanged, but not ready", "unready resource", waiting, c.room()/8)
	err := c.diffs(entries, r.options.Context)
	if len(c.cuts) > 0 {
		fmt.Fprintf(c, "> **Cut to fit a comment:** %s. `-o html` has the whole plan.\n", strings.Join(c.cuts, ", "))
	}
	return err
}

func (c *comment) list(title, noun string, items []string, room int) {
	if len(items) == 0 {
		return
	}
	c.WriteString("#### " + title + "\n\n")
	for i, item := range items {
		line := "- " + item + "\n"
		if room -= len(line); room < 0 {
			fmt.Fprintf(c, "- and %d more\n", len(items)-i)
			c.cuts = append(c.cuts, count(len(items)-i, noun)+" not listed")
			break
		}
		c.WriteString(line)
	}
	c.WriteString("\n")
}

// diffs shows as many changes as it can, and shares the room out so that a huge one hides no other.
func (c *comment) diffs(entries []entry, context int) error {
	if len(entries) == 0 {
		return nil
	}
	c.WriteString("#### Changes\n\n")
	folds, err := foldsWithin(c.room(), entries, context)
	tooLong := func(extra int) bool {
		size := 0
		for _, f := range folds {
			size += f.size(shortestDiff + extra + 1)
		}
		return size > c.room()
	}
	limit, shortened := shortestDiff+sort.Search(commentLimit, tooLong), 0
	for _, f := range folds {
		if c.WriteString(f.text(limit)); len(f.diff) > limit {
			shortened++
		}
	}
	if shortened > 0 {
		c.cuts = append(c.cuts, count(shortened, "diff")+" shortened")
	}
	if left := len(entries) - len(folds); left > 0 {
		c.cuts = append(c.cuts, count(left, "change")+" not shown")
	}
	return err
}

// foldsWithin makes only the diffs that have a chance of being shown.
func foldsWithin(room int, entries []entry, context int) ([]fold, error) {
	const batchSize = 32
	var folds []fold
	for batch := range slices.Chunk(entries, batchSize) {
		made, err := parallel.Map(batch, func(e entry) (fold, error) { return newFold(e, context) })
		if err != nil {
			return nil, err
		}
		for _, f := range made {
			if room -= f.size(shortestDiff); room < 0 {
				return folds, nil
			}
			folds = append(folds, f)
		}
	}
	return folds, nil
}

// fold is one change, whose diff opens on a click.
type fold struct{ title, diff string }

func newFold(e entry, context int) (fold, error) {
	lines, err := e.lines(context)
	var diff strings.Builder
	for i, line := range lines {
		if diff.Len() > 2*commentLimit {
			break
		}
		if line.Gap && i > 0 {
			diff.WriteString(textdiff.GapMarker + "\n")
		}
		diff.WriteString(signs[line.Op] + resource.Printable(line.Text, "\t") + "\n")
	}
	name := html.EscapeString(clip(resource.Printable(e.Change.Object().String(), ""), longestSpan))
	return fold{fmt.Sprintf("<b>%s</b> <code>%s</code>", e.verb, name), diff.String()}, err
}

func (f fold) size(limit int) int { return len(f.text(limit)) }

// text cuts the diff to the limit, and puts it in a fence that none of its lines can close.
func (f fold) text(limit int) string {
	if f.diff == "" {
		return "<p>" + f.title + "</p>\n\n"
	}
	diff := f.diff
	if len(diff) > limit {
		diff = clip(diff, limit) + "\n@@ cut @@\n"
	}
	fence := backticks(diff, 3)
	return "<details><summary>" + f.title + "</summary>\n\n" + fence + "diff\n" + diff + fence + "\n\n</details>\n\n"
}

// span shows text as code, where neither markup nor mentions nor links take effect.
func span(text string) string {
	text = clip(resource.Printable(text, ""), longestSpan)
	fence := backticks(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// backticks returns a run of them that is longer than any in the text.
func backticks(text string, least int) string {
	for {
		start := strings.IndexByte(text, '`')
		if start < 0 {
			return strings.Repeat("`", least)
		}
		rest := strings.TrimLeft(text[start:], "`")
		least, text = max(least, len(text)-start-len(rest)+1), rest
	}
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
