package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	defaultWidth = 120
	// summaryHeight is what a summary tries to keep within, by naming fewer fields. It drops no consequence for that.
	summaryHeight = 60
	// mostRowsOfDetails is what one change may take if there is room.
	mostRowsOfDetails = 4
)

// SummaryRow is one row of the summary, within the width and free of control characters.
type SummaryRow struct {
	Text string
	// Sign is that of the change which the row starts, or "".
	Sign string
	// Grave marks what tells of destruction or downtime.
	Grave bool
}

// Summary returns the consequences of the plan, as the summary format has them.
func (r *Report) Summary() ([]SummaryRow, error) {
	v, err := r.view()
	if err != nil {
		return nil, err
	}
	width := cmp.Or(r.options.Width, defaultWidth)
	head := r.summaryHead(v, width)
	foot := r.summaryFoot(v, width)
	body := fitLines(v.lines, width, summaryHeight-len(head)-len(foot)-1)
	if len(body) > 0 {
		head = append(head, SummaryRow{})
	}
	return slices.Concat(head, body, foot), nil
}

func (r *Report) summaryText(out *bytes.Buffer) error {
	rows, err := r.Summary()
	for _, row := range rows {
		out.WriteString(row.Text + "\n")
	}
	return err
}

func (r *Report) summaryHead(v view, width int) []SummaryRow {
	app := r.plan.App
	rows := paragraph(fmt.Sprintf("Plan to %s app '%s' (namespace: %s) on cluster %s", r.command(), app.Name, app.Namespace, r.plan.Cluster()), width)
	if len(v.lines) == 0 {
		return append(rows, SummaryRow{Text: "No changes"})
	}
	counts := r.counts().String()
	if v.namespace != "" && v.namespace != app.Namespace {
		counts += ". Names are in namespace " + v.namespace + " unless they say otherwise"
	}
	rows = append(rows, paragraph(counts+".", width)...)
	headline := paragraph(v.headline(), width)
	if v.lines[0].Rank <= consequence.Downtime {
		markGrave(headline)
	}
	rows = append(rows, headline...)
	losses, _ := plan.SplitNotes(r.raw.Notes)
	for _, loss := range losses {
		rows = append(rows, markGrave(paragraph(loss, width))...)
	}
	return rows
}

func (r *Report) summaryFoot(v view, width int) []SummaryRow {
	var rows []SummaryRow
	for _, note := range v.notes {
		rows = append(rows, paragraph(note, width)...)
	}
	for _, text := range r.unreadyLines() {
		rows = append(rows, paragraph("Unchanged, but not ready: "+text, width)...)
	}
	if len(rows) == 0 {
		return nil
	}
	return slices.Insert(rows, 0, SummaryRow{})
}

func markGrave(rows []SummaryRow) []SummaryRow {
	for i := range rows {
		rows[i].Grave = true
	}
	return rows
}

// paragraph keeps the line breaks of a note, which has its own lists.
func paragraph(text string, width int) []SummaryRow {
	var rows []SummaryRow
	for line := range strings.SplitSeq(text, "\n") {
		for _, wrapped := range wrap(line, 2, width) {
			rows = append(rows, SummaryRow{Text: wrapped})
		}
	}
	return rows
}

// wrap breaks text at spaces, and within a word only if that is wider than a row. It indents all rows but the first.
func wrap(text string, indent, width int) []string {
	text = resource.Printable(text, "")
	indent = min(indent, width/2)
	var rows []string
	row := ""
	used := 0
	for i, word := range strings.Split(text, " ") {
		size := ansi.StringWidth(word)
		switch {
		case i > 0 && used+1+size <= width:
			row += " "
			used++
		case word == "":
			continue
		case i > 0:
			rows = append(rows, strings.TrimRight(row, " "))
			row = strings.Repeat(" ", indent)
			used = indent
		}
		if used+size > width {
			parts := strings.Split(ansi.Hardwrap(word, width-used, true), "\n")
			for _, part := range parts[:len(parts)-1] {
				rows = append(rows, row+part)
				row = strings.Repeat(" ", indent)
			}
			word = parts[len(parts)-1]
			used = len(row)
			size = ansi.StringWidth(word)
		}
		row += word
		used += size
	}
	return append(rows, strings.TrimRight(row, " "))
}

// fitLines names as many fields as the height allows, and gives the room to the gravest changes first.
func fitLines(lines []consequence.Line, width, height int) []SummaryRow {
	layout := newLineLayout(lines, width)
	rows := make([][]SummaryRow, len(lines))
	for i, line := range lines {
		rows[i] = layout.rows(line, 1)
		height -= len(rows[i])
	}
	for budget := 2; budget <= mostRowsOfDetails && height > 0; budget++ {
		for i, line := range lines {
			fuller := layout.rows(line, budget)
			if extra := len(fuller) - len(rows[i]); extra <= height {
				rows[i] = fuller
				height -= extra
			}
		}
	}
	return slices.Concat(rows...)
}

// lineLayout sets each change's text in a column beside its subject.
type lineLayout struct{ width, subjectWidth int }

const columnGap = "   "

func newLineLayout(lines []consequence.Line, width int) lineLayout {
	layout := lineLayout{width: width}
	for _, line := range lines {
		if size := ansi.StringWidth(line.Subject); size <= width/4 {
			layout.subjectWidth = max(layout.subjectWidth, size)
		}
	}
	return layout
}

// rows gives details what the facts leave of that many rows.
func (l lineLayout) rows(line consequence.Line, budget int) []SummaryRow {
	padding := strings.Repeat(" ", max(0, l.subjectWidth-ansi.StringWidth(line.Subject)))
	start := line.Sign + " " + line.Subject + padding + columnGap
	indent := len("~ "+columnGap) + l.subjectWidth
	if l.width < 80 {
		indent = 4
	}
	lay := func(text string) []string { return wrap(start+text, indent, l.width) }
	budget = max(budget, len(lay(line.Text(nil))))
	var shown []string
	for _, detail := range line.Details {
		fits := func(text string) bool { return len(lay(line.Text(append(slices.Clip(shown), text)))) <= budget }
		at := slices.IndexFunc([]string{detail.Full, detail.Brief}, fits)
		if at < 0 {
			break
		}
		shown = append(shown, []string{detail.Full, detail.Brief}[at])
	}
	text := line.Text(shown)
	texts := lay(text)
	if names := namesOf(line, (l.width-indent)*budget); names != "" {
		texts = lay(strings.TrimPrefix(text+columnGap+names, columnGap))
	}
	rows := make([]SummaryRow, len(texts))
	for i, text := range texts {
		rows[i] = SummaryRow{Text: text, Grave: line.Rank <= consequence.Downtime}
	}
	rows[0].Sign = line.Sign
	return rows
}

// namesOf names all that is destroyed. Of other resources, it names as many as fit into the room.
func namesOf(line consequence.Line, room int) string {
	const fewEnoughToName = 3
	if len(line.Names) == 0 || line.Rank == consequence.MetadataOnly && len(line.Names) > fewEnoughToName {
		return ""
	}
	named := 0
	for _, name := range line.Names {
		room -= len(name) + len(", ")
		if room < len("(and 100 more)") && named >= fewEnoughToName && line.Rank != consequence.Destructive {
			break
		}
		named++
	}
	return "(" + strings.Join(resource.Abridge(line.Names, named), ", ") + ")"
}
