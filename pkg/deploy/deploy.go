package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/input"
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
	d.input = request.sources().Start(ctx)
	return planWhenFree(ctx, d, request)
}

// deployer is the workflow of a deploy, and of a rollback.
type deployer struct {
	client  *Client
	request Request
	stamps  plan.Stamps
	input   input.Pending
	// store is set for a plan within a run that already holds the app's lock.
	store app.Store
	// outstanding, if set, returns what an unfinished install adds to the placed input.
	outstanding func(input []*resource.Object) []*resource.Object
}

func (c *Client) newDeployer(request Request) deployer {
	return deployer{client: c, request: request, stamps: request.stamps()}
}

// plan reads the cluster in two rounds: first the record and discovery, then the inventory and the lists.
func (d deployer) plan(ctx context.Context) (*Plan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found, err := d.client.apps.Open(ctx, d.request.App, d.findOrNew, d.request.ReadOptions)
	if err != nil {
		return nil, err
	}
	if _, err := found.Store.Label(); err != nil {
		return nil, err
	}
	return d.planAs(ctx, found, d.expectedOperation(ctx, found))
}

// planAs plans an install or an upgrade. An install that finds the app running starts over as an upgrade.
func (d deployer) planAs(ctx context.Context, found app.Found, operation hooks.Operation) (*Plan, error) {
	lookup := d.lookForNamespace(ctx, found)
	read, err := d.read(ctx, found, operation)
	if err != nil {
		return nil, err
	}
	if operation == hooks.Install && read.snapshot.TakesOver() {
		operation = hooks.Upgrade
		if d.request.Chart != nil {
			return d.planAs(ctx, found, operation)
		}
	}
	read, err = d.fitChart(ctx, found, operation, read)
	if err != nil {
		return nil, err
	}
	read.input, err = read.input.Complete(read.snapshot)
	if err != nil {
		return nil, err
	}
	defer read.input.Config.BindScripts(ctx)()
	namespace, err := d.checkNamespace(ctx, read.snapshot, read.input.Objects, lookup())
	if err != nil {
		return nil, err
	}
	read.namespaceUID = lookup().uid
	read.warnings = slices.Concat(namespace.warnings, closedNamespaces(read.snapshot, passedOver))
	request, err := d.planRequest(ctx, read.snapshot, read.input, namespace)
	if err != nil {
		return nil, err
	}
	request.Operation = operation
	return d.client.newPlan(ctx, d, d.request, read, request)
}

// read starts the lists of the app's kinds, waits for the input, and then reads what that adds.
func (d deployer) read(ctx context.Context, found app.Found, operation hooks.Operation) (reading, error) {
	prefetched := found.Lister.Prefetch(ctx, d.request.widen(found.Query(ctx)))
	release := d.release(found)
	release.IsUpgrade = operation == hooks.Upgrade
	slow := time.AfterFunc(5*time.Second, func() { d.client.cluster.ReportWait("Waiting for the input to be read or rendered") })
	in, err := d.input.Wait(ctx, release)
	slow.Stop()
	if err != nil {
		return reading{}, err
	}
	found, err = found.WithAPIs(ctx, live.UsageOf(live.Refs(in.Objects...)))
	if err != nil {
		return reading{}, err
	}
	kinds := live.NewKinds(found.Catalog, slices.Concat(d.request.previewed(), in.Objects))
	in.Objects, err = d.request.Placement.Place(in.Objects, kinds.Namespaced)
	if err != nil {
		return reading{}, err
	}
	if d.outstanding != nil {
		in.Objects = slices.Concat(in.Objects, d.outstanding(in.Objects))
	}
	schemas := d.openSchemas(ctx, found, in.Objects)
	snapshot, err := d.snapshot(ctx, found, kinds, in.Objects, prefetched)
	return reading{input: in, snapshot: snapshot, schemas: schemas}, err
}

