package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// Revisions prints an app's revisions, oldest first.
func (c *Console) Revisions(app string, revisions []deploy.Revision) error {
	t := table.Table{Title: fmt.Sprintf("Revisions of app '%s'", app), Content: "revisions", FillFirstColumn: true}
	// A pipe gets one line for each revision. A terminal has no room for that, and stacks the cells.
	t.Header = columns("Revision", "Time", "User", "Source", "Message", "Result", "Changes")
	if c.ShowsLines() {
		t.Header = columns("Revision", "Deployed", "Result", "Changes")
	}
	for _, r := range revisions {
		t.Rows = append(t.Rows, c.revisionRow(r))
	}
	return c.table(t)
}

func (c *Console) revisionRow(r deploy.Revision) []table.Value {
	const mostChanges, longestCause, width = 4, 160, 27
	result := []string{string(r.Result)}
	if r.Cause != "" {
		result = append(result, shorten(r.Headline(), longestCause))
	}
	number := strconv.Itoa(r.Number)
	changes := changeLines(r, mostChanges)
	join := func(lines []string) string { return strings.Join(lines, "; ") }
	row := c.cells(number, timestamp(r.Time), r.User, join(sourceLines(r)), oneLine(r.Message), join(result), join(changes))
	if c.ShowsLines() {
		deployed := slices.Concat([]string{timestamp(r.Time), r.User}, sourceLines(r), []string{oneLine(r.Message)})
		row = c.cells(number, stacked(deployed, width), stacked(result, width), strings.Join(changes, "\n"))
	}
	resultColumn := len(row) - 2
	row[resultColumn] = c.judged(row[resultColumn], r.Result == revision.Succeeded)
	return row
}

// stacked returns a cell of this width with each text on lines of its own. It breaks a longer word.
func stacked(texts []string, width int) string {
	var lines []string
	for _, text := range texts {
		for line := range strings.SplitSeq(wrap(text, width), "\n") {
			for piece := range slices.Chunk([]rune(line), width) {
				lines = append(lines, string(piece))
			}
		}
	}
	return strings.Join(lines, "\n")
}

func timestamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func shorten(text string, longest int) string {
	if characters := []rune(text); len(characters) > longest {
		return string(characters[:longest]) + "..."
	}
	return text
}

func sourceLines(r deploy.Revision) []string {
	const shortCommit = 12
	var lines []string
	if commit := r.Source.Commit; commit != "" {
		lines = append(lines, commit[:min(len(commit), shortCommit)])
		if r.Source.Dirty {
			lines[0] += "-dirty"
		}
	}
	if r.Source.Pipeline != "" {
		lines = append(lines, r.Source.Pipeline)
	}
	return lines
}

// changeLines begins with what sort of run it was, unless it was a plain deploy.
func changeLines(r deploy.Revision, most int) []string {
	lines := r.Marks()
	for _, change := range r.Changes[:min(len(r.Changes), most)] {
		lines = append(lines, fmt.Sprintf("%s %s/%s", change.Op, strings.ToLower(change.Kind), change.Name))
	}
	if more := max(0, len(r.Changes)-most) + r.MoreChanges; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// Revision prints one revision, and its differences from the one before.
func (c *Console) Revision(details deploy.RevisionDetails, context int) error {
	r := details.Revision
	lines := []string{r.Heading()}
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, name+": "+strings.ReplaceAll(value, "\n", "\n  "))
		}
	}
	add("Commit", r.Source.Commit)
	add("Pipeline", r.Source.Pipeline)
	add("Cause", r.Cause)
	for _, change := range r.Changes {
		add("Masked values changed in "+change.String(), strings.Join(change.MaskedFields, ", "))
	}
	switch {
	case details.Before == 0 && r.Number > 1:
		lines = append(lines, "The revision before is no longer stored, so all of this one shows as new")
	case len(details.Differences) == 0:
		lines = append(lines, fmt.Sprintf("Its manifests are those of revision %d", details.Before))
	}
	c.Block(resource.Printable(strings.Join(lines, "\n"), "\n") + "\n")
	// A revision holds no masked value, and numbering its placeholders would make them look equal.
	source := report.Source{Masker: mask.New(), Unmasked: true}
	for _, change := range details.Differences {
		source.Changes = append(source.Changes, change.Unmasked())
	}
	return c.Diffs(source, context, false)
}
