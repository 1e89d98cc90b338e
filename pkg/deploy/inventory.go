package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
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

func (t target) document(resources []resource.Ref) Inventory {
	usage := app.UsageOf(resources)
	return Inventory{App: t.Name, Namespace: t.Namespace, Label: t.selector.String(), UsedNamespaces: usage.Namespaces, UsedGroupKinds: usage.Kinds, Resources: resources}
}

// Inventory lists the metadata of the kinds that the app's record names. For kinds that the user
// may not list it goes by the inventory that the last deploy stored, and fails if there is none.
func (c *Client) Inventory(ctx context.Context, a App, options ReadOptions) (Inventory, error) {
	r, err := c.beginReading(ctx, a, options)
	if err != nil {
		return Inventory{}, err
	}
	r.survey.query.MetadataOnly = true
	r.survey.needed = func(place) bool {
		stored, err := r.stored()
		return err != nil || !stored.Current(r.record)
	}
	owned, err := r.owned(ctx)
	if err != nil {
		return Inventory{}, err
	}
	resources := refsOf(owned)
	if len(r.survey.unreadable) > 0 {
		stored, err := r.stored()
		if err != nil {
			return Inventory{}, err
		}
		resources = append(resources, slices.DeleteFunc(stored.Resources, func(ref resource.Ref) bool { return !r.survey.missed(ref) })...)
		slices.SortFunc(resources, resource.Ref.Compare)
	}
	return r.document(resources), nil
}

func (r *reading) owned(ctx context.Context) ([]*resource.Object, error) {
	objects, err := r.objects(ctx, r.survey.apis(false))
	return slices.DeleteFunc(objects, (*resource.Object).Transient), err
}

// Outputs returns an app's outputs as its last deploy left them or, if that stored none, as they are now.
// Sensitive ones come without their value.
func (c *Client) Outputs(ctx context.Context, a App) ([]app.Output, error) {
	r, err := c.findStored(ctx, a)
	if err != nil {
		return nil, err
	}
	if stored, err := r.stored(); err != nil || stored.Current(r.record) {
		return stored.Outputs, err
	}
	catalog, err := c.cluster.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.prepare(ctx, c, catalog, ReadOptions{}); err != nil {
		return nil, err
	}
	owned, err := r.owned(ctx)
	if err != nil {
		return nil, err
	}
	outputs, err := app.DeclaredOutputs(plan.Newest(owned))
	for i, output := range outputs {
		at := slices.IndexFunc(owned, func(live *resource.Object) bool { return live.Key() == output.Resource.Key() })
		outputs[i] = output.Read(owned[at], r.masker)
	}
	return outputs, err
}

// Reveal reads an output's value, sensitive or not, from the live resource with the client's own rights.
func (c *Client) Reveal(ctx context.Context, output app.Output) (app.Output, error) {
	catalog, err := c.cluster.Discover(ctx)
	if err != nil {
		return output, err
	}
	live, err := c.get(ctx, kinds{catalog: catalog}, output.Resource)
	if err != nil {
		return output, fmt.Errorf("Getting resource %s: %w", output.Resource, cluster.Describe(err))
	}
	if output.Type, output.Value = "", ""; live != nil {
		output.Type, output.Value = output.Reveal(live)
	}
	return output, nil
}
