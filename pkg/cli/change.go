package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/render"
	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/pkg/resource"
)

// change is a deploy or a delete of one app: plan, show, confirm, apply, report.
type change struct {
	*session
	app    appFlags
	files  fileFlags
	diff   diffFlags
	filter filterFlags
	apply  applyFlags
	review reviewFlags
	read   deploy.ReadOptions
	// deploy is nil for a delete.
	deploy   *deployFlags
	expected *report.Expected
}

func (s *session) deployCommand() *cobra.Command {
	c := &change{session: s, deploy: &deployFlags{}}
	cmd := s.leaf("deploy d dep", "Make an app match its manifests", c.runAlone)
	cmd.Example = s.examples(
		"deploy -a web -f config/",
		"deploy -a web -f config/ --diff-run --diff-changes-yaml",
		"deploy -a web -f config/ --diff-run -o json > plan.json",
		"deploy -a web -f config/ --expect-plan plan.json -y",
	)
	c.addFlags(cmd)
	c.files.add(cmd.Flags(), sortHasNoEffect)
	c.deploy.add(cmd)
	cmd.Flags().StringVar(&c.deploy.inventoryFile, "inventory-file", "", "Write the app's inventory to this file: JSON if it ends in .json, otherwise YAML")
	return cmd
}

func (s *session) deleteCommand() *cobra.Command {
	c := &change{session: s}
	cmd := s.leaf("delete", "Delete an app's resources, then its record", c.runAlone)
	cmd.Example = s.examples("delete -a web", "delete -a web --filter-kind Job -y")
	c.addFlags(cmd)
	return cmd
}

func (c *change) addFlags(cmd *cobra.Command) {
	c.addAppFlags(cmd, &c.app)
	c.app.addPrevious(cmd.Flags())
	c.diff.add(cmd.Flags(), "diff-", c.deploy == nil)
	c.filter.add(cmd.Flags())
	c.apply.add(cmd, "", c.deploy == nil)
	c.review.add(cmd)
	addReadFlags(cmd.Flags(), &c.read)
}

func (c *change) runAlone(ctx context.Context) error {
	c.documentOnly = c.review.format != ""
	client, err := c.open(ctx)
	if err != nil {
		return err
	}
	changed, err := c.run(ctx, client)
	if errors.Is(err, errNothingToDelete) {
		return nil
	}
	return cmp.Or(err, c.exitStatus(changed))
}

func (c *change) dryRun() bool { return c.diff.run || c.diff.ui }

func (c *change) exitStatus(changed bool) error {
	switch {
	case c.diff.run && c.diff.exitStatus:
		return exitStatus{changes: changed}
	case c.apply.exitStatus:
		return exitStatus{applied: true, changes: changed}
	}
	return nil
}

func (c *change) request() (r deploy.Request, err error) {
	if c.deploy != nil {
		if r, err = c.deploy.baseRequest(); err != nil {
			return r, err
		}
	}
	r.App, r.Files, r.Stdin, r.Placement.Namespace = c.app.app(), c.files.files, c.stdin, c.app.defaultNamespace()
	r.ReadOptions, r.DryRun, r.AgainstLive = c.read, c.dryRun(), !c.diff.againstLastApplied
	r.NoWait, r.DeleteTransient, r.AwaitTransient = !c.apply.wait, c.apply.ignored, c.apply.waitIgnored
	r.DefaultUpdateStrategy, r.AllowDataLoss, r.LockTimeout = plan.Strategy(c.apply.updateStrategy), c.review.allowDataLoss, max(c.review.lockTimeout, time.Nanosecond)
	if r.Filter, err = c.filter.filter(); err != nil {
		return r, err
	}
	if c.review.expectPlan != "" {
		if c.expected, err = report.ReadExpected(c.review.expectPlan); err != nil {
			return r, err
		}
	}
	r.ChangeFilter, err = resource.ParseChangeFilter(c.diff.filter)
	return r, err
}

// run reports whether there were changes.
func (c *change) run(ctx context.Context, client opening) (bool, error) {
	defer client.announce()
	request, err := c.request()
	if err != nil {
		return false, err
	}
	request.OnNotice = func(text string) {
		client.announce()
		c.console().Important(text)
	}
	options := deploy.ApplyOptions{}
	if options.Options, err = c.apply.executeOptions(); err != nil {
		return false, err
	}
	makePlan := client.Plan
	if c.deploy == nil {
		makePlan = client.PlanDelete
	} else if err := c.deploy.checkFiles(); err != nil {
		return false, err
	}
	p, err := makePlan(ctx, request)
	client.announce()
	if absent, ok := errors.AsType[*deploy.NotFoundError](err); ok {
		return false, c.nothingToDelete(absent)
	} else if err != nil {
		return false, err
	}
	if err := c.present(ctx, p, options); err != nil {
		return false, err
	}
	if c.dryRun() {
		return len(p.Changes) > 0, c.finishDryRun(ctx, p)
	}
	if len(p.Changes) > 0 || p.Deleting {
		if err := c.console().Confirm(ctx); err != nil {
			return false, err
		}
	}
	return c.carryOut(ctx, p, options)
}

// errNothingToDelete ends the delete of an absent app, which exits 0 whatever the exit status flags say.
var errNothingToDelete = errors.New("nothing to delete")

