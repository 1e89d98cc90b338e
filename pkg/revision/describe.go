package revision

import (
	"fmt"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
)

// Marks say what sort of run a revision was. A plain deploy has none.
func (r Revision) Marks() []string {
	var marks []string
	switch {
	case r.Delete:
		marks = append(marks, "delete")
	case r.Reconstructed && r.Tool == app.Kapp:
		marks = append(marks, "deployed by kapp")
	case r.Reconstructed:
		marks = append(marks, "not recorded at the time")
	case r.Rollback && r.RollbackTo == 0:
		marks = append(marks, "rollback of the failed deploy")
	case r.Rollback:
		marks = append(marks, fmt.Sprintf("rollback to %d", r.RollbackTo))
	}
	if r.Partial {
		marks = append(marks, "partial")
	}
	return marks
}

// Heading returns "Revision 4 (succeeded, partial) of 2026-03-01T10:00:00Z by <user>: <message>".
func (r Revision) Heading() string {
	traits := append([]string{string(r.Result)}, r.Marks()...)
	text := fmt.Sprintf("Revision %d (%s) of %s", r.Number, strings.Join(traits, ", "), r.Time.UTC().Format(time.RFC3339))
	if r.User != "" {
		text += " by " + r.User
	}
	if r.Message != "" {
		text += ": " + strings.Join(strings.Fields(r.Message), " ")
	}
	return text
}

// Headline returns the cause on one line. If it names a Pod's problem, it returns only that.
func (r Revision) Headline() string {
	for line := range strings.Lines(r.Cause) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "Pod ") {
			return line
		}
	}
	return strings.Join(strings.Fields(r.Cause), " ")
}
