package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/outputs"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Inventory is what an app consists of: the resources that were deployed, without those that the
// cluster made for them.
type Inventory struct {
	App       string `json:"app"`
	Namespace string `json:"namespace"`
	// Label is the selector of the app's resources.
	Label string `json:"label"`
	// UsedNamespaces is sorted, and has "" for cluster scope.
	UsedNamespaces []string             `json:"usedNamespaces"`
	UsedGroupKinds []resource.GroupKind `json:"usedGroupKinds"`
	Resources      []resource.Ref       `json:"resources"`
}

func newInventory(a App, store app.Store, resources []resource.Ref) Inventory {
	usage := live.UsageOf(resources)
	return Inventory{
		App:            a.Name,
		Namespace:      a.Namespace,
		Label:          store.Selector().String(),
		UsedNamespaces: usage.Namespaces,
		UsedGroupKinds: usage.Kinds,
		Resources:      resources,
	}
}

// Inventory lists the metadata of the kinds that the app's record names. For kinds that the user
// may not list it goes by the inventory that the last deploy stored, and fails if there is none.
func (c *Client) Inventory(ctx context.Context, a App, options ReadOptions) (Inventory, error) {
	found, err := c.openExisting(ctx, a, options)
	if err != nil {
		return Inventory{}, err
	}
	query := found.query(ctx)
	query.MetadataOnly = true
	query.Required = func(live.Location) bool {
		_, current := found.currentInventory()
		return !current
	}
	result, _, err := found.list(ctx, query)
	if err != nil {
		return Inventory{}, err
	}
	resources := live.Refs(slices.DeleteFunc(result.Objects, (*resource.Object).Transient)...)
	if len(result.Unreadable) > 0 {
		stored, err := found.inventory()
		if err != nil {
			return Inventory{}, err
		}
		missed := slices.DeleteFunc(stored.Resources, func(ref resource.Ref) bool { return !result.Missed(ref) })
		resources = append(resources, missed...)
		slices.SortFunc(resources, resource.Ref.Compare)
	}
	return newInventory(found.app, found.store, resources), nil
}

// Outputs returns an app's outputs as its last deploy left them or, if that stored none, as they are now.
// Sensitive ones come without their value.
func (c *Client) Outputs(ctx context.Context, a App) ([]app.Output, error) {
	store, err := c.findExisting(ctx, a)
	if err != nil {
		return nil, err
	}
	stored, err := store.ReadInventory(ctx)
	if err != nil || stored.Current(store.Record()) {
		return stored.Outputs, err
	}
	catalog, err := c.cluster.Discover(ctx)
	if err != nil {
		return nil, err
	}
	found, err := c.reopen(a, store, catalog, stored, ReadOptions{}).withAPIs(ctx, live.Usage{})
	if err != nil {
		return nil, err
	}
	result, masker, err := found.list(ctx, found.query(ctx))
	if err != nil {
		return nil, err
	}
	return outputs.Live(slices.DeleteFunc(result.Objects, (*resource.Object).Transient), masker)
}

// Reveal reads an output's value, sensitive or not, from the live resource with the client's own rights.
func (c *Client) Reveal(ctx context.Context, output app.Output) (app.Output, error) {
	catalog, err := c.cluster.Discover(ctx)
	if err != nil {
		return output, err
	}
	obj, err := c.getter(live.NewKinds(catalog, nil)).Get(ctx, output.Resource)
	if err != nil {
		return output, fmt.Errorf("Getting resource %s: %w", output.Resource, cluster.Describe(err))
	}
	return outputs.Reveal(output, obj), nil
}
