package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/outputs"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/validate"
)

// Plan works out how to make an app match the input.
func (c *Client) Plan(ctx context.Context, request Request) (*Plan, error) {
	request.Placement.Namespace = cmp.Or(request.Placement.Namespace, c.Namespace())
	d := c.newDeployer(request)
	d.sources = request.startSources(ctx)
	return planWhenFree(ctx, d, request)
}

// deployer is the workflow of a deploy, and of a rollback.
type deployer struct {
	client  *Client
	request Request
	stamps  plan.Stamps
	sources sources
	// store is set for a plan within a run that already holds the app's lock.
	store app.Store
}

func (c *Client) newDeployer(request Request) deployer {
	return deployer{client: c, request: request, stamps: request.stamps()}
}

// plan reads the cluster in two rounds: first the record and discovery, then the inventory and the lists.
func (d deployer) plan(ctx context.Context) (*Plan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found, err := d.client.open(ctx, d.request.App, d.findOrNew, d.request.ReadOptions)
	if err != nil {
		return nil, err
	}
	if _, err := found.store.Label(); err != nil {
		return nil, err
	}
	return d.planAs(ctx, found, d.expectedOperation(ctx, found))
}

// planAs plans an install or an upgrade. An install that finds the app running starts over as an upgrade.
func (d deployer) planAs(ctx context.Context, found foundApp, operation hooks.Operation) (*Plan, error) {
	lookup := d.lookForNamespace(ctx, found)
	prefetched := found.lister.Prefetch(ctx, d.request.widen(found.query(ctx)))

	in, err := d.input(ctx, found, operation)
	if err != nil {
		return nil, err
	}
	found, err = found.withAPIs(ctx, live.UsageOf(live.Refs(in.objects...)))
	if err != nil {
		return nil, err
	}
	kinds := live.NewKinds(found.catalog, slices.Concat(d.request.previewed(), in.objects))
	in.objects, err = d.request.Placement.Place(in.objects, kinds.Namespaced)
	if err != nil {
		return nil, err
	}
	in.schemas = d.openSchemas(ctx, found, in.objects)
	snapshot, err := d.read(ctx, found, kinds, in.objects, prefetched)
	if err != nil {
		return nil, err
	}
	if operation == hooks.Install && takesOver(snapshot) {
		operation = hooks.Upgrade
		if d.request.Chart != nil {
			return d.planAs(ctx, found, operation)
		}
	}
	in.objects = d.withSharedCRDs(in, snapshot)
	in, err = in.complete(snapshot)
	if err != nil {
		return nil, err
	}
	defer in.config.BindScripts(ctx)()
	namespace, err := d.checkNamespace(ctx, snapshot, in.objects, lookup())
	if err != nil {
		return nil, err
	}
	request, err := d.planRequest(ctx, snapshot, in, namespace)
	if err != nil {
		return nil, err
	}
	request.Operation = operation
	label, _ := snapshot.Store.Label() // it has been checked, and is another for a copied record
	request.Labeller = prepare.Labeller{Config: in.config, App: label, SkipDefaultScoping: in.skipDefaultScoping}
	in.warnings = slices.Concat(in.warnings, namespace.warnings, closedNamespaces(snapshot, passedOver))
	p, err := d.client.newPlan(ctx, d, d.request, snapshot, in, request)
	if err == nil {
		p.namespaceUID = lookup().uid
	}
	return p, err
}

// findOrNew returns the app's store, with a new record if it has none.
func (d deployer) findOrNew(ctx context.Context, a App) (app.Store, error) {
	if d.store != nil {
		return d.store, nil
	}
	store, err := d.client.find(ctx, a)
	_, absent := errors.AsType[*NotFoundError](err)
	conflicting, nameTaken := errors.AsType[*app.NotARecordError](err)
	switch {
	case err == nil:
		return store, d.client.checkUnlocked(store, d.request)
	case absent || nameTaken:
		if problems := validation.IsDNS1123Subdomain(a.Name); len(problems) > 0 {
			return nil, fmt.Errorf("Expected app name '%s' to be a valid name for a ConfigMap: %s", a.Name, problems[0])
		}
		record := app.NewRecord(a.Namespace, a.Name, d.stamps.Nonce, a.Suffixed)
		return d.client.records.Store(record).Beside(conflicting), nil
	case errors.Is(err, errNoName):
		return nil, err
	}
	return nil, cmp.Or(d.sources.err(), err) // the mistake nearest to the user comes first
}

