package report

import (
	"slices"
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

// fitLines names as many fields as the height allows, and gives the room to the gravest changes first.
func fitLines(lines []consequence.Line, width, height int) []SummaryRow {
	const mostExtraRows = 3
	layout := newLineLayout(lines, width)
	rows := make([][]SummaryRow, len(lines))
	for i, line := range lines {
		rows[i] = layout.rows(line, 0)
		height -= len(rows[i])
	}
	grow := func(extra int, wanted func(consequence.Line) bool) {
		for i, line := range lines {
			if height <= 0 || !wanted(line) {
				continue
			}
			if fuller := layout.rows(line, extra); len(fuller)-len(rows[i]) <= height {
				height -= len(fuller) - len(rows[i])
				rows[i] = fuller
			}
		}
	}
	// The fields that a CRD gains can break nothing, so they come last.
	for _, isCRD := range []bool{false, true} {
		for extra := 1; extra <= mostExtraRows; extra++ {
			grow(extra, func(line consequence.Line) bool { return isCRD == (line.Rank == consequence.Definition) })
		}
	}
	return slices.Concat(rows...)
}

// lineLayout starts each change's text in a column beside its subject.
type lineLayout struct{ width, subjectWidth int }

const (
	columnGap     = "   "
	hangingIndent = 6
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

// rows gives details the room that the facts leave, and that many rows more.
func (l lineLayout) rows(line consequence.Line, extra int) []SummaryRow {
	height := func(details []string) int { return len(l.fill(line, details).rows) }
	major := slices.IndexFunc(line.Details, func(detail consequence.Detail) bool { return detail.Minor })
	if major < 0 || major+len(line.Facts) == 0 {
		major = len(line.Details)
	}
	room := height(nil) + extra
	shown := l.withDetails(nil, line.Details[:major], func(details []string) bool { return height(details) <= room })
	if len(shown) == major {
		room = height(shown)
		all := l.withDetails(shown, line.Details[major:], func(details []string) bool { return height(details) <= room })
		if len(all) == len(line.Details) {
			shown = all
		}
	}
	f := l.fill(line, shown)
	for i, name := range namesOf(line, l.width-f.used+extra*(l.width-hangingIndent)) {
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

// withDetails adds each detail with its values, or else without, until one does not fit. It passes over those that no row can hold.
func (l lineLayout) withDetails(shown []string, details []consequence.Detail, fits func([]string) bool) []string {
	for _, detail := range details {
		if len(detail.Brief) >= l.width-hangingIndent {
			continue
		}
		longer := append(slices.Clip(shown), detail.Full)
		if !fits(longer) {
			longer[len(shown)] = detail.Brief
		}
		if !fits(longer) {
			break
		}
		shown = longer
	}
	return shown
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
