package deploy

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Inspection is an app's live objects, those that the cluster made for it included.
type Inspection struct {
	// Objects are sorted, and not masked.
	Objects  []*resource.Object
	Masker   *mask.Masker
	Warnings []string
}

// InspectOptions narrow an inspection.
type InspectOptions struct {
	ReadOptions
	Filter *resource.Filter
	// Kinds, if set, are the only ones searched.
	Kinds []resource.GroupKind
}

// reading is an app that exists, with what it takes to search for its objects.
type reading struct {
	target
	survey *survey
	masker *mask.Masker
	stored func() (app.Inventory, error)
}

func (c *Client) beginReading(ctx context.Context, a App, options ReadOptions) (*reading, error) {
	discover := parallel.Start(func() (*cluster.Catalog, error) { return c.cluster.Discover(ctx) })
	// Default keeps its result, so parsing it here overlaps the first requests.
	parallel.Start(func() (*config.Config, error) { return config.Default(), nil })
	r, err := c.findStored(ctx, a)
	if err != nil {
		return nil, err
	}
	catalog, err := discover()
	if err != nil {
		return nil, err
	}
	return r, r.prepare(ctx, c, catalog, options)
}

// findStored finds an app and begins to read its inventory. Searching needs prepare as well.
func (c *Client) findStored(ctx context.Context, a App) (*reading, error) {
	t, err := c.existing(ctx, a)
	if err != nil {
		return nil, err
	}
	return &reading{target: t, stored: parallel.Start(func() (app.Inventory, error) { return c.store.ReadInventory(ctx, t.record) })}, nil
}

func (r *reading) prepare(ctx context.Context, c *Client, catalog *cluster.Catalog, options ReadOptions) (err error) {
	r.survey = c.newSurvey(ctx, catalog, r.target, options)
	r.survey.needed = func(at place) bool {
		stored, err := r.stored()
		return err != nil || !stored.Current(r.record) || neededBy(stored.Resources)(at)
	}
	if r.masker, err = r.target.masker(config.Default()); err != nil {
		return err
	}
	return r.survey.awaitAPIs(ctx, r.survey.used)
}

func (r *reading) objects(ctx context.Context, apis []cluster.API) ([]*resource.Object, error) {
	found, err := r.survey.collect(ctx, apis)
	found = plan.Distinct(slices.DeleteFunc(found, func(obj *resource.Object) bool { return !r.belongs(obj) }))
	slices.SortFunc(found, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	r.masker.Learn(found...)
	return found, err
}

// Inspect searches every kind for an app's objects. It fails if a kind that the app uses cannot be listed.
func (c *Client) Inspect(ctx context.Context, a App, options InspectOptions) (Inspection, error) {
	r, err := c.beginReading(ctx, a, options.ReadOptions)
	if err != nil {
		return Inspection{}, err
	}
	apis := slices.DeleteFunc(r.survey.apis(true), func(api cluster.API) bool {
		return options.Kinds != nil && !slices.Contains(options.Kinds, api.GroupKind())
	})
	objects, err := r.objects(ctx, apis)
	objects = slices.DeleteFunc(objects, func(obj *resource.Object) bool { return !options.Filter.Matches(obj) })
	return Inspection{Objects: objects, Masker: r.masker, Warnings: r.survey.warnings}, err
}

// Everything returns the metadata of every object on the cluster that the user may list.
func (c *Client) Everything(ctx context.Context) (Inspection, error) {
	catalog, err := c.cluster.Discover(ctx)
	if err == nil {
		err = catalog.FailureIn(func(string) bool { return true })
	}
	if err != nil {
		return Inspection{}, err
	}
	t := target{App: App{Namespace: c.Namespace()}, selector: labels.Everything(), byLabel: true}
	r := reading{target: t, survey: c.newSurvey(ctx, catalog, t, ReadOptions{}), masker: mask.New(config.Default().MaskRules)}
	r.survey.query.MetadataOnly = true
	objects, err := r.objects(ctx, r.survey.apis(true))
	if len(r.survey.unreadable) > 0 {
		r.survey.warnings = append(r.survey.warnings, "You may not list every kind in every namespace, so some resources are not counted")
	}
	return Inspection{Objects: objects, Masker: r.masker, Warnings: r.survey.warnings}, err
}
