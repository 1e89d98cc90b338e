package render

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/status"
)

// AppStatuses prints a row for each app, and below them what is wrong with each and what could not be checked.
func (c *Console) AppStatuses(apps []deploy.Status) error {
	t := table.Table{Title: "Status", Content: "apps", FillFirstColumn: true, Header: columns("Namespace", "Name", "Health", "Ready", "Drift", "Last deploy")}
	for _, app := range apps {
		drift := "none"
		if len(app.Drift) > 0 {
			drift = strconv.Itoa(len(app.Drift))
		}
		ready := fmt.Sprintf("%d/%d", app.Resources-len(app.NotReady), app.Resources)
		row := c.cells(app.Namespace, app.Name, string(app.Health), ready, drift, lastDeploy(app.LastDeploy))
		row[2] = c.judged(row[2], app.Health == status.Healthy)
		row[4] = c.judged(row[4], len(app.Drift) == 0)
		t.Rows = append(t.Rows, row)
	}
	if err := c.table(t); err != nil {
		return err
	}
	for _, app := range apps {
		if findings := findingsOf(app); len(findings) > 0 {
			text := fmt.Sprintf("App '%s' (namespace: %s)\n  %s\n", app.Name, app.Namespace, strings.Join(findings, "\n  "))
			c.Block(resource.Printable(text, "\n"))
		}
	}
	return nil
}

func lastDeploy(last *status.LastDeploy) string {
	if last == nil {
		return ""
	}
	text := fmt.Sprintf("%s %s ago", last.Result, age(last.Time))
	if last.Tool != app.Davit {
		text += ", by " + last.Tool
	}
	if last.RolledBack {
		text += ", rolled back"
	}
	return text
}

func findingsOf(app deploy.Status) []string {
	var lines []string
	for _, problem := range app.NotReady {
		lines = append(lines, fmt.Sprintf("%s: %s", problem.Health, problem.Ref))
		for _, cause := range problem.Causes {
			lines = append(lines, "  "+oneLine(cause))
		}
	}
	for _, drift := range app.Drift {
		lines = append(lines, "drift: "+describeDrift(drift))
	}
	for _, unchecked := range app.Unchecked {
		lines = append(lines, "not checked: "+oneLine(unchecked))
	}
	return lines
}

func describeDrift(drift status.Drift) string {
	if drift.Field == "" {
		return fmt.Sprintf("%s was %s", drift.Ref, drift.Change)
	}
	text := fmt.Sprintf("%s: %s was %s", drift.Ref, drift.Field, drift.Change)
	if drift.By != "" {
		text += " by " + drift.By
	}
	if !drift.Time.IsZero() {
		text += " at " + timestamp(drift.Time)
	}
	return text
}