// read finds the app's live objects by its label, and the rest of the input by name.
func (d deployer) read(ctx context.Context, found foundApp, kinds live.Kinds, input []*resource.Object, prefetched live.Prefetched) (app.Snapshot, error) {
	found, original, err := d.client.separateCopy(ctx, found, d.stamps.Nonce)
	if err != nil {
		return app.Snapshot{}, err
	}
	naming := app.Naming{Name: found.app.Name, Suffixed: found.app.Suffixed, Labels: d.request.Labels, Input: input}
	store, err := found.store.ForDeploy(naming)
	if err != nil {
		return app.Snapshot{}, err
	}
	inventory, err := found.inventory()
	if err != nil {
		return app.Snapshot{}, err
	}
	query := d.query(ctx, found, input)
	query.Prefetched = prefetched
	snapshot := app.Snapshot{Store: store, Kinds: kinds, Inventory: inventory, Labelled: found.lister.Empty(query), Original: original}
	list := func() (err error) {
		snapshot.Labelled, err = found.lister.List(ctx, query)
		return err
	}
	getNamed := func(labelled live.Result) (err error) {
		unfound := slices.DeleteFunc(plan.Unfound(d.toLookUp(input), labelled.Objects), labelled.Unconvertible)
		snapshot.Named, err = d.client.getter(kinds).GetAll(ctx, unfound, d.request.LookupConcurrency)
		return err
	}
	switch {
	case store.IsNew() && d.request.DryRun:
		err = getNamed(live.Result{})
	case store.IsNew():
		// Nothing has the label yet. The lists only tell where watches can start.
		err = parallel.All(func() error { return getNamed(live.Result{}) }, list)
	default:
		err = list()
		if err == nil {
			err = getNamed(snapshot.Labelled)
		}
	}
	return snapshot, err
}

// query also searches the input's kinds and namespaces, but only those of the record have to be readable.
func (d deployer) query(ctx context.Context, found foundApp, input []*resource.Object) live.Query {
	managed := slices.DeleteFunc(slices.Clone(input), func(obj *resource.Object) bool { return !plan.Managed(obj) })
	wanted := live.Refs(managed...)
	namespaces := append(live.UsageOf(wanted).Namespaces, d.request.Placement.Namespace)
	query := d.request.widen(found.query(ctx, namespaces...))
	query.ExtraTypes = wanted
	query.Deployed = wanted
	query.Dispensable = func(namespace string) bool {
		return !slices.ContainsFunc(wanted, func(ref resource.Ref) bool { return ref.Namespace == namespace })
	}
	query.Cached = found.store.IsNew()
	if _, current := found.currentInventory(); current && d.request.Patch {
		query.Required = func(at live.Location) bool { return at.HoldsAny(wanted) }
	}
	return query
}

// widen adds the kinds that a request searches beyond those of the record.
func (r Request) widen(query live.Query) live.Query {
	query.AllKinds = r.AllKinds
	if r.DeleteTransient || r.AwaitTransient {
		query.ExtraKinds = []resource.GroupKind{resource.Pod}
	}
	return query
}

// toLookUp returns the input that is asked for by name if the label does not find it.
func (d deployer) toLookUp(input []*resource.Object) []*resource.Object {
	return slices.DeleteFunc(d.request.selected(input), func(obj *resource.Object) bool {
		return d.request.SkipLookup && !obj.HasAnnotation(resource.AnnotationExists)
	})
}

// planRequest reads what only some deploys need: the apps to take over from, and the owners of transient objects.
func (d deployer) planRequest(ctx context.Context, snapshot app.Snapshot, in input, namespace appNamespace) (*plan.Request, error) {
	request := &plan.Request{Stamps: d.stamps, Input: in.objects, Releasing: map[string]bool{}}
	request.HookState = snapshot.Store.Record().Hooks()
	if in.rollback != nil {
		request.VersionsWanted = in.rollback.manifests.Versions
	}
	if namespace.orphanedLabel != "" {
		request.Releasing[namespace.orphanedLabel] = true
	}
	for _, name := range d.request.TakeOverFrom {
		other, err := d.client.records.Find(ctx, d.client.resolve(d.request.App).Namespace, name)
		if err != nil {
			return nil, err
		}
		if other.Stored() {
			request.Releasing[other.Spec.LabelValue] = true
		}
	}
	var err error
	if d.request.AwaitTransient {
		request.Owners, err = d.client.getter(snapshot.Kinds).Owners(ctx, snapshot.Labelled.Objects)
	}
	return request, err
}

