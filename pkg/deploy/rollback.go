package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// MissingValuesError says that a rollback needs masked values which the cluster no longer has.
type MissingValuesError = revision.MissingValuesError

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
	d.sources.whole = parallel.Start(func() (input, error) { return c.readRollback(ctx, supplying, to) })
	return planWhenFree(ctx, d, request)
}

// rollback is the part of an input that goes back to earlier manifests.
type rollback struct {
	manifests revision.Manifests
	// to is the number of their revision, or 0 for the state before a failed deploy.
	to int
	// supplied are the user's manifests, which placement has yet to put into namespaces.
	supplied  []*resource.Object
	placement prepare.Placement
}

func (c *Client) readRollback(ctx context.Context, request Request, to int) (input, error) {
	stored, err := c.readRevisions(ctx, request.App)
	if err != nil {
		return input{}, err
	}
	target, err := stored.target(to)
	if err != nil {
		return input{}, err
	}
	manifests, err := c.manifestsOf(ctx, request.App, stored, target.Number)
	if err != nil {
		return input{}, err
	}
	back := rollback{manifests: manifests, to: target.Number, placement: request.Placement}
	if len(request.Files)+len(request.Kustomizations) > 0 || request.Objects != nil || request.Unstructured != nil {
		supplied, err := request.read(ctx)
		if err != nil {
			return input{}, err
		}
		back.supplied = supplied.objects
	}
	return back.input("Going back to: " + target.Heading()), nil
}

func (s storedRevisions) target(to int) (Revision, error) {
	if to != 0 {
		return revision.Find(s.revisions, to)
	}
	target, found := revision.LastGood(s.revisions)
	if !found {
		record := s.store.Record()
		return Revision{}, fmt.Errorf("App '%s' (namespace: %s) has no successful revision before its latest, so there is nothing to go back to", record.Name, record.Namespace)
	}
	return target, nil
}

// input is enough to read the cluster by. complete makes it one that can be planned.
func (b rollback) input(notices ...string) input {
	return input{objects: b.manifests.Resources(), skipDefaultScoping: b.manifests.SkipDefaultScoping, notices: notices, rollback: &b}
}

// complete fits the manifests of a rollback to the app as it is now. Any other input is complete already.
func (in input) complete(snapshot app.Snapshot) (input, error) {
	back := in.rollback
	if back == nil {
		return in, nil
	}
	if snapshot.Original != nil {
		return input{}, errors.New("The app's record is a copy, so its revisions are those of the original. Deploy the app once first")
	}
	supplied, err := back.placement.Place(back.supplied, snapshot.Kinds.Namespaced)
	if err != nil {
		return input{}, err
	}
	label, _ := snapshot.Store.Label() // it has been checked
	owned := slices.DeleteFunc(plan.Distinct(snapshot.Labelled.Objects), (*resource.Object).Transient)
	fitted, err := back.manifests.Rollback(revision.Cluster{Label: label, Owned: owned, Named: snapshot.Named}, supplied)
	if err != nil {
		return input{}, err
	}
	in.notes = fitted.Notes
	in.configs = back.manifests.Configs()
	in.objects, in.config, err = config.Extract(fitted.Objects)
	return in, err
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
	defer back.input.config.BindScripts(ctx)()
	for _, note := range back.input.notes {
		failed.notice(note.Text)
	}
	failed.endRevision(failed.underLock(recording), done)
	r := failed.next(back)
	r.beginRevision(recording)
	result, err := d.finish(ctx, r, recording, r.execute(ctx, recording), done.err)
	result.Plan = p
	return result, err
}

func (d deployer) planUndo(ctx context.Context, failed *run, recording app.Recording, done execution, manifests revision.Manifests) (*Plan, error) {
	p := failed.plan
	configs, stored := failed.revisions.Configs()
	if !stored {
		configs = p.input.configs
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
	back.sources.whole = func() (input, error) { return rollback{manifests: manifests}.input(), nil }
	return back.plan(ctx)
}
