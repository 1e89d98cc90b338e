// Package textdiff compares two texts line by line, in memory proportional to their size.
package textdiff

import (
	"strconv"
	"strings"
)

// Op says which of the two texts holds a line.
type Op uint8

// The kinds of line.
const (
	Same Op = iota
	Removed
	Added
)

// GapMarker is the line to print before a Line that has Gap set.
const GapMarker = "  ..."

// Line is one line of a diff.
type Line struct {
	Op Op
	// Old and New count from 0. On the side that lacks the line, it is the number of the next line.
	Old, New int
	Text     string
	// Gap says that GapMarker goes before the line.
	Gap bool
}

// Lines returns the changed lines, each with context unchanged lines after it and one fewer before
// it, as kapp shows them. A negative context keeps all lines. An empty text is an absent side; in
// any other, a final newline counts as one more, empty line.
func Lines(before, after string, context int) []Line {
	a := split(before)
	b := split(after)
	lines := make([]Line, 0, max(len(a)-len(b), len(b)-len(a)))
	var oldAt, newAt int
	// As in kapp, an unchanged line follows a gap marker unless the previous unchanged line was shown.
	previousShown := false
	unchanged := func(oldEnd int, afterChange, beforeChange bool) {
		start := oldAt
		for oldAt < oldEnd {
			shown := context < 0 || afterChange && oldAt-start < context || beforeChange && oldEnd-oldAt < context
			if shown {
				gap := !previousShown && oldAt+newAt > 0
				lines = append(lines, Line{Op: Same, Old: oldAt, New: newAt, Text: a[oldAt], Gap: gap})
			}
			previousShown = shown
			oldAt++
			newAt++
		}
	}
	edits := findEdits(a, b)
	for i, edit := range edits {
		unchanged(edit.Start, i > 0, true)
		for ; oldAt < edit.End; oldAt++ {
			lines = append(lines, Line{Op: Removed, Old: oldAt, New: newAt, Text: a[oldAt]})
		}
		for ; newAt < edit.ReplEnd; newAt++ {
			lines = append(lines, Line{Op: Added, Old: oldAt, New: newAt, Text: b[newAt]})
		}
	}
	unchanged(len(a), len(edits) > 0, false)
	return lines
}

func split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// Format returns the line as it is printed, without colour, newline or gap marker.
func (l Line) Format(numbers bool) string {
	prefix := make([]byte, 0, 32)
	switch {
	case !numbers:
	case l.Op == Removed:
		prefix = append(appendNumber(prefix, l.Old), "     "...)
	case l.Op == Added:
		prefix = append(appendNumber(append(prefix, "    "...), l.New), ' ')
	default:
		prefix = append(appendNumber(prefix, l.Old), ',')
		prefix = append(appendNumber(prefix, l.New), ' ')
	}
	return string(prefix) + [...]string{Same: "  ", Removed: "- ", Added: "+ "}[l.Op] + l.Text
}

// appendNumber is the verb %3d at a fraction of its cost.
func appendNumber(out []byte, number int) []byte {
	if number < 100 {
		out = append(out, ' ')
	}
	if number < 10 {
		out = append(out, ' ')
	}
	return strconv.AppendInt(out, int64(number), 10)
}
