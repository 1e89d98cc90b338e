package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Sizes are in bytes, which are never fewer than the characters that GitHub counts.
const (
	commentLimit = 65536
	// spare is for the notice of a cut, and for a line or two that a CI job adds.
	spare       = 1024
	longestSpan = 1000
)

// comment is Markdown that keeps within commentLimit.
type comment struct {
	*bytes.Buffer
	// cuts says what had to be left out.
	cuts []string
}

func (c *comment) room() int { return commentLimit - spare - c.Len() }

// markdown writes the consequences first, and gives the diffs what room is left.
func (r *Report) markdown(w io.Writer) error {
	v, err := r.view()
	if err != nil {
		return err
	}
	c := &comment{Buffer: new(bytes.Buffer)}
	fmt.Fprintf(c, "### Plan to %s app %s in namespace %s\n\n", r.purpose(), span(r.plan.App.Name), span(r.plan.App.Namespace))
	fmt.Fprintf(c, "On cluster %s.\n\n", span(r.plan.Cluster().String()))
	if len(v.entries) == 0 {
		c.WriteString("No changes.\n\n")
	}
	n := r.counts()
	c.WriteString("| Create | Update | Delete | Exists | Unready | Unchanged |\n|--:|--:|--:|--:|--:|--:|\n")
	fmt.Fprintf(c, "| %d | %d | %d | %d | %d | %d |\n\n", n.Create, n.Update, n.Delete, n.Exists, n.Unready, n.Unchanged)
	c.writeParts([]part{
		summaryPart(v),
		bulletPart("⚠️ Destructive changes", "destructive change", r.destructiveItems(v)),
		bulletPart("Images", "image", imageItems(v)),
		bulletPart("Notes", "note", noteItems(v.notes)),
		bulletPart("Unchanged, but not ready", "unready resource", noteItems(r.unreadyLines())),
	})
	if err := c.writeDiffs(v.gravestFirst(), r.options.Context); err != nil {
		return err
	}
	if len(c.cuts) > 0 {
		fmt.Fprintf(c, "> **Cut to fit a comment:** %s. `-o html` has the whole plan.\n", strings.Join(c.cuts, ", "))
	}
	_, err = c.WriteTo(w)
	return err
}

// part is a piece of the comment that can be cut after any of its items.
type part struct {
	start, end, noun string
	items            []string
}

func bulletPart(title, noun string, items []string) part {
	p := part{start: "#### " + title + "\n\n", end: "\n", noun: noun}
	for _, item := range items {
		p.items = append(p.items, "- "+item+"\n")
	}
	return p
}

func summaryPart(v view) part {
	if len(v.lines) == 0 {
		return part{}
	}
	headline := v.headline()
	if v.namespace != "" {
		headline += " Names are in namespace " + v.namespace + " unless they say otherwise."
	}
	p := part{noun: "summary line"}
	for _, row := range slices.Concat(paragraph(headline, defaultWidth), []SummaryRow{{}}, fitLines(v.lines, defaultWidth, summaryHeight)) {
		p.items = append(p.items, row.Text+"\n")
	}
	fence := backticks(strings.Join(p.items, ""), 3)
	p.start = fence + "diff\n"
	p.end = fence + "\n\n"
	return p
}

func (r *Report) destructiveItems(v view) []string {
	var items []string
	losses, _ := plan.SplitNotes(r.raw.Notes)
	for _, item := range noteItems(losses) {
		items = append(items, "**data loss** "+item)
	}
	for _, e := range v.entries {
		if e.destructive {
			items = append(items, fmt.Sprintf("**%s** %s", e.effects.Action, span(e.effects.Ref.String())))
		}
	}
	return items
}

// noteItems makes a nested list of the lines that follow a note's first.
func noteItems(notes []string) []string {
	var items []string
	for _, note := range notes {
		first, rest := splitNote(note)
		item := span(first)
		for _, line := range rest {
			item += "\n  - " + span(line)
		}
		items = append(items, item)
	}
	return items
}

// imageItems spells out each image, where the summary has only tags.
func imageItems(v view) []string {
	var items []string
	for _, use := range imageUses(v) {
		text := span(use.from) + " → " + span(use.to)
		if use.from == "" {
			text = "new: " + span(use.to)
		} else if use.to == "" {
			text = "dropped: " + span(use.from)
		}
		items = append(items, text+" in "+span(use.where()))
	}
	return items
}

// fitting returns how many of the items fit into the room, and their size.
func (p part) fitting(room int) (items, size int) {
	for _, item := range p.items {
		if size+len(item) > room {
			break
		}
		size += len(item)
		items++
	}
	return items, size
}

// writeParts cuts only if the parts alone exceed the comment, and then the longest first.
func (c *comment) writeParts(parts []part) {
	const moreLine = 32
	parts = slices.DeleteFunc(parts, func(p part) bool { return len(p.items) == 0 })
	tooLong := func(share int) bool {
		total := 0
		for _, p := range parts {
			_, size := p.fitting(share + 1)
			total += len(p.start) + size + moreLine + len(p.end)
		}
		return total > c.room()
	}
	share := sort.Search(commentLimit, tooLong)
	for _, p := range parts {
		items, _ := p.fitting(share)
		c.WriteString(p.start + strings.Join(p.items[:items], ""))
		if left := len(p.items) - items; left > 0 {
			fmt.Fprintf(c, "- and %d more\n", left)
			c.cuts = append(c.cuts, consequence.Count(left, p.noun)+" not listed")
		}
		c.WriteString(p.end)
	}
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
		least = max(least, len(text)-start-len(rest)+1)
		text = rest
	}
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