// findOrNew returns the app's store, with a new record if it has none.
func (d deployer) findOrNew(ctx context.Context, a App) (app.Store, error) {
	if d.store != nil {
		return d.store, nil
	}
	store, err := d.client.apps.Find(ctx, a)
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
		return d.client.apps.Records().Store(record).Beside(conflicting), nil
	case errors.Is(err, app.ErrNoName):
		return nil, err
	}
	return nil, cmp.Or(d.input.Err(), err) // the mistake nearest to the user comes first
}

// snapshot finds the app's live objects by its label, and the rest of the input by name.
func (d deployer) snapshot(ctx context.Context, found app.Found, kinds live.Kinds, input []*resource.Object, prefetched live.Prefetched) (app.Snapshot, error) {
	found, original, err := d.client.apps.SeparateCopy(ctx, found, d.stamps.Nonce)
	if err != nil {
		return app.Snapshot{}, err
	}
	naming := app.Naming{Name: found.ID.Name, Suffixed: found.ID.Suffixed, Labels: d.request.Labels, Input: input}
	store, err := found.Store.ForDeploy(naming)
	if err != nil {
		return app.Snapshot{}, err
	}
	inventory, err := found.Inventory()
	if err != nil {
		return app.Snapshot{}, err
	}
	query := d.query(ctx, found, input)
	query.Prefetched = prefetched
	snapshot := app.Snapshot{Store: store, Kinds: kinds, Inventory: inventory, Labelled: found.Lister.Empty(query), Original: original}
	list := func() (err error) {
		snapshot.Labelled, err = found.Lister.List(ctx, query)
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
func (d deployer) query(ctx context.Context, found app.Found, input []*resource.Object) live.Query {
	managed := slices.DeleteFunc(slices.Clone(input), func(obj *resource.Object) bool { return !plan.Managed(obj) })
	wanted := live.Refs(managed...)
	namespaces := live.UsageOf(wanted).Namespaces
	namespaces = append(namespaces, d.request.Placement.Namespace)
	query := d.request.widen(found.Query(ctx, namespaces...))
	query.ExtraTypes = wanted
	query.Deployed = wanted
	query.Dispensable = func(namespace string) bool {
		return !slices.ContainsFunc(wanted, func(ref resource.Ref) bool { return ref.Namespace == namespace })
	}
	query.Cached = found.Store.IsNew()
	if _, current := found.CurrentInventory(); current && d.request.Patch {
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
func (d deployer) planRequest(ctx context.Context, snapshot app.Snapshot, in input.Input, namespace appNamespace) (*plan.Request, error) {
	request := &plan.Request{Stamps: d.stamps, Input: in.Objects, Releasing: map[string]string{}}
	label, _ := snapshot.Store.Label() // it has been checked, and is another for a copied record
	request.Labeller = prepare.Labeller{Config: in.Config, App: label, SkipDefaultScoping: in.SkipDefaultScoping}
	if in.Rollback != nil {
		request.VersionsWanted = in.Rollback.Manifests.Versions
	}
	if namespace.orphanedLabel != "" {
		request.Releasing[namespace.orphanedLabel] = ""
	}
	for _, name := range d.request.TakeOverFrom {
		other, err := d.client.apps.Records().Find(ctx, d.client.apps.Resolve(d.request.App).Namespace, name)
		if err != nil {
			return nil, err
		}
		if other.Stored() {
			request.Releasing[other.Spec.LabelValue] = name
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
	selectsNothing := len(p.input.Objects) > 0 && len(d.request.selected(p.input.Objects)) == 0
	if selectsNothing && len(p.Changes) > 0 && !d.request.AllowEmpty {
		return input.ErrEmpty
	}
	if !d.request.AllowEmpty {
		warnings, err := validate.Streams(p.raw, p.input.Files)
		if err != nil {
			return err
		}
		p.Warnings = append(p.Warnings, warnings...)
	}
	if _, err := outputs.Declared(p.raw.Declared); err != nil {
		return err
	}
	_, err := outputs.Declared(p.raw.Members())
	return err
}
