package render

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"github.com/cppforlife/go-cli-ui/ui/table"
)

// writeTable prints a table of sorted rows as the library does. The library first copies every cell several times,
// which for a large app takes more memory than its plan.
func writeTable(out *bufio.Writer, t table.Table) {
	w := tableWriter{out: out, border: cmp.Or(t.BorderStr, "  "), widths: make([]int, len(t.Header))}
	titles := make([]table.Value, len(t.Header))
	for i, header := range t.Header {
		titles[i] = table.ValueFmt{V: table.NewValueString(header.Title), Func: t.HeaderFormatFunc}
		if !header.Hidden {
			w.shown = append(w.shown, i)
		}
	}
	if !t.FillFirstColumn {
		markRepeats(t.Rows)
	}
	rows := t.Rows
	if !t.DataOnly {
		rows = append([][]table.Value{titles}, rows...)
	}
	for _, row := range rows {
		for _, i := range w.shown {
			w.widths[i] = max(w.widths[i], widest(cellText(row[i])))
		}
	}
	if !t.DataOnly && t.Title != "" {
		w.write(t.Title + "\n\n")
	}
	for _, row := range rows {
		w.row(row)
	}
	if !t.DataOnly && len(t.Notes) > 0 {
		w.write("\n" + strings.Join(t.Notes, "\n") + "\n")
	}
	if !t.DataOnly && t.Content != "" {
		w.write(fmt.Sprintf("\n%d %s\n", len(t.Rows), t.Content))
	}
}

// markRepeats puts "^" for a first cell that is the same as the one above.
func markRepeats(rows [][]table.Value) {
	var repeat table.Value = table.NewValueString("^")
	for i := len(rows) - 1; i > 0; i-- {
		if rows[i][0].String() == rows[i-1][0].String() {
			rows[i][0] = repeat
		}
	}
}

type tableWriter struct {
	out    *bufio.Writer
	border string
	// shown has the positions of the columns that are not hidden.
	shown  []int
	widths []int
}

func cellText(value table.Value) string {
	return cmp.Or(strings.ReplaceAll(value.String(), "\r", ""), "-")
}

func (w tableWriter) write(text string) { _, _ = w.out.WriteString(text) } // Console.Err reports it

// row takes as many lines as its tallest cell.
func (w tableWriter) row(row []table.Value) {
	type cell struct {
		rest string
		more bool
	}
	cells := make([]cell, 0, 16)
	for _, i := range w.shown {
		cells = append(cells, cell{rest: cellText(row[i]), more: true})
	}
	for more := true; more; {
		more = false
		for at, i := range w.shown {
			line, rest, found := strings.Cut(cells[at].rest, "\n")
			if formatted, ok := row[i].(table.ValueFmt); ok && formatted.Func != nil && cells[at].more {
				w.write(formatted.Func("%s", line))
			} else {
				w.write(line)
			}
			if at < len(w.shown)-1 {
				w.write(strings.Repeat(" ", w.widths[i]-len(line)))
			}
			w.write(w.border)
			cells[at] = cell{rest: rest, more: found}
			more = more || found
		}
		w.write("\n")
	}
}
