package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// PlanDelete works out how to remove an app. It fails with a *NotFoundError if there is none.
func (c *Client) PlanDelete(ctx context.Context, request Request) (*Plan, error) {
	return planWhenFree(ctx, deleter{client: c, request: request, stamps: request.stamps()}, request)
}

// NothingToDelete returns the empty plan for an app that does not exist. It cannot be applied.
func NothingToDelete(a App) *Plan {
	differ := diff.Differ{Config: config.Default(), Masker: mask.New()}
	raw, _ := plan.Build(&plan.Request{Deleting: true, Differ: differ, Labeller: prepare.Labeller{Config: differ.Config}}) // nothing in it can fail
	snapshot := app.Snapshot{Store: app.NewLabelStore(labels.Nothing())}
	return &Plan{App: a, Deleting: true, Masker: differ.Masker, raw: raw, reading: reading{snapshot: snapshot}, request: Request{DryRun: true}}
}

// deleter is the workflow of a delete.
type deleter struct {
	client  *Client
	request Request
	stamps  plan.Stamps
}

func (d deleter) plan(ctx context.Context) (*Plan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found, err := d.client.apps.Open(ctx, d.request.App, d.find, d.request.ReadOptions)
	if err != nil {
		return nil, err
	}
	found, err = found.WithAPIs(ctx, live.Usage{})
	if err != nil {
		return nil, err
	}
	record := found.Store.Record()
	prefetched := d.client.contentsBeside(record, found.Catalog).Prefetch(ctx, record.Usage().Namespaces)
	snapshot, err := d.read(ctx, found)
	if err != nil {
		return nil, err
	}
	owners, err := d.client.getter(snapshot.Kinds).Owners(ctx, snapshot.Labelled.Objects)
	if err != nil {
		return nil, err
	}
	read := reading{input: input.Input{Config: config.Default()}, snapshot: snapshot, warnings: closedNamespaces(snapshot, givenUp), prefetched: prefetched}
	label, _ := found.Store.Label() // any selector can be deleted by
	request := &plan.Request{Deleting: true, Stamps: d.stamps, Owners: owners, Labeller: prepare.Labeller{Config: read.input.Config, App: label}}
	request.DeleteCopies = snapshot.Original != nil
	return d.client.newPlan(ctx, d, d.request, read, request)
}

// read finds the objects of every kind that have the app's label. Of a copied record's, it keeps the copies.
func (d deleter) read(ctx context.Context, found app.Found) (app.Snapshot, error) {
	query := found.Query(ctx, d.request.Placement.Namespace)
	query.AllKinds = true
	labelled, err := found.Lister.List(ctx, query)
	if forbidden, ok := errors.AsType[*live.ForbiddenError](err); ok && forbidden.NoAccess {
		return app.Snapshot{}, fmt.Errorf("%w\nYou have no access to namespace '%s'. To delete the app and give up what it has there, "+
			"pass --dangerous-scope-to-fallback-allowed-namespaces", err, forbidden.Namespace)
	}
	if err != nil {
		return app.Snapshot{}, err
	}
	found, original, err := d.client.apps.SeparateCopy(ctx, found, d.stamps.Nonce)
	if err != nil {
		return app.Snapshot{}, err
	}
	if original != nil {
		labelled.Objects = slices.DeleteFunc(labelled.Objects, func(obj *resource.Object) bool { return !original.HasCopy(found.Store.Record(), obj) })
	}
	inventory, err := found.Inventory()
	return app.Snapshot{Store: found.Store, Kinds: live.NewKinds(found.Catalog, nil), Inventory: inventory, Labelled: labelled, Original: original}, err
}

// find also finds an app of which only its namespace was ever created.
func (d deleter) find(ctx context.Context, a App) (app.Store, error) {
	store, err := d.client.apps.Find(ctx, a)
	if err == nil {
		return store, d.client.checkUnlocked(store, d.request)
	}
	if _, absent := errors.AsType[*NotFoundError](err); absent {
		namespace, _ := d.client.cluster.Get(ctx, cluster.Namespaces, "", a.Namespace) // not everyone may read it
		if label, orphaned := d.client.apps.Records().OrphanedNamespace(ctx, namespace, a.Name); orphaned && !namespace.Terminating() {
			return d.client.apps.Records().Store(app.NewRecord(a.Namespace, a.Name, label, a.Suffixed)), nil
		}
	}
	return nil, err
}

func (deleter) check(*Plan) error { return nil }

// apply deletes the resources, and then the record unless some are left.
func (d deleter) apply(ctx context.Context, r *run) (*Result, error) {
	p := r.plan
	r.openRevisions()
	recording, err := d.begin(ctx, r)
	if err != nil {
		return nil, err
	}
	if p.Partial {
		r.findAuthor()
		r.beginRevision(recording)
	}
	execution := r.execute(ctx, recording)
	if execution.err == nil && !p.Partial {
		execution.err = parallel.All(
			func() error { return d.verifyGone(ctx, p) },
			func() error { return recording.RemoveHistory(r.bookkeeping) },
		)
	}

	stopped := context.Cause(ctx)
	ctx, cancel := app.WithGracePeriod(ctx)
	defer cancel()
	state := p.snapshot.After(p.raw, execution.outcomes)
	state.Inventory.Outputs = r.outputs().AfterDelete(state)
	ending := r.ending(state, execution.err, stopped)
	finish := recording.Finish
	switch {
	case p.Partial:
		ending.Beside = r.closeRevision(execution)
	case execution.err == nil:
		ending.Beside = r.removeRevisions
		finish = recording.Remove
	default:
		ending.HistoryLimit = historyAfterFailedDelete
	}
	recorded, err := finish(ctx, ending)
	return r.result(state, recorded), err
}

// historyAfterFailedDelete keeps a controller that retries a delete from piling up changes.
const historyAfterFailedDelete = 5

func (d deleter) begin(ctx context.Context, r *run) (app.Recording, error) {
	store := r.plan.snapshot.Store
	isAppNamespace := holdsRecord(store)
	if slices.ContainsFunc(r.plan.raw.Owned, func(obj *resource.Object) bool { return isAppNamespace(obj) && obj.Terminating() }) {
		return app.Unrecorded(store), nil // the record may go at any moment
	}
	opening := r.opening()
	opening.Description = app.DeleteDescription
	return store.Begin(ctx, opening)
}

// verifyGone searches the app's kinds once more, so that the record never goes before its resources.
func (d deleter) verifyGone(ctx context.Context, p *Plan) error {
	found := d.client.apps.Reopen(p.App, p.snapshot.Store, p.snapshot.Kinds.Catalog, p.snapshot.Inventory, d.request.ReadOptions)
	query := found.Query(ctx)
	query.MetadataOnly = true
	if query.Expected.Kinds == nil {
		query.Expected.Kinds = live.UsageOf(live.Refs(p.raw.Owned...)).Kinds
		query.Required = func(live.Location) bool { return false }
	}
	result, err := found.Lister.List(ctx, query)
	if err != nil {
		return err
	}
	var left []string
	for _, obj := range result.Objects {
		api, _ := p.snapshot.Kinds.API(obj.Ref())
		if !obj.Transient() && !obj.Terminating() && api.Supports("delete") {
			left = append(left, obj.String())
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("Expected all resources to be gone, but found: %s", strings.Join(left, ", "))
	}
	return nil
}
