package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/consequence"
	"github.com/davit-deploy/davit/pkg/plan"
)

const (
	defaultWidth = 120
	// summaryHeight is what a summary tries to keep within, by naming fewer fields. It drops no consequence for that.
	summaryHeight = 60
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

func (r *Report) summaryText(w io.Writer) error {
	rows, err := r.Summary()
	if err != nil {
		return err
	}
	var text bytes.Buffer
	for _, row := range rows {
		text.WriteString(row.Text + "\n")
	}
	_, err = text.WriteTo(w)
	return err
}

func (r *Report) summaryHead(v view, width int) []SummaryRow {
	app := r.plan.App
	rows := paragraph(fmt.Sprintf("Plan to %s app '%s' (namespace: %s) on cluster %s", r.purpose(), app.Name, app.Namespace, r.plan.Cluster()), width)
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
		f := flow{width: width, indent: 2}
		f.add("", line)
		for _, wrapped := range f.rows {
			rows = append(rows, SummaryRow{Text: wrapped})
		}
	}
	return rows
}
