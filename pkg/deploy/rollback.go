package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/revision"
)

// PlanRollback works out how to take an app back to a revision: for 0, the newest successful one
// before the latest. The request's manifests, if it has any, only supply masked values.
func (c *Client) PlanRollback(ctx context.Context, request Request, to int) (*Plan, error) {
	if request.Chart != nil {
		return nil, errors.New("A rollback renders no chart; supply masked values with Files or Objects")
	}
	request.Placement.Namespace = cmp.Or(request.Placement.Namespace, c.Namespace())
	supplying := request
	request.Placement = prepare.Placement{Namespace: request.Placement.Namespace} // a revision is placed already
	request.SkipHooks = true
	d := c.newDeployer(request)
	d.input = input.Start(func() (input.Input, error) {
		history, err := revision.ReadHistory(ctx, c.apps, request.App)
		if err != nil {
			return input.Input{}, err
		}
		return input.FromRevision(ctx, history, to, supplying.sources(), supplying.Placement)
	})
	return planWhenFree(ctx, d, request)
}

// RolledBackError is the failure of a deploy with ApplyOptions.RollbackOnFailure.
type RolledBackError struct {
	// Cause is why the deploy failed. Rollback is why putting it back failed too, or nil.
	Cause, Rollback error
}

func (e *RolledBackError) Error() string {
	if e.Rollback != nil {
		return fmt.Sprintf("%s\n\nThe rollback failed too: %s", e.Cause, e.Rollback)
	}
	return fmt.Sprintf("%s\n\nThe deploy was rolled back", e.Cause)
}

func (e *RolledBackError) Unwrap() error { return e.Cause }

// undo puts back what a failed run changed, under its lock, and finishes the change.
func (d deployer) undo(ctx context.Context, failed *run, recording app.Recording, done execution) (*Result, error) {
	p := failed.plan
	if len(p.raw.Owned) == 0 {
		failed.notice("There is nothing to roll back to, so the app's first deploy is left for inspection")
		return d.finish(ctx, failed, recording, done, nil)
	}
	manifests, changed := revision.Undo(p.raw, done.outcomes)
	if !changed {
		return d.finish(ctx, failed, recording, done, nil)
	}
	failed.notice("The deploy failed, and is being rolled back. The cause:\n" + done.err.Error())
	back, err := d.planUndo(ctx, failed, recording, done, manifests)
	if err != nil {
		done.err = &RolledBackError{Cause: done.err, Rollback: err}
		return d.finish(ctx, failed, recording, done, nil)
	}
	defer back.input.Config.BindScripts(ctx)()
	for _, note := range back.input.Notes {
		failed.notice(note.Text)
	}
	failed.endRevision(failed.underLock(recording), done)
	r := failed.next(back)
	r.restored = p.snapshot.EditsUndone(p.raw, p.differ, done.outcomes)
	r.beginRevision(recording)
	result, err := d.finish(ctx, r, recording, r.execute(ctx, recording), done.err)
	result.Plan = p
	return result, err
}

func (d deployer) planUndo(ctx context.Context, failed *run, recording app.Recording, done execution, manifests revision.Manifests) (*Plan, error) {
	p := failed.plan
	configs, stored := failed.revisions.Configs()
	if !stored {
		configs = p.input.Configs
	}
	manifests.Objects = slices.Concat(configs, manifests.Objects)
	manifests.SkipDefaultScoping = d.request.SkipDefaultScoping
	request := Request{
		App:                 p.App,
		Placement:           prepare.Placement{Namespace: d.request.Placement.Namespace},
		ReadOptions:         d.request.ReadOptions,
		WaitCustomResources: d.request.WaitCustomResources,
	}
	request.SkipHooks = true
	request.NoWait = d.request.NoWait
	request.Others = d.request.Others
	if slices.ContainsFunc(p.Changes, func(change *plan.Change) bool {
		return change.Strategy == plan.FallbackOnReplace || change.Strategy == plan.AlwaysReplace
	}) {
		request.DefaultUpdateStrategy = plan.FallbackOnReplace // what was replaced may have to be replaced again
	}
	back := d.client.newDeployer(request)
	back.store = recording.Store(p.snapshot.After(p.raw, done.outcomes).Inventory)
	back.input = input.Start(func() (input.Input, error) { return input.FromManifests(manifests), nil })
	return back.plan(ctx)
}
