package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/render"
	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/pkg/resource"
)

// change is what a deploy and a delete of one app share: plan, show, confirm, apply.
type change struct {
	*session
	workflow workflow
	app      appFlags
	diff     diffFlags
	filter   filterFlags
	apply    applyFlags
	review   reviewFlags
	read     deploy.ReadOptions
	expected *report.Expected
}

// workflow is the steps in which a deploy and a delete differ.
type workflow interface {
	// baseRequest returns the part of the request that only this command has flags for.
	baseRequest() (deploy.Request, error)
	plan(context.Context, *deploy.Client, deploy.Request) (*deploy.Plan, error)
	// check refuses a plan that the command's own flags do not allow.
	check(*deploy.Plan) error
	// preflightChecks is nil if the Config decides.
	preflightChecks() []string
	applyOptions() deploy.ApplyOptions
	finishDryRun(*deploy.Plan) error
	// finishRefused follows a plan that failed before anything was written.
	finishRefused(*deploy.Plan) error
	// finish reports a run, which failed if err is set, and returns the command's error.
	finish(console *render.Console, result *deploy.Result, err error) error
}

func (c *change) addAppAndReviewFlags(cmd *cobra.Command) {
	c.addAppFlags(cmd, &c.app)
	c.app.addPrevious(cmd.Flags())
	c.filter.add(cmd.Flags())
	c.review.add(cmd)
	addReadFlags(cmd.Flags(), &c.read)
}

// runCommand is the whole of the deploy or the delete command.
func (c *change) runCommand(ctx context.Context) error {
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

func (c *change) request() (deploy.Request, error) {
	r, err := c.workflow.baseRequest()
	if err != nil {
		return r, err
	}
	r.App = c.app.app()
	r.Stdin = c.stdin
	r.Placement.Namespace = c.app.defaultNamespace()
	r.ReadOptions = c.read
	r.DryRun = c.dryRun()
	r.AgainstLive = !c.diff.againstLastApplied
	r.NoWait = !c.apply.wait
	r.DeleteTransient = c.apply.ignored
	r.AwaitTransient = c.apply.waitIgnored
	r.DefaultUpdateStrategy = plan.Strategy(c.apply.updateStrategy)
	r.AllowDataLoss = c.review.allowDataLoss
	r.LockTimeout = max(c.review.lockTimeout, time.Nanosecond)
	r.Filter, err = c.filter.filter()
	if err != nil {
		return r, err
	}
	r.ChangeFilter, err = resource.ParseChangeFilter(c.diff.filter)
	return r, err
}

// run reports whether there were changes.
func (c *change) run(ctx context.Context, client targetClient) (bool, error) {
	defer client.printTarget()
	request, err := c.request()
	if err != nil {
		return false, err
	}
	if readsStdin(request) {
		c.console().AnswerAtTerminal()
	}
	request.OnNotice = func(text string) {
		client.printTarget()
		c.console().Important(text)
	}
	c.expected, err = c.review.readExpected()
	if err != nil {
		return false, err
	}
	options := c.workflow.applyOptions()
	options.Options, err = c.apply.executeOptions()
	if err != nil {
		return false, err
	}
	stepGCPercent.Store(planningGCPercent)
	defer stepGCPercent.Store(0)
	p, err := c.workflow.plan(ctx, client.Client, request)
	client.printTarget()
	if absent, ok := errors.AsType[*deploy.NotFoundError](err); ok {
		return false, c.nothingToDelete(client, absent)
	} else if err != nil {
		return false, err
	}
	stepGCPercent.Store(showingGCPercent)
	if err := c.present(ctx, p, options); err != nil {
		return false, errors.Join(err, c.workflow.finishRefused(p))
	}
	stepGCPercent.Store(0)
	if c.dryRun() {
		return len(p.Changes) > 0, c.finishDryRun(ctx, p)
	}
	if len(p.Changes) > 0 || p.Deleting {
		if err := c.console().Confirm(ctx); err != nil {
			return false, err
		}
	}
	return c.applyPlan(ctx, p, options)
}

// errNothingToDelete ends the delete of an absent app, which exits 0 whatever the exit status flags say.
var errNothingToDelete = errors.New("nothing to delete")

func (c *change) nothingToDelete(client targetClient, absent *deploy.NotFoundError) error {
	c.console().Notice(absent.Brief())
	return cmp.Or(c.publish(client.NothingToDelete(deploy.App{Name: absent.Name, Namespace: absent.Namespace})), errNothingToDelete)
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
	if err := c.diff.showDiffs(console, report.SourceOf(p)); err != nil {
		return err
	}
	if err := c.showChanges(p); err != nil {
		return err
	}
	if p.Deleting && p.Partial {
		const format = "App '%s' (namespace: %s) will not be fully deleted because some resources are excluded by filters"
		console.Notice(fmt.Sprintf(format, p.App.Name, p.App.Namespace))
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

// publish writes the plan's document, and holds the plan against the reviewed one.
func (c *change) publish(p *deploy.Plan) error {
	if c.review.format == "" && c.expected == nil {
		return nil
	}
	document, err := c.report(p)
	if err != nil {
		return err
	}
	if c.review.format != "" {
		write := func(w io.Writer) error { return document.Write(w, c.review.format) }
		if err := render.StreamDocument(c.stdout, write); err != nil {
			return err
		}
	}
	if c.expected == nil {
		return nil
	}
	return document.Match(c.expected)
}

func (c *change) check(ctx context.Context, p *deploy.Plan, options deploy.ApplyOptions) error {
	if err := c.workflow.check(p); err != nil {
		return err
	}
	if err := c.preflight(ctx, p); err != nil {
		return err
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

// preflight leaves the check of permissions out of a dry run, whose account is often one that may only read.
func (c *change) preflight(ctx context.Context, p *deploy.Plan) error {
	if len(p.Changes) == 0 {
		return nil
	}
	if !c.dryRun() {
		return p.Preflight(ctx, c.workflow.preflightChecks())
	}
	skipped, err := p.PreflightReadOnly(ctx, c.workflow.preflightChecks())
	for _, name := range skipped {
		c.console().Notice("The preflight check " + name + " is about the account that deploys, so a dry run leaves it out")
	}
	return err
}

func (c *change) finishDryRun(ctx context.Context, p *deploy.Plan) error {
	if err := c.workflow.finishDryRun(p); err != nil || !c.diff.ui {
		return err
	}
	document, err := c.report(p)
	if err != nil {
		return err
	}
	return document.Serve(ctx, func(url string) { c.console().Important("Serving the plan at " + url + " (press Ctrl-C to stop)") })
}

func (c *change) applyPlan(ctx context.Context, p *deploy.Plan, options deploy.ApplyOptions) (bool, error) {
	console := c.console()
	options.Approve = func(next *deploy.Plan) error {
		// A document on stdout is the record of what was applied, and cannot be taken back.
		if !c.display.Yes || c.review.format != "" {
			return deploy.ErrPlanChanged
		}
		console.Notice("Another run changed the app after the plan was made. This is the new plan:")
		return c.present(ctx, next, options)
	}
	onEvent, done := console.Progress()
	options.OnEvent = onEvent
	result, err := p.Apply(ctx, options)
	done()
	if absent, ok := errors.AsType[*deploy.NotFoundError](err); ok {
		console.Notice(absent.Brief())
		return false, nil
	}
	if result == nil {
		return len(p.Changes) > 0, errors.Join(err, c.workflow.finishRefused(p))
	}
	return len(result.Plan.Changes) > 0, c.workflow.finish(console, result, err)
}
