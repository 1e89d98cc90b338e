package render

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/report"
)

// ForPerson reports whether the output goes to a terminal as text.
func (c *Console) ForPerson() bool { return c.terminal >= 0 && !c.options.JSON }

// WidthOf returns the number of columns of a stream, or 0 if it is no terminal.
func WidthOf(stream any) int { return (&Console{terminal: terminalOf(stream)}).Width() }

// Summary prints the consequences of a plan.
func (c *Console) Summary(rows []report.SummaryRow) {
	lines := make([]string, len(rows))
	for i, row := range rows {
		switch {
		case row.Grave:
			lines[i] = c.paint(ansi.Red, row.Text)
		case row.Sign == "+":
			lines[i] = c.paint(ansi.Green, row.Sign) + row.Text[1:]
		case row.Sign != "":
			lines[i] = c.paint(ansi.Yellow, row.Sign) + row.Text[1:]
		default:
			lines[i] = row.Text
		}
	}
	c.print(func() { c.ui.PrintLinef("%s", strings.Join(lines, "\n")) })
}

// ChangesAsYAML prints the documents of report.Source.YAML, under kapp's red and green comments.
func (c *Console) ChangesAsYAML(documents []string) {
	c.print(func() {
		for _, document := range documents {
			if c.terminal >= 0 {
				document = c.safe(document)
			}
			header, body, _ := strings.Cut(strings.TrimPrefix(document, "---\n"), "\n")
			color := ansi.Green
			if strings.HasPrefix(header, "# "+string(plan.Delete)) {
				color = ansi.Red
			}
			c.ui.PrintBlock([]byte("---\n" + c.paint(color, header) + "\n" + body))
		}
	})
}

// FittedChanges prints the change table within the terminal's width, unless the user chose its columns.
func (c *Console) FittedChanges(changes []*plan.RawChange, masker *mask.Masker) error {
	t := c.changeTable(changes, masker, strategyText)
	if len(c.options.Columns) == 0 {
		fitTable(&t, c.Width())
	}
	return c.table(t)
}

// fitTable hides the columns that say least, and then folds the widest.
func fitTable(t *table.Table, width int) {
	const gap, narrowest = 2, 4
	widths := columnWidths(t)
	excess := func() int {
		total := 0
		for i, header := range t.Header {
			if !header.Hidden {
				total += widths[i] + gap
			}
		}
		return total - width
	}
	for _, key := range []string{"age", "wait_to", "reconcile_info", "reconcile_state", "op_strategy"} {
		at := slices.IndexFunc(t.Header, func(header table.Header) bool { return header.Key == key })
		if excess() > 0 {
			t.Header[at].Hidden = true
			widths[at] = 0
		}
	}
	for excess() > 0 && slices.Max(widths) > narrowest {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for i, header := range t.Header {
		if header.Hidden {
			continue
		}
		t.Header[i].Title = ansi.Truncate(header.Title, widths[i], "")
		for _, row := range t.Rows {
			if text := row[i].String(); widest(text) > widths[i] {
				row[i] = table.NewValueString(ansi.Hardwrap(text, widths[i], true))
			}
		}
	}
	for i, note := range t.Notes {
		if len(note) > width {
			t.Notes[i] = wrap(note, width)
		}
	}
}

// columnWidths has 0 for a hidden column.
func columnWidths(t *table.Table) []int {
	widths := make([]int, len(t.Header))
	for i, header := range t.Header {
		if header.Hidden {
			continue
		}
		widths[i] = len(header.Title)
		for _, row := range t.Rows {
			widths[i] = max(widths[i], widest(row[i].String()))
		}
	}
	return widths
}

// widest counts bytes, as the library does when it pads.
func widest(text string) int {
	width := 0
	for line := range strings.SplitSeq(text, "\n") {
		width = max(width, len(line))
	}
	return width
}

func strategyText(change *plan.RawChange) string {
	return strings.ReplaceAll(string(change.Strategy), "-", " ")
}
