package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Apps prints the apps of a namespace, or of all for "".
func (c *Console) Apps(apps []deploy.Listed, namespace string, wide bool) error {
	t := table.Table{
		Title: fmt.Sprintf("Apps in namespace '%s'", namespace), Content: "apps",
		Header: columns(hiddenUnless(namespace == "", "Namespace"), "Name", "[Label]", "Namespaces", "Lcs=last_change_successful", "Lca=last_change_age",
			hiddenUnless(wide, "Resources"), hiddenUnless(wide, "Outputs")),
		Notes: []string{"Lcs: Last Change Successful", "Lca: Last Change Age"},
	}
	if namespace == "" {
		t.Title = "Apps in all namespaces"
	}
	for _, listed := range apps {
		var started, resources, outputs string
		last := listed.Spec.LastChange
		if listed.Abandoned {
			last.Successful = new(false)
		}
		if last.Successful != nil {
			started = age(last.StartedAt)
		}
		if listed.Summary != nil {
			resources = strconv.Itoa(listed.Summary.Resources)
			outputs = strings.Join(listed.Summary.Outputs, ",")
		}
		t.Rows = append(t.Rows, slices.Concat(
			c.cells(listed.Namespace, listed.Name, listed.Label().String(), foldList(scopes(listed.Namespaces))),
			[]table.Value{c.success(last)}, c.cells(started, resources, outputs)))
	}
	return c.table(t)
}

func scopes(namespaces []string) []string {
	names := make([]string, len(namespaces))
	for i, namespace := range namespaces {
		names[i] = scope(namespace)
	}
	return names
}

// foldList joins with commas, and begins a new line once one has passed the width.
func foldList(items []string) string {
	const width = 40
	var text strings.Builder
	line := 0
	for _, item := range items {
		if line > width {
			text.WriteByte('\n')
			line = 0
		}
		text.WriteString(item + ",")
		line += len(item) + 1
	}
	return strings.TrimSuffix(text.String(), ",")
}

func (c *Console) success(change app.Change) table.Value {
	if change.Successful == nil {
		return table.NewValueString("")
	}
	return c.judged(table.NewValueBool(*change.Successful), *change.Successful)
}

// History prints changes under a title.
func (c *Console) History(title string, entries []app.Entry) error {
	t := table.Table{Title: title, Content: "app changes", Header: columns("Name", "Started At", "Finished At", "Successful", "Description", "[Namespaces]")}
	stamp := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.Format(time.RFC3339)
	}
	for _, entry := range entries {
		t.Rows = append(t.Rows, slices.Concat(c.cells(entry.Name, stamp(entry.StartedAt), stamp(entry.FinishedAt)),
			[]table.Value{c.success(entry.Change)}, c.cells(entry.Description, strings.Join(entry.Namespaces, ","))))
	}
	return c.table(t)
}

// Inventory prints an app's resources, and below them where and what they are.
func (c *Console) Inventory(inventory deploy.Inventory, wide bool) error {
	kinds := make([]string, len(inventory.UsedGroupKinds))
	for i, kind := range inventory.UsedGroupKinds {
		kinds[i] = kind.String()
	}
	t := table.Table{
		Title: fmt.Sprintf("Inventory of app '%s' (namespace: %s)", inventory.App, inventory.Namespace), Content: "resources",
		Header: columns("Namespace", "Name", "Kind", hiddenUnless(wide, "Version")),
		Notes:  []string{"Namespaces: " + strings.Join(scopes(inventory.UsedNamespaces), ", "), "Kinds: " + strings.Join(kinds, ", ")},
	}
	if wide {
		t.Notes = append(t.Notes, "Label: "+inventory.Label)
	}
	for _, ref := range slices.SortedFunc(slices.Values(inventory.Resources), compareRows) {
		t.Rows = append(t.Rows, c.cells(scope(ref.Namespace), ref.Name, ref.Kind, ref.APIVersion))
	}
	return c.table(t)
}

// Outputs prints an app's outputs, and names those that are absent.
func (c *Console) Outputs(outputs []app.Output) error {
	t := table.Table{Title: "Outputs", Content: "outputs", Header: columns("Name", "Type", "Sensitive", "Value"), FillFirstColumn: true}
	for _, output := range outputs {
		if output.Sensitive && !output.Absent() {
			output.Value = mask.Placeholder
		}
		t.Rows = append(t.Rows, c.cells(output.Name, output.Type, strconv.FormatBool(output.Sensitive), output.Value))
	}
	if err := c.table(t); err != nil {
		return err
	}
	c.AbsentOutputs(outputs)
	return nil
}

// AbsentOutputs warns of each output that has no value.
func (c *Console) AbsentOutputs(outputs []app.Output) {
	var warnings []string
	for _, output := range outputs {
		if output.Absent() {
			warnings = append(warnings, Absence(output))
		}
	}
	c.Warn(warnings...)
}

// Absence says that an output has no value, and where that was sought.
func Absence(output app.Output) string {
	return fmt.Sprintf("Output '%s' is absent: %s selects nothing in %s", output.Name, resource.Printable(output.Path, ""), output.Resource)
}

// ClosingOutputs ends a deploy with its outputs. Scripts read the rows of the change table from a
// pipe, and choose its columns, so the table appears only where it cannot be taken for that one.
func (c *Console) ClosingOutputs(outputs []app.Output) error {
	if len(outputs) == 0 || !c.ShowsLines() || len(c.options.Columns) > 0 {
		c.AbsentOutputs(outputs)
		return nil
	}
	return c.Outputs(outputs)
}