func (c *change) nothingToDelete(absent *deploy.NotFoundError) error {
	c.console().Notice(absent.Brief())
	return cmp.Or(c.publish(deploy.NothingToDelete(deploy.App{Name: absent.Name, Namespace: absent.Namespace})), errNothingToDelete)
}

// present shows a plan, and runs the checks that can still stop it.
func (c *change) present(ctx context.Context, p *deploy.Plan, options deploy.ApplyOptions) error {
	c.masker.Store(p.Masker)
	console := c.console()
	console.Warn(p.Warnings...)
	console.Important(p.Notices...)
	if os.Getenv("KAPP_DEBUG_RESOURCE_WITH_HISTORY") == "true" {
		for _, line := range p.Unmasked().Comparisons() {
			c.debugLine(line)
		}
	}
	if err := c.diff.show(console, report.SourceOf(p), false); err != nil {
		return err
	}
	console.Notes(p.Notes)
	if p.Deleting && p.Partial {
		console.Notice("App '" + p.App.Name + "' (namespace: " + p.App.Namespace + ") will not be fully deleted because some resources are excluded by filters")
	}
	if c.review.explain {
		explanation, err := p.Explain()
		if err != nil {
			return err
		}
		console.Explanation(explanation, p.Changes)
	}
	// Nobody has seen a plan that could not be printed.
	if err := cmp.Or(c.publish(p), console.Err()); err != nil {
		return err
	}
	return c.check(ctx, p, options)
}

func (c *change) report(p *deploy.Plan) (*report.Report, error) {
	return report.New(p, report.Options{Unmasked: !c.diff.mask, Context: c.diff.context})
}

// publish writes the plan's document, and holds the plan against the reviewed one.
func (c *change) publish(p *deploy.Plan) error {
	if c.review.format == "" && c.expected == nil {
		return nil
	}
	document, err := c.report(p)
	if err == nil && c.review.format != "" {
		var content strings.Builder
		if err = document.Write(&content, c.review.format); err == nil {
			err = render.Document(c.stdout, content.String())
		}
	}
	if err == nil && c.expected != nil {
		err = document.Match(c.expected)
	}
	return err
}

func (c *change) check(ctx context.Context, p *deploy.Plan, options deploy.ApplyOptions) error {
	if c.deploy != nil && c.deploy.allowCheck {
		if err := p.CheckAllowed(c.deploy.allowance); err != nil {
			return err
		}
	}
	if c.deploy != nil && !c.dryRun() && len(p.Changes) > 0 {
		if err := p.Preflight(ctx, c.deploy.preflightChecks()); err != nil {
			return err
		}
	}
	if c.review.serverCheck {
		result, err := p.ServerCheck(ctx, options.Options)
		if err != nil {
			return err
		}
		c.console().Checked(result)
	}
	if c.dryRun() {
		return nil
	}
	// Apply would refuse too, but only after the user has confirmed.
	return p.CheckRejections(options.Options)
}

func (c *change) finishDryRun(ctx context.Context, p *deploy.Plan) error {
	if c.deploy != nil {
		if err := c.deploy.writeFiles(p.Metadata, p.Inventory); err != nil {
			return err
		}
	}
	if !c.diff.ui {
		return nil
	}
	document, err := c.report(p)
	if err != nil {
		return err
	}
	return document.Serve(ctx, func(url string) { c.console().Important("Serving the plan at " + url + " (press Ctrl-C to stop)") })
}

func (c *change) carryOut(ctx context.Context, p *deploy.Plan, options deploy.ApplyOptions) (bool, error) {
	console := c.console()
	if c.deploy != nil {
		options.Logs, options.AllLogs, options.History = c.deploy.logs, c.deploy.logs && c.deploy.allLogs, cmp.Or(c.deploy.history, -1)
	}
	options.Approve = func(next *deploy.Plan) error {
		// A document on stdout is the record of what was applied, and cannot be taken back.
		if !c.display.Yes || c.review.format != "" {
			return deploy.ErrPlanChanged
		}
		console.Notice("Another run changed the app after the plan was made. This is the new plan:")
		return c.present(ctx, next, options)
	}
	var done func()
	options.OnEvent, done = console.Progress()
	result, err := p.Apply(ctx, options)
	done()
	if absent, ok := errors.AsType[*deploy.NotFoundError](err); ok {
		console.Notice(absent.Brief())
		return false, nil
	}
	if result == nil || c.deploy == nil {
		return len(p.Changes) > 0, err
	}
	if result.Trimmed > 0 {
		console.Notice("Deleted " + strconv.Itoa(result.Trimmed) + " older app changes")
	}
	if err == nil {
		console.Notes(result.NotReady)
		err = console.ClosingOutputs(result.Outputs)
	}
	filesErr := c.deploy.writeFiles(func() []byte { return result.Metadata }, func() deploy.Inventory { return result.Inventory })
	return len(result.Plan.Changes) > 0, errors.Join(err, filesErr)
}

// show prints changes in each of the forms that the flags ask for.
func (f *diffFlags) show(console *render.Console, source report.Source, offline bool) error {
	source.Unmasked = !f.mask
	if f.yaml {
		documents, err := source.YAML()
		if err != nil {
			return err
		}
		console.Block(documents...)
	}
	if f.changes {
		if err := console.Diffs(source, f.context, f.lineNumbers); err != nil {
			return err
		}
	}
	if f.summary {
		return console.Changes(source.Changes, source.Masker, offline)
	}
	return nil
}
