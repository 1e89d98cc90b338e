package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/status"
)

// Status is an app's health, drift and last deploy.
type Status = status.App

// A status says what it could not read, and does not fail for it.
var statusReads = ReadOptions{IgnoreFailingAPIs: true}

func nothingRequired(live.Location) bool { return false }

// Status judges one app without its manifests. It only reads.
func (c *Client) Status(ctx context.Context, a App) (Status, error) {
	found, err := c.openExisting(ctx, a, statusReads)
	if err != nil {
		return Status{}, err
	}
	query := found.query(ctx)
	query.Required = nothingRequired
	list := func(only []resource.GroupKind) ([]live.Result, error) {
		result, err := found.lister.List(ctx, query.Only(only))
		return []live.Result{result}, err
	}
	inventories := func() ([]app.Inventory, error) {
		inventory, err := found.inventory()
		return []app.Inventory{inventory}, err
	}
	subjects := []status.Subject{{Name: found.app.Name, Namespace: found.app.Namespace, Record: found.store.Record()}}
	statuses, err := c.check(ctx, subjects, found.catalog, inventories, list)
	if err != nil {
		return Status{}, err
	}
	return statuses[0], nil
}

// Statuses judges many apps with one list for each kind. It also returns a warning for each record that is damaged.
func (c *Client) Statuses(ctx context.Context, options ListOptions) (statuses []Status, warnings []string, err error) {
	discovered := parallel.Start(func() (*cluster.Catalog, error) { return c.cluster.Discover(ctx) })
	records, warnings, err := c.listRecords(ctx, options)
	if err != nil || len(records) == 0 {
		return []Status{}, warnings, err
	}
	inventories := parallel.Start(func() ([]app.Inventory, error) {
		return c.records.ReadInventories(ctx, c.namespaceOf(options), records)
	})
	catalog, err := discovered()
	if err != nil {
		return nil, nil, err
	}
	list := func(only []resource.GroupKind) ([]live.Result, error) {
		query := live.Query{Catalog: catalog, Required: nothingRequired}
		return app.ListMany(ctx, live.Lister{Options: statusReads, Cluster: c.cluster}, query.Only(only), records)
	}
	subjects := make([]status.Subject, len(records))
	for i, record := range records {
		subjects[i] = status.Subject{Name: record.Name, Namespace: record.Namespace, Record: record}
	}
	statuses, err = c.check(ctx, subjects, catalog, inventories, list)
	return statuses, warnings, err
}

// listEach returns the objects of each app: those of its own kinds, or only of these.
type listEach func(only []resource.GroupKind) ([]live.Result, error)

func (c *Client) check(ctx context.Context, subjects []status.Subject, catalog *cluster.Catalog, inventories func() ([]app.Inventory, error), list listEach) ([]Status, error) {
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
		return live.Autoscalers(ctx, c.cluster, catalog, namespaces)
	}
	return status.Check(ctx, subjects, status.Reader{Children: list, Autoscalers: autoscalers}, c.cluster.Now())
}
