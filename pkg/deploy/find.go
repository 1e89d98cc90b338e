package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// App names an app.
type App struct {
	// Name is a name, or "label:<selector>" for an app that is whatever the selector finds and has no record.
	Name string
	// Namespace holds the app's record. It defaults to the client's.
	Namespace string
	// Previous is an earlier name, which is used if the app does not exist.
	Previous string
	// Suffixed stores the record as "<name>.apps.k14s.io".
	Suffixed bool
}

const labelPrefix = "label:"

// resolve returns the app under the name and the namespace that it goes by.
func (c *Client) resolve(a App) App {
	a.Namespace = cmp.Or(a.Namespace, c.Namespace())
	if !strings.HasPrefix(a.Name, labelPrefix) {
		a.Name = app.ShortName(a.Name)
	}
	return a
}

var errNoName = errors.New("Expected app name to be non-empty")

// find returns an app's store. It fails with a *NotFoundError for a named app without a record.
func (c *Client) find(ctx context.Context, a App) (app.Store, error) {
	a = c.resolve(a)
	if selector, isLabelApp := strings.CutPrefix(a.Name, labelPrefix); isLabelApp {
		return app.ParseLabelStore(selector)
	}
	if a.Name == "" {
		return nil, errNoName
	}
	names := []string{a.Name}
	if a.Previous != "" {
		names = append(names, a.Previous)
	}
	record, err := c.records.Find(ctx, a.Namespace, names...)
	if err != nil {
		return nil, err
	}
	if !record.Stored() {
		return nil, &NotFoundError{Name: a.Name, Namespace: a.Namespace}
	}
	return c.records.Store(record), nil
}

// findExisting is find with a hint at other namespaces, for the commands that need the app to exist.
func (c *Client) findExisting(ctx context.Context, a App) (app.Store, error) {
	store, err := c.find(ctx, a)
	if absent, ok := errors.AsType[*NotFoundError](err); ok {
		records, _, _ := c.records.List(ctx, "", "") // only a hint, and not for everyone to see
		for _, record := range records {
			if record.Name == absent.Name {
				absent.Elsewhere = append(absent.Elsewhere, record.Namespace)
			}
		}
	}
	return store, err
}

// foundApp is the first round of reads: an app's store, and what the cluster serves.
type foundApp struct {
	app     App
	store   app.Store
	catalog *cluster.Catalog
	lister  live.Lister
	// inventory waits for the stored inventory, which is read beside the lists.
	inventory func() (app.Inventory, error)
}

type finder func(context.Context, App) (app.Store, error)

func (c *Client) open(ctx context.Context, a App, find finder, options ReadOptions) (foundApp, error) {
	discovered := parallel.Start(func() (*cluster.Catalog, error) { return c.cluster.Discover(ctx) })
	// Default keeps its result, so parsing it here overlaps the first requests.
	parallel.Start(func() (*config.Config, error) { return config.Default(), nil })
	a = c.resolve(a)
	store, err := find(ctx, a)
	if err != nil {
		return foundApp{}, err
	}
	inventory := parallel.Start(func() (app.Inventory, error) { return store.ReadInventory(ctx) })
	catalog, err := discovered()
	lister := live.Lister{Options: options, Cluster: c.cluster}
	return foundApp{app: a, store: store, catalog: catalog, lister: lister, inventory: inventory}, err
}

// reopen is open for an app that has been read already.
func (c *Client) reopen(a App, store app.Store, catalog *cluster.Catalog, inventory app.Inventory, options ReadOptions) foundApp {
	return foundApp{
		app:       c.resolve(a),
		store:     store,
		catalog:   catalog,
		lister:    live.Lister{Options: options, Cluster: c.cluster},
		inventory: func() (app.Inventory, error) { return inventory, nil },
	}
}

// withAPIs returns the app with a catalog that covers its own kinds and these.
func (f foundApp) withAPIs(ctx context.Context, also live.Usage) (foundApp, error) {
	var err error
	f.catalog, err = f.lister.Discovered(ctx, f.catalog, f.store.Record().Usage().Join(also))
	return f, err
}

// query asks for the objects of the kinds that the record names. For a user who may not list
// across the cluster, it searches the record's namespaces and these.
func (f foundApp) query(ctx context.Context, namespaces ...string) live.Query {
	record := f.store.Record()
	usage := record.Usage()
	known := append(append([]string{f.app.Namespace}, usage.Namespaces...), namespaces...)
	// Only a record that davit wrote last is sure to name every namespace.
	_, writtenByDavit := record.Summary()
	return live.Query{
		Selector:     f.store.Selector(),
		Catalog:      f.catalog,
		Expected:     usage,
		Required:     f.mayHoldResources,
		Inventory:    f.knownResources,
		Dispensable:  func(string) bool { return f.lister.OnlyKnownNamespaces },
		AppNamespace: f.app.Namespace,
		Namespaces:   f.lister.Namespaces(ctx, known, writtenByDavit || f.store.IsNew()),
	}
}

// currentInventory returns the stored inventory if it follows the app's last change.
func (f foundApp) currentInventory() (app.Inventory, bool) {
	inventory, err := f.inventory()
	return inventory, err == nil && inventory.Current(f.store.Record())
}

func (f foundApp) knownResources() []resource.Ref {
	if inventory, current := f.currentInventory(); current {
		return inventory.Resources
	}
	return nil
}

func (f foundApp) mayHoldResources(at live.Location) bool {
	inventory, current := f.currentInventory()
	// After a success, the record names a namespace without resources only if that could not be read.
	unread := at.Namespace != "" && at.Namespace != f.app.Namespace && !inventory.HasResourcesIn(at.Namespace) && !f.store.Record().Spec.LastChange.Failed()
	return !current || unread || at.HoldsAny(inventory.Resources)
}

// separateCopy gives a copied record a label of its own, and returns the app that it was copied from.
func (c *Client) separateCopy(ctx context.Context, found foundApp, labelValue string) (foundApp, *app.Original, error) {
	inventory, err := found.inventory()
	if err != nil {
		return foundApp{}, nil, err
	}
	record := found.store.Record()
	original, err := c.records.OriginalOf(ctx, record, inventory)
	if original != nil {
		found.store = c.records.Store(record.Relabelled(labelValue))
	}
	return found, original, err
}

// newMasker hides what the Config says, and what the app was deployed with.
func newMasker(store app.Store, cfg *config.Config) (*mask.Masker, error) {
	stored, err := config.ParseMasks(store.Record().Masks())
	if err != nil {
		return nil, fmt.Errorf("Reading the mask rules stored with app '%s': %w", store.Record().Name, err)
	}
	return mask.New(cfg.MaskRules, stored), nil
}
