package report

import (
	"slices"
	"sort"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/resource"
)

// flow fills rows of one width, and indents all but the first.
type flow struct {
	width, indent int
	rows          []string
	// used is the width of the last row.
	used int
}

func (f *flow) margin() int { return min(f.indent, f.width/2) }

// add keeps a phrase on one row if any can hold it. It breaks a longer one at spaces, and a longer word anywhere.
func (f *flow) add(gap, phrase string) {
	phrase = resource.Printable(phrase, "")
	size := ansi.StringWidth(phrase)
	if len(f.rows) == 0 {
		f.rows = []string{""}
	}
	switch {
	case f.used+len(gap)+size <= f.width:
		f.rows[len(f.rows)-1] += gap + phrase
		f.used += len(gap) + size
	case f.used > 0 && f.margin()+size <= f.width:
		f.startRow(phrase)
	case strings.Contains(phrase, " "):
		for word := range strings.FieldsSeq(phrase) {
			f.add(gap, word)
			gap = " "
		}
	default:
		for part := range strings.SplitSeq(ansi.Hardwrap(phrase, f.width-f.margin(), true), "\n") {
			f.startRow(part)
		}
	}
}

func (f *flow) startRow(text string) {
	last := len(f.rows) - 1
	if f.used == 0 {
		f.rows[last] = text
		f.used = ansi.StringWidth(text)
		return
	}
	f.rows = append(f.rows, strings.Repeat(" ", f.margin())+text)
	f.used = f.margin() + ansi.StringWidth(text)
}

// lineLayout starts each change's text in a column beside its subject.
type lineLayout struct{ width, subjectWidth int }

const (
	columnGap     = "   "
	hangingIndent = 6
	// mostNameRows is the most that a line takes of the spare rows, to name more of its resources.
	mostNameRows = 3
)

func newLineLayout(lines []consequence.Line, width int) lineLayout {
	layout := lineLayout{width: width}
	for _, line := range lines {
		if size := ansi.StringWidth(line.Subject); size <= width/4 {
			layout.subjectWidth = max(layout.subjectWidth, size)
		}
	}
	return layout
}

// fitting chooses the details for the room that the facts leave, and that many rows more: the first
// with their values, and then without. It reports whether all main details have their values.
func (l lineLayout) fitting(line consequence.Line, extra int) (shown []string, whole bool) {
	main := line.MainDetails()
	if len(main) == 0 {
		return nil, true
	}
	room := len(l.fill(line, nil).rows) + extra
	fits := func(details []string) bool { return len(l.fill(line, details).rows) <= room }
	// A detail takes at least three columns, so no more of them need be tried.
	texts := consequence.FullTexts(main[:min(len(main), room*l.width/3)])
	n := sort.Search(len(texts), func(i int) bool { return !fits(texts[:i+1]) })
	whole = n == len(main)
	for ; n < len(texts); n++ {
		texts[n] = main[n].Brief
		if !fits(texts[:n+1]) {
			break
		}
	}
	return texts[:n], whole
}

// lineRows lays a line out with these details, and gives the names of its resources that many rows more.
func (l lineLayout) lineRows(line consequence.Line, details []string, extra int) []SummaryRow {
	f := l.fill(line, details)
	for i, name := range namesOf(line, l.width-f.used+min(extra, mostNameRows)*(l.width-hangingIndent)) {
		if i == 0 {
			f.add(l.gapAfter(line, f), name)
		} else {
			f.add(" ", name)
		}
	}
	rows := make([]SummaryRow, len(f.rows))
	for i, text := range f.rows {
		rows[i] = SummaryRow{Text: text, Grave: line.Rank <= consequence.Downtime}
	}
	rows[0].Sign = line.Sign
	return rows
}

func (l lineLayout) fill(line consequence.Line, details []string) *flow {
	f := &flow{width: l.width, indent: hangingIndent}
	f.add("", line.Sign+" "+line.Subject)
	gap := l.gapAfter(line, f)
	for _, phrase := range line.Phrases(details) {
		f.add(gap, phrase)
		gap = " "
	}
	if line.Outcome != "" {
		f.add(l.gapAfter(line, f), line.Outcome)
	}
	return f
}

// gapAfter returns the gap to the next column.
func (l lineLayout) gapAfter(line consequence.Line, f *flow) string {
	if len(f.rows) > 1 {
		return columnGap
	}
	return columnGap + strings.Repeat(" ", max(0, len(line.Sign)+1+l.subjectWidth-f.used))
}

// namesOf names all that is destroyed. Of other resources, it names a few, and more if there is room.
func namesOf(line consequence.Line, room int) []string {
	few := 3
	if line.Rank <= consequence.Access {
		few = 20
	}
	if len(line.Names) == 0 || line.Rank == consequence.MetadataOnly && len(line.Names) > few {
		return nil
	}
	named := 0
	for _, name := range line.Names {
		room -= len(name) + len(", ")
		if room < len("(and 100 more)") && named >= few && line.Rank > consequence.Destructive {
			break
		}
		named++
	}
	names := slices.Clone(resource.Abridge(line.Names, named))
	last := len(names) - 1
	for i := range last {
		names[i] += ","
	}
	names[0] = "(" + names[0]
	names[last] += ")"
	return names
}
