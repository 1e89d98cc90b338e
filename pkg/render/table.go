package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/readiness"
)

func columns(titles ...string) []table.Header {
	headers := make([]table.Header, len(titles))
	for i, title := range titles {
		// "[Title]" is hidden, and "Title=key" has a key of its own.
		hidden := strings.HasPrefix(title, "[")
		title, key, keyed := strings.Cut(strings.Trim(title, "[]"), "=")
		headers[i] = table.NewHeader(title)
		if keyed {
			headers[i].Key = key
		}
		headers[i].Hidden = hidden
	}
	return headers
}

func hiddenUnless(shown bool, title string) string {
	if shown {
		return title
	}
	return "[" + title + "]"
}

func (c *Console) cells(texts ...string) []table.Value {
	values := make([]table.Value, len(texts))
	for i, text := range texts {
		values[i] = table.NewValueString(c.safe(text))
	}
	return values
}

// judged colours a cell green or red.
func (c *Console) judged(value table.Value, good bool) table.Value {
	if !c.color || value.String() == "" {
		return value
	}
	color := ansi.Red
	if good {
		color = ansi.Green
	}
	return table.ValueFmt{V: value, Func: func(format string, values ...any) string { return c.paint(color, fmt.Sprintf(format, values...)) }}
}

// stateCells returns the Rs and Ri columns.
func (c *Console) stateCells(state readiness.State) []table.Value {
	const infoWidth = 35
	cells := c.cells(state.Status.String(), wrap(state.Message, infoWidth))
	cells[0] = c.judged(cells[0], state.Status == readiness.OK)
	return cells
}

// table prints rows that are already sorted.
func (c *Console) table(t table.Table) error {
	if len(c.options.Columns) > 0 {
		wanted := make([]table.Header, len(c.options.Columns))
		for i, column := range c.options.Columns {
			wanted[i] = table.Header{Key: table.KeyifyHeader(column)}
		}
		if err := t.SetColumnVisibility(wanted); err != nil {
			keys := make([]string, len(t.Header))
			for i, header := range t.Header {
				keys[i] = header.Key
			}
			return fmt.Errorf("%w (the columns are %s)", err, strings.Join(keys, ", "))
		}
	}
	t.Title = c.safe(t.Title)
	if c.color {
		t.HeaderFormatFunc = func(format string, values ...any) string {
			return styled(ansi.Style{}.Bold(), fmt.Sprintf(format, values...))
		}
	}
	for i, note := range t.Notes {
		t.Notes[i] = c.safe(note)
	}
	c.print(func() { c.ui.PrintTable(t) })
	return nil
}

func scope(namespace string) string {
	if namespace == "" {
		return app.ClusterScope
	}
	return namespace
}

func age(since time.Time) string {
	const day, year = 24 * time.Hour, 365 * 24 * time.Hour
	if since.IsZero() {
		return ""
	}
	elapsed := max(0, time.Since(since))
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{year, "y"}, {day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if elapsed >= unit.length {
			return strconv.Itoa(int(elapsed/unit.length)) + unit.name
		}
	}
	return strconv.Itoa(int(elapsed/time.Second)) + "s"
}

// wrap breaks at spaces only, so that names stay whole.
func wrap(text string, width int) string {
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			if line != "" && len(line)+1+len(word) > width {
				lines = append(lines, line)
				line = ""
			}
			line = strings.TrimPrefix(line+" "+word, " ")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
