package consequence

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// Detail is a changed field, with its values and without.
type Detail struct {
	Full, Brief string
	interest    interest
}

// countText counts labels and annotations apart, so that they do not pass for fields that matter more.
func countText(details []Detail, fieldNoun string) string {
	var counts [label + 1]int
	for _, detail := range details {
		counts[detail.interest]++
	}
	var parts []string
	for _, part := range []struct {
		n    int
		noun string
	}{{len(details) - counts[annotation] - counts[label], fieldNoun}, {counts[annotation], "annotation"}, {counts[label], "label"}} {
		if part.n > 0 {
			parts = append(parts, Count(part.n, part.noun))
		}
	}
	return list(parts)
}

// interest orders fields: what goes is likelier to break something than what comes.
type interest int

const (
	removal interest = iota
	edit
	addition
	inCRDVersion
	annotation
	label
)

func interestOf(field treediff.Field) interest {
	switch {
	case field.Path.FromEnd(1) == "labels":
		return label
	case field.Path.FromEnd(1) == "annotations":
		return annotation
	case field.Path.HasPrefix("spec", "versions"):
		return inCRDVersion
	case field.Removed:
		return removal
	case field.Added:
		return addition
	}
	return edit
}

func isLabelOrAnnotation(field treediff.Field) bool { return interestOf(field) >= annotation }

// detailsOf words fields in the order of their interest, with the fields that a CRD gains among them.
func detailsOf(fields []treediff.Field, schemaFields []Detail) []Detail {
	const longContainerPath = 24
	var first, last []Detail
	previous := ""
	for _, field := range slices.SortedStableFunc(slices.Values(fields), func(a, b treediff.Field) int { return int(interestOf(a) - interestOf(b)) }) {
		detail := detailOf(field)
		// A long container name would fill the line if each field repeated it.
		container, _, _ := strings.Cut(shortPath(field.Path), "].")
		if container == previous && len(container) > longContainerPath && strings.Contains(strings.ToLower(container), "containers[") {
			detail.Full = strings.Replace(detail.Full, container+"].", "", 1)
			detail.Brief = strings.Replace(detail.Brief, container+"].", "", 1)
		}
		previous = container
		detail.interest = interestOf(field)
		if interestOf(field) < inCRDVersion {
			first = append(first, detail)
		} else {
			last = append(last, detail)
		}
	}
	return slices.Concat(first, schemaFields, last)
}

func detailOf(field treediff.Field) Detail {
	name := shortPath(field.Path)
	before := valueText(field.Path, field.Before)
	after := valueText(field.Path, field.After)
	switch {
	case field.Reordered:
		return Detail{Full: name + " reordered", Brief: name + " reordered"}
	case field.Added:
		return presence("+"+name, " %s", after)
	case field.Removed && isPosition(field.Path):
		return presence("-"+name, " %s", before)
	case field.Removed && (before == "false" || isArgument(field)):
		return presence("-"+name, " (was %s)", before)
	case field.Removed:
		return Detail{Full: "-" + name, Brief: "-" + name}
	case onlyWhiteSpace(field):
		return Detail{Full: name + whiteSpaceEdit(field), Brief: name}
	case before != "" && before == after: // a text becomes a number, say
		return Detail{Full: fmt.Sprintf("%s %s -> %s", name, resource.JSON(field.Before), resource.JSON(field.After)), Brief: name}
	case before != "" && after != "":
		return Detail{Full: name + " " + before + " -> " + after, Brief: name}
	case isMultiline(field):
		return Detail{Full: name + changedLines(field), Brief: name}
	}
	return Detail{Full: name, Brief: name}
}

// presence words a field that comes or goes. It never drops a "false", without which the name says the opposite.
func presence(name, format, value string) Detail {
	detail := Detail{Full: name, Brief: name}
	if value != "" {
		detail.Full += fmt.Sprintf(format, value)
	}
	if value == "false" {
		detail.Brief = detail.Full
	}
	return detail
}

// isArgument reports whether a field was an item like --level=2, whose name is only a part of it.
func isArgument(field treediff.Field) bool {
	_, wasText := field.Before.(string)
	return wasText && field.Path[len(field.Path)-1].IsItem
}

func onlyWhiteSpace(field treediff.Field) bool {
	before, wasText := field.Before.(string)
	after, isText := field.After.(string)
	return wasText && isText && slices.Equal(strings.Fields(before), strings.Fields(after))
}

func whiteSpaceEdit(field treediff.Field) string {
	text := fmt.Sprintf(" %q -> %q", field.Before, field.After)
	if len(text) > 2*longestValue {
		return " (only white space)"
	}
	return text
}

// isPosition reports whether a path ends in an item without a name.
func isPosition(path treediff.Path) bool {
	return path[len(path)-1].IsItem && strings.Trim(path.FromEnd(0), "0123456789") == ""
}

var usualPrefixes = [][]string{{"spec", "jobTemplate", "spec", "template", "spec"}, {"spec", "template", "spec"}, {"spec"}, {"metadata"}}

// shortPath leaves out the steps that every workload has.
func shortPath(path treediff.Path) string {
	if path.FromEnd(0) == "value" && path.FromEnd(2) == "env" {
		path = path[:len(path)-1]
	}
	for _, prefix := range usualPrefixes {
		if len(path) > len(prefix) && path.HasPrefix(prefix...) {
			return path[len(prefix):].String()
		}
	}
	return path.String()
}

// longestValue is the size of the largest value that a line shows.
const longestValue = 48

// valueText returns "" for a value that is masked, or too large for a line. It quotes a text whose ends would not show.
func valueText(path treediff.Path, value any) string {
	if variable, _ := value.(resource.Tree); path.FromEnd(1) == "env" && variable["value"] != nil {
		value = variable["value"]
	}
	text, isText := value.(string)
	switch {
	case !isText:
		text = string(resource.JSON(value))
	case path[len(path)-1].IsItem && text == path.FromEnd(0):
		return ""
	case path[len(path)-1].IsItem:
		text = strings.TrimPrefix(text, path.FromEnd(0)+"=")
	}
	switch {
	case len(text) > longestValue || strings.Contains(text, "\n") || strings.Contains(text, mask.Placeholder):
		return ""
	case text == "" || text != strings.TrimSpace(text):
		return strconv.Quote(text)
	}
	return text
}

// isMultiline reports whether a field is a text before and after, and has several lines.
func isMultiline(field treediff.Field) bool {
	before, wasText := field.Before.(string)
	after, isText := field.After.(string)
	return wasText && isText && (strings.Contains(before, "\n") || strings.Contains(after, "\n"))
}

// changedLines returns " (+3 -1 lines)".
func changedLines(texts ...treediff.Field) string {
	tally := map[textdiff.Op]int{}
	for _, field := range texts {
		before, _ := field.Before.(string)
		after, _ := field.After.(string)
		for _, line := range textdiff.Lines(before, after, 0) {
			tally[line.Op]++
		}
	}
	return fmt.Sprintf(" (+%d -%d lines)", tally[textdiff.Added], tally[textdiff.Removed])
}
