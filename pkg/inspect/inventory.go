package inspect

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

// NewInventory returns the inventory of an app with these resources.
func NewInventory(id app.ID, store app.Store, resources []resource.Ref) Inventory {
	usage := live.UsageOf(resources)
	return Inventory{
		App:            id.Name,
		Namespace:      id.Namespace,
		Label:          store.Selector().String(),
		UsedNamespaces: usage.Namespaces,
		UsedGroupKinds: usage.Kinds,
		Resources:      resources,
	}
}

// Inventory lists the metadata of the kinds that the app's record names. For kinds that the user
// may not list it goes by the inventory that the last deploy stored, and fails if there is none.
func (r Reader) Inventory(ctx context.Context, id app.ID, options live.Options) (Inventory, error) {
	found, err := r.apps.OpenExisting(ctx, id, options)
	if err != nil {
		return Inventory{}, err
	}
	query := found.Query(ctx)
	query.MetadataOnly = true
	query.Required = func(live.Location) bool {
		_, current := found.CurrentInventory()
		return !current
	}
	result, _, err := found.List(ctx, query)
	if err != nil {
		return Inventory{}, err
	}
	resources := live.Refs(slices.DeleteFunc(result.Objects, (*resource.Object).Transient)...)
	if len(result.Unreadable) > 0 {
		stored, err := found.Inventory()
		if err != nil {
			return Inventory{}, err
		}
		missed := slices.DeleteFunc(stored.Resources, func(ref resource.Ref) bool { return !result.Missed(ref) })
		resources = append(resources, missed...)
		slices.SortFunc(resources, resource.Ref.Compare)
	}
	return NewInventory(found.ID, found.Store, resources), nil
}

// Outputs returns an app's outputs as its last deploy left them or, if that stored none, as they are now.
// Sensitive ones come without their value.
func (r Reader) Outputs(ctx context.Context, id app.ID) ([]app.Output, error) {
	store, err := r.apps.FindExisting(ctx, id)
	if err != nil {
		return nil, err
	}
	stored, err := store.ReadInventory(ctx)
	if err != nil || stored.Current(store.Record()) {
		return stored.Outputs, err
	}
	catalog, err := r.cluster.Discover(ctx)
	if err != nil {
		return nil, err
	}
	found, err := r.apps.Reopen(id, store, catalog, stored, live.Options{}).WithAPIs(ctx, live.Usage{})
	if err != nil {
		return nil, err
	}
	result, masker, err := found.List(ctx, found.Query(ctx))
	if err != nil {
		return nil, err
	}
	return outputs.Live(slices.DeleteFunc(result.Objects, (*resource.Object).Transient), masker)
}

// Reveal reads an output's value, sensitive or not, from the live resource with the client's own rights.
func (r Reader) Reveal(ctx context.Context, output app.Output) (app.Output, error) {
	catalog, err := r.cluster.Discover(ctx)
	if err != nil {
		return output, err
	}
	obj, err := live.Getter{Cluster: r.cluster, Kinds: live.NewKinds(catalog, nil)}.Get(ctx, output.Resource)
	if err != nil {
		return output, fmt.Errorf("Getting resource %s: %w", output.Resource, cluster.Describe(err))
	}
	return outputs.Reveal(output, obj), nil
}
