package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Found is the first round of reads: an app's store, and what the cluster serves.
type Found struct {
	ID      ID
	Store   Store
	Catalog *cluster.Catalog
	Lister  live.Lister
	// Inventory waits for the stored inventory, which is read beside the lists.
	Inventory func() (Inventory, error)
}

// Open finds an app, by Find or something like it, and starts to read its inventory.
func (s Finder) Open(ctx context.Context, id ID, find func(context.Context, ID) (Store, error), options live.Options) (Found, error) {
	discovered := parallel.Start(func() (*cluster.Catalog, error) { return s.Cluster.Discover(ctx) })
	// Default keeps its result, so parsing it here overlaps the first requests.
	parallel.Start(func() (*config.Config, error) { return config.Default(), nil })
	id = s.Resolve(id)
	store, err := find(ctx, id)
	if err != nil {
		return Found{}, err
	}
	inventory := parallel.Start(func() (Inventory, error) { return store.ReadInventory(ctx) })
	catalog, err := discovered()
	lister := live.Lister{Options: options, Cluster: s.Cluster}
	return Found{ID: id, Store: store, Catalog: catalog, Lister: lister, Inventory: inventory}, err
}

// Reopen is Open for an app that has been read already.
func (s Finder) Reopen(id ID, store Store, catalog *cluster.Catalog, inventory Inventory, options live.Options) Found {
	return Found{
		ID:        s.Resolve(id),
		Store:     store,
		Catalog:   catalog,
		Lister:    live.Lister{Options: options, Cluster: s.Cluster},
		Inventory: func() (Inventory, error) { return inventory, nil },
	}
}

// WithAPIs returns the app with a catalog that covers its own kinds and these.
func (f Found) WithAPIs(ctx context.Context, also live.Usage) (Found, error) {
	var err error
	f.Catalog, err = f.Lister.Discovered(ctx, f.Catalog, f.Store.Record().Usage().Join(also))
	return f, err
}

// Query asks for the objects of the kinds that the record names. For a user who may not list
// across the cluster, it searches the record's namespaces and these.
func (f Found) Query(ctx context.Context, namespaces ...string) live.Query {
	record := f.Store.Record()
	usage := record.Usage()
	known := append(append([]string{f.ID.Namespace}, usage.Namespaces...), namespaces...)
	// Only a record that davit wrote last is sure to name every namespace.
	_, writtenByDavit := record.Summary()
	return live.Query{
		Selector:     f.Store.Selector(),
		Catalog:      f.Catalog,
		Expected:     usage,
		Required:     f.mayHoldResources,
		Inventory:    f.knownResources,
		Dispensable:  func(string) bool { return f.Lister.OnlyKnownNamespaces },
		AppNamespace: f.ID.Namespace,
		Namespaces:   f.Lister.Namespaces(ctx, known, writtenByDavit || f.Store.IsNew()),
	}
}

// CurrentInventory returns the stored inventory if it follows the app's last change.
func (f Found) CurrentInventory() (Inventory, bool) {
	inventory, err := f.Inventory()
	return inventory, err == nil && inventory.Current(f.Store.Record())
}

func (f Found) knownResources() []resource.Ref {
	if inventory, current := f.CurrentInventory(); current {
		return inventory.Resources
	}
	return nil
}

func (f Found) mayHoldResources(at live.Location) bool {
	inventory, current := f.CurrentInventory()
	// After a success, the record names a namespace without resources only if that could not be read.
	unread := at.Namespace != "" && at.Namespace != f.ID.Namespace && !inventory.HasResourcesIn(at.Namespace) && !f.Store.Record().Spec.LastChange.Failed()
	return !current || unread || at.HoldsAny(inventory.Resources)
}

// SeparateCopy gives a copied record a label of its own, and returns the app that it was copied from.
func (s Finder) SeparateCopy(ctx context.Context, found Found, labelValue string) (Found, *Original, error) {
	inventory, err := found.Inventory()
	if err != nil {
		return Found{}, nil, err
	}
	record := found.Store.Record()
	original, err := s.Records().OriginalOf(ctx, record, inventory)
	if original != nil {
		found.Store = s.Records().Store(record.Relabelled(labelValue))
	}
	return found, original, err
}

// NewMasker hides what the Config says, and what the app was deployed with.
func NewMasker(store Store, cfg *config.Config) (*mask.Masker, error) {
	stored, err := config.ParseMasks(store.Record().Masks())
	if err != nil {
		return nil, fmt.Errorf("Reading the mask rules stored with app '%s': %w", store.Record().Name, err)
	}
	return mask.New(cfg.MaskRules, stored), nil
}

// OpenExisting is Open for the commands that only read.
func (s Finder) OpenExisting(ctx context.Context, id ID, options live.Options) (Found, error) {
	found, err := s.Open(ctx, id, s.FindExisting, options)
	if err != nil {
		return Found{}, err
	}
	return found.WithAPIs(ctx, live.Usage{})
}

// List returns each object once, sorted, and a masker that knows their secret values.
func (f Found) List(ctx context.Context, query live.Query) (live.Result, *mask.Masker, error) {
	masker, err := NewMasker(f.Store, config.Default())
	if err != nil {
		return live.Result{}, nil, err
	}
	result, err := f.Lister.List(ctx, query)
	result.Objects = plan.Distinct(result.Objects)
	slices.SortFunc(result.Objects, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	masker.Learn(result.Objects...)
	return result, masker, err
}
