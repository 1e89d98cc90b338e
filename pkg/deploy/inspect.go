package deploy

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/logs"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Inspection is an app's live objects, sorted, those that the cluster made for it included.
type Inspection struct {
	Objects []*resource.Object
	// Masker hides the app's secret values in other text and objects.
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

// openExisting is open for the commands that only read.
func (c *Client) openExisting(ctx context.Context, a App, options ReadOptions) (foundApp, error) {
	found, err := c.open(ctx, a, c.findExisting, options)
	if err != nil {
		return foundApp{}, err
	}
	return found.withAPIs(ctx, live.Usage{})
}

// list returns each object once, sorted, and a masker that knows their secret values.
func (f foundApp) list(ctx context.Context, query live.Query) (live.Result, *mask.Masker, error) {
	masker, err := newMasker(f.store, config.Default())
	if err != nil {
		return live.Result{}, nil, err
	}
	result, err := f.lister.List(ctx, query)
	result.Objects = plan.Distinct(result.Objects)
	slices.SortFunc(result.Objects, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	masker.Learn(result.Objects...)
	return result, masker, err
}

// Inspect searches every kind for an app's objects, and masks their secret values. It fails if a
// kind that the app uses cannot be listed.
func (c *Client) Inspect(ctx context.Context, a App, options InspectOptions) (Inspection, error) {
	inspection, err := c.InspectUnmasked(ctx, a, options)
	if err != nil {
		return Inspection{}, err
	}
	view := inspection.Masker.View()
	for i, obj := range inspection.Objects {
		// In kapp's copy of the input, a masked field may have a value that the object no longer has.
		inspection.Objects[i] = view.Hide(obj.Without("metadata", "annotations", resource.AnnotationOriginal))
	}
	return inspection, nil
}

// InspectUnmasked is Inspect with the secret values. Do not print or store its objects.
func (c *Client) InspectUnmasked(ctx context.Context, a App, options InspectOptions) (Inspection, error) {
	found, err := c.openExisting(ctx, a, options.ReadOptions)
	if err != nil {
		return Inspection{}, err
	}
	query := found.query(ctx)
	query.AllKinds = true
	query.OnlyKinds = options.Kinds
	result, masker, err := found.list(ctx, query)
	objects := slices.DeleteFunc(result.Objects, func(obj *resource.Object) bool { return !options.Filter.Matches(obj) })
	return Inspection{Objects: objects, Masker: masker, Warnings: result.Warnings}, err
}

// AllMetadataUnmasked returns the metadata of every object on the cluster that the user may list.
// Annotations can hold secret values.
func (c *Client) AllMetadataUnmasked(ctx context.Context) (Inspection, error) {
	everything := func(context.Context, App) (app.Store, error) { return app.NewLabelStore(labels.Everything()), nil }
	found, err := c.open(ctx, App{}, everything, ReadOptions{})
	if err != nil {
		return Inspection{}, err
	}
	if err := found.catalog.FailureIn(func(string) bool { return true }); err != nil {
		return Inspection{}, err
	}
	query := found.query(ctx)
	query.MetadataOnly = true
	result, masker, err := found.list(ctx, query)
	if len(result.Unreadable) > 0 {
		result.Warnings = append(result.Warnings, "You may not list every kind in every namespace, so some resources are not counted")
	}
	return Inspection{Objects: result.Objects, Masker: masker, Warnings: result.Warnings}, err
}

// LogOptions select the logs of an app's Pods.
type LogOptions = logs.Options

// LogLine is a line of a container's log with its prefix, or a remark on that log.
type LogLine = logs.Line

// Logs calls show, one call at a time, with each line. Values that the app masks are hidden.
func (c *Client) Logs(ctx context.Context, a App, options LogOptions, show func(LogLine)) error {
	found, err := c.openExisting(ctx, a, ReadOptions{})
	if err != nil {
		return err
	}
	// The app's other objects are read only to learn their masked values, as far as the user may see them.
	query := found.query(ctx)
	query.AllKinds = query.Expected.Kinds == nil
	query.Expected = query.Expected.Join(live.Usage{Kinds: []resource.GroupKind{resource.Pod, resource.Secret}})
	query.Required = func(at live.Location) bool { return at.Kind == resource.Pod }
	result, masker, err := found.list(ctx, query)
	if err != nil {
		return err
	}
	scope := live.Scope{Namespaces: query.Namespaces, PerNamespace: result.PerNamespace}
	source := logs.Source{Cluster: c.cluster, Selector: query.Selector, Scope: scope, Masker: masker}
	return logs.Show(ctx, source, result.Objects, options, show)
}
