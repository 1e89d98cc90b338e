package render

import (
	"fmt"
	"time"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/readiness"
)

// Progress returns what prints a run's events, and what to call once the run is over. A terminal
// gets a live view; anything else gets a line for each step.
func (c *Console) Progress() (onEvent func(execute.Event), done func()) {
	switch {
	case c.options.JSON || !c.ShowsLines():
		return c.startWaitReports()
	case !c.capable():
		return c.printEvent, func() {}
	}
	return c.startLiveView()
}

func (c *Console) printEvent(event execute.Event) {
	switch event.Kind {
	case execute.Log:
		c.Block(event.Text + "\n")
	case execute.LogRemark:
		c.Line(event.Text)
	case execute.Notice:
		c.Important(event.Text)
	default:
		now := time.Now().Format("3:04:05PM")
		c.print(func() {
			for _, line := range eventLines(event) {
				c.line(now + ": " + line)
			}
		})
	}
}

func eventLines(event execute.Event) []string {
	counts := fmt.Sprintf("[%d/%d done] ----", event.Done, event.Total)
	switch event.Kind {
	case execute.Applying:
		return []string{fmt.Sprintf("---- applying %d changes %s", event.Count, counts)}
	case execute.Applied:
		return []string{event.Change.String()}
	case execute.Retrying:
		return []string{event.Change.String(), " ^ Retryable error: " + event.Text}
	case execute.Waiting:
		return []string{fmt.Sprintf("---- waiting on %d changes %s", event.Count, counts)}
	case execute.Complete:
		return []string{"---- applying complete " + counts, "---- waiting complete " + counts}
	}
	lines := stateLines("", event.State, fmt.Sprintf("%s %s", event.Change.Wait, event.Change.Object()), "")
	for _, child := range event.Children {
		lines = append(lines, stateLines(" L ", child.State, "waiting on "+child.Resource.String(), "   ")...)
	}
	return lines
}

func stateLines(prefix string, state readiness.State, subject, indent string) []string {
	lines := []string{prefix + state.Status.String() + ": " + subject}
	if state.Message != "" {
		lines = append(lines, indent+" ^ "+state.Message)
	}
	return lines
}
