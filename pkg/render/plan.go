package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
)

// Diffs prints each change as a text diff, with that many lines of context.
func (c *Console) Diffs(source report.Source, context int, lineNumbers bool) error {
	type textDiff struct {
		title string
		body  []byte
	}
	format := func(sides report.Sides) (textDiff, error) {
		lines, err := sides.Diff(context)
		return textDiff{title: "@@ " + sides.Change.String() + " @@", body: c.diffBody(lines, lineNumbers)}, err
	}
	return parallel.MapInBatches(source.Sides(true), format, func(diffs []textDiff) error {
		c.print(func() {
			for _, diff := range diffs {
				c.line(diff.title)
				c.ui.PrintBlock(diff.body)
			}
		})
		return nil
	})
}

func (c *Console) diffBody(lines []textdiff.Line, lineNumbers bool) []byte {
	if len(lines) == 0 {
		return []byte("\n")
	}
	const prefixSize = 12
	size := 0
	for _, line := range lines {
		size += prefixSize + len(line.Text)
	}
	body := bytes.NewBuffer(make([]byte, 0, size))
	for _, line := range lines {
		if line.Gap {
			body.WriteString(textdiff.GapMarker + "\n")
		}
		text := c.safe(line.Format(lineNumbers))
		switch line.Op {
		case textdiff.Removed:
			text = c.paint(ansi.Red, text)
		case textdiff.Added:
			text = c.paint(ansi.Green, text)
		}
		body.WriteString(text)
		body.WriteByte('\n')
	}
	return body.Bytes()
}

// Changes prints the change table.
func (c *Console) Changes(changes []*plan.RawChange, masker *mask.Masker) error {
	return c.table(c.changeTable(changes, masker, strategyText))
}

// OfflineChanges prints the change table of two sets of manifests, for which no strategy is known.
func (c *Console) OfflineChanges(changes []*plan.RawChange, masker *mask.Masker) error {
	return c.table(c.changeTable(changes, masker, func(*plan.RawChange) string { return "???" }))
}

func (c *Console) changeTable(changes []*plan.RawChange, masker *mask.Masker, strategy func(*plan.RawChange) string) table.Table {
	const ageColumn, opColumn, stateColumn = 4, 5, 8
	summary := plan.Summarize(changes)
	t := table.Table{
		Title:  "Changes",
		Header: columns("Namespace", "Name", "Kind", "[Version]", "Age", "Op", "Op st.=op_strategy", "Wait to", "Rs=reconcile_state", "Ri=reconcile_info"),
		Notes:  []string{"Op:      " + summary.OpCounts(), "Wait to: " + summary.WaitCounts()},
	}
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b *plan.RawChange) int { return compareRows(a.Object().Ref(), b.Object().Ref()) })
	t.Rows = make([][]table.Value, 0, len(changes))
	for _, change := range changes {
		ref := change.Object().Ref()
		op := strings.TrimPrefix(string(change.Op), string(plan.Noop))
		wait := strings.TrimPrefix(string(change.Wait), string(plan.WaitNoop))
		row := c.cells(scope(ref.Namespace), ref.Name, ref.Kind, ref.APIVersion, "", op, strategy(change), wait, "", "")
		row[opColumn] = c.judged(row[opColumn], change.Op != plan.Delete)
		if change.Live != nil {
			row[ageColumn] = table.NewValueString(age(change.Live.CreatedAt()))
			copy(row[stateColumn:], c.stateCells(builtInState(change.Live, masker)))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// builtInState is the readiness that tables show. As in kapp, wait rules have no part in it.
func builtInState(obj *resource.Object, masker *mask.Masker) readiness.State {
	state := readiness.Judge{}.State(obj, readiness.Context{})
	state.Message = masker.Scrub(state.Message)
	return state
}

// Notes prints what a plan or a run has to say about its resources. What is about to be lost, may
// be lost or is kept instead is never dropped, nor is a change of masked values.
func (c *Console) Notes(notes []plan.Note) {
	var guarded, rest []plan.Note
	for _, note := range notes {
		if slices.Contains([]plan.NoteKind{plan.NoteDataLoss, plan.NoteUnchecked, plan.NoteKept, plan.NoteMaskedKeys}, note.Kind) {
			guarded = append(guarded, note)
		} else {
			rest = append(rest, note)
		}
	}
	_, others := plan.SplitNotes(rest)
	losses, spared := plan.SplitNotes(guarded)
	c.Notice(others...)
	c.Important(slices.Concat(spared, losses)...)
}

// Checked prints the outcome of a server check.
func (c *Console) Checked(result execute.CheckResult) {
	lines := []string{fmt.Sprintf("Server check: %d passed, %d unchecked", result.Passed, len(result.Unchecked))}
	for _, unchecked := range result.Unchecked {
		lines = append(lines, fmt.Sprintf("- unchecked: %s: %s", unchecked.Resource, unchecked.Reason))
	}
	c.Important(lines...)
}

// Explanation prints why a plan is as it is.
func (c *Console) Explanation(explanation plan.Explanation, changes []*plan.Change) {
	lines := []string{"Explanation"}
	for _, reasons := range explanation.Resources {
		lines = append(lines, "", reasons.Change.String())
		for _, effect := range reasons.Rebased {
			verb := "kept"
			if effect.Dropped {
				verb = "dropped"
			}
			lines = append(lines, fmt.Sprintf("  %s %s: %s", verb, effect.Field, effect.Rule))
		}
		for _, edit := range reasons.Drift {
			verb := "puts back"
			if edit.Removes {
				verb = "removes"
			}
			lines = append(lines, fmt.Sprintf("  %s %s: %s", verb, edit.Field, edit.Cause()))
		}
		for _, link := range reasons.Order {
			const named = 3
			var after []string
			for _, index := range link.After[:min(named, len(link.After))] {
				after = append(after, changes[index].String())
			}
			if len(link.After) > named {
				after = append(after, fmt.Sprintf("%d more", len(link.After)-named))
			}
			rule := "built-in order: " + link.Rule
			if origin := link.Origin.String(); origin != "" {
				rule = fmt.Sprintf("'%s' at %s", link.Rule, origin)
			}
			lines = append(lines, fmt.Sprintf("  after %s: %s", strings.Join(after, ", "), rule))
		}
	}
	if len(explanation.Unmatched) > 0 {
		lines = append(lines, "", "Rules that matched nothing")
	}
	for _, rule := range explanation.Unmatched {
		lines = append(lines, fmt.Sprintf("  %s at %s", rule.Section, rule.Origin))
	}
	if len(lines) == 1 {
		lines = append(lines, "", "No rule kept or dropped a field or ordered a change, and nothing was edited by hand")
	}
	c.Important(lines...)
}