// check refuses a filter that leaves nothing but deletions, a stream that looks cut off, and faulty
// declarations of outputs.
func (d deployer) check(p *Plan) error {
	selectsNothing := len(p.input.objects) > 0 && len(d.request.selected(p.input.objects)) == 0
	if selectsNothing && len(p.Changes) > 0 && !d.request.AllowEmpty {
		return errEmpty
	}
	if !d.request.AllowEmpty {
		if err := validate.Streams(p.raw, p.input.files); err != nil {
			return err
		}
	}
	if _, err := outputs.Declared(p.raw.Declared); err != nil {
		return err
	}
	_, err := outputs.Declared(p.raw.Members())
	return err
}

// apply takes the lock, carries out the changes, and records what came of them.
func (d deployer) apply(ctx context.Context, r *run) (*Result, error) {
	p := r.plan
	if len(p.Changes) == 0 && p.snapshot.Store.Settled() {
		return d.refresh(ctx, r)
	}
	if err := d.createNamespace(ctx, r); err != nil {
		return nil, err
	}
	summary := plan.Summarize(p.raw.Changes)
	opening := r.opening()
	opening.Description = "update: Op: " + summary.OpCounts() + " / Wait to: " + summary.WaitCounts()
	opening.Hooks = &p.raw.Hooks.During
	opening.KeepInHistory = r.options.History >= 0
	r.openRevisions()
	r.findAuthor()
	recording, err := p.snapshot.Store.Begin(ctx, opening)
	if err != nil {
		return nil, err
	}
	r.beginRevision(recording)
	var done execution
	if len(p.Changes) > 0 {
		stopLogs := r.followLogs(ctx)
		done = r.execute(ctx, recording)
		stopLogs()
	}
	if done.err != nil && r.options.RollbackOnFailure && ctx.Err() == nil {
		return d.undo(ctx, r, recording, done)
	}
	return d.finish(ctx, r, recording, done, nil)
}

// finish records what a run left. Undone is the failure of the deploy that it has put back, if it did that.
func (d deployer) finish(ctx context.Context, r *run, recording app.Recording, done execution, undone error) (*Result, error) {
	stopped := context.Cause(ctx)
	ctx, cancel := app.WithGracePeriod(ctx)
	defer cancel()
	state, err := d.stateAfter(ctx, r, done)
	ending := r.ending(state, err, stopped)
	ending.Hooks = new(hooksAfter(r.plan.raw, done.outcomes))
	ending.Beside = r.closeRevision(execution{done.outcomes, err})
	if undone != nil {
		ending.Err = &RolledBackError{Cause: undone, Rollback: err}
		ending.RolledBack = err == nil
	}
	recorded, err := recording.Finish(ctx, ending)
	return r.result(state, recorded), err
}

// refresh is a deploy without changes. It writes only if what is stored about the app is out of date.
func (d deployer) refresh(ctx context.Context, r *run) (*Result, error) {
	state, err := d.stateAfter(ctx, r, execution{})
	if err != nil {
		return nil, err
	}
	opening := r.opening()
	ending := r.ending(state, nil, nil)
	ending.Beside = r.refreshRevisions(opening)
	recorded, err := r.plan.snapshot.Store.Refresh(ctx, opening, ending)
	if recorded.Metadata == nil {
		return nil, err
	}
	return r.result(state, recorded), err
}

// stateAfter returns what the app holds, with its outputs, and why the run failed.
func (d deployer) stateAfter(ctx context.Context, r *run, done execution) (app.State, error) {
	p := r.plan
	state := p.snapshot.After(p.raw, done.outcomes)
	declared, _ := outputs.Declared(p.raw.Members()) // check has passed them
	if done.err != nil {
		state.Inventory.Outputs = r.outputs().AfterFailure(declared, state)
		return state, done.err
	}
	var err error
	state.Inventory.Outputs, err = r.outputs().AfterSuccess(ctx, declared, state, p.raw)
	return state, err
}
