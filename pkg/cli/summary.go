package cli

import (
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/render"
	"github.com/davit-deploy/davit/pkg/report"
)

// keepsKappOutput reports whether a script written for kapp may be reading every line.
func (s *session) keepsKappOutput() bool { return s.program == "kapp" || s.display.JSON }

func (c *change) report(p *deploy.Plan) (*report.Report, error) {
	return report.New(p, report.Options{Unmasked: !c.diff.mask, Context: c.diff.context, Width: render.WidthOf(c.stdout)})
}

// showChanges prints the change table with the plan's notes. A terminal gets the summary, which has those too.
func (c *change) showChanges(p *deploy.Plan) error {
	console := c.console()
	forPerson := console.ForPerson() && !c.keepsKappOutput()
	var err error
	switch {
	case !c.diff.summary:
	case !forPerson:
		err = console.Changes(p.Unmasked().Changes, p.Masker)
	case len(p.Changes) > 0:
		err = console.FittedChanges(p.Unmasked().Changes, p.Masker)
	}
	switch {
	case err != nil:
		return err
	case forPerson && c.review.format == "summary" && render.WidthOf(c.stdout) > 0:
		return nil // it follows on the same screen
	case c.review.format == "summary" && c.dryRun():
		return nil // it has the notes, and no decision depends on seeing them here
	case forPerson && c.diff.summary && c.review.format == "":
		return c.showSummary(p)
	case forPerson && c.diff.summary && len(p.Changes) == 0:
		console.Notice("No changes")
	case !c.keepsKappOutput() && console.ShowsLines():
		console.Notice(report.StaleNotes(p)...)
	}
	console.Notes(p.Notes)
	return nil
}

func (c *change) showSummary(p *deploy.Plan) error {
	document, err := c.report(p)
	if err != nil {
		return err
	}
	rows, err := document.Summary()
	if err == nil {
		c.console().Summary(rows)
	}
	return err
}
