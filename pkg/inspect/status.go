package inspect

import (
	"context"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/status"
)

// A status says what it could not read, and does not fail for it.
var statusReads = live.Options{IgnoreFailingAPIs: true}

func nothingRequired(live.Location) bool { return false }

// Status judges one app without its manifests. It only reads.
func (r Reader) Status(ctx context.Context, id app.ID) (status.App, error) {
	found, err := r.apps.OpenExisting(ctx, id, statusReads)
	if err != nil {
		return status.App{}, err
	}
	query := found.Query(ctx)
	query.Required = nothingRequired
	list := func(only []resource.GroupKind) ([]live.Result, error) {
		result, err := found.Lister.List(ctx, query.Only(only))
		return []live.Result{result}, err
	}
	inventories := func() ([]app.Inventory, error) {
		inventory, err := found.Inventory()
		return []app.Inventory{inventory}, err
	}
	subjects := []status.Subject{{Name: found.ID.Name, Namespace: found.ID.Namespace, Record: found.Store.Record()}}
	statuses, err := r.check(ctx, subjects, found.Catalog, inventories, list)
	if err != nil {
		return status.App{}, err
	}
	return statuses[0], nil
}

// Statuses judges many apps with one list for each kind. It also returns a warning for each record that is damaged.
func (r Reader) Statuses(ctx context.Context, options ListOptions) (statuses []status.App, warnings []string, err error) {
	discovered := parallel.Start(func() (*cluster.Catalog, error) { return r.cluster.Discover(ctx) })
	records, warnings, err := r.listRecords(ctx, options)
	if err != nil || len(records) == 0 {
		return []status.App{}, warnings, err
	}
	inventories := parallel.Start(func() ([]app.Inventory, error) {
		return r.apps.Records().ReadInventories(ctx, r.namespaceOf(options), records)
	})
	catalog, err := discovered()
	if err != nil {
		return nil, nil, err
	}
	list := func(only []resource.GroupKind) ([]live.Result, error) {
		query := live.Query{Catalog: catalog, Required: nothingRequired}
		return app.ListMany(ctx, live.Lister{Options: statusReads, Cluster: r.cluster}, query.Only(only), records)
	}
	subjects := make([]status.Subject, len(records))
	for i, record := range records {
		subjects[i] = status.Subject{Name: record.Name, Namespace: record.Namespace, Record: record}
	}
	statuses, err = r.check(ctx, subjects, catalog, inventories, list)
	return statuses, warnings, err
}

// listEach returns the objects of each app: those of its own kinds, or only of these.
type listEach func(only []resource.GroupKind) ([]live.Result, error)

func (r Reader) check(ctx context.Context, subjects []status.Subject, catalog *cluster.Catalog, inventories func() ([]app.Inventory, error), list listEach) ([]status.App, error) {
	labelled, err := list(nil)
	if err != nil {
		return nil, err
	}
	stored, err := inventories()
	if err != nil {
		return nil, err
	}
	for i := range subjects {
		subjects[i].Labelled = labelled[i]
		subjects[i].Inventory = stored[i]
	}
	autoscalers := func(namespaces []string) (map[string][]*resource.Object, error) {
		return live.Autoscalers(ctx, r.cluster, catalog, namespaces)
	}
	return status.Check(ctx, subjects, status.Reader{Children: list, Autoscalers: autoscalers}, r.cluster.Now())
}
