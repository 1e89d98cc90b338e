package inspect

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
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

// ReadOptions say how an app's resources are searched for.
type ReadOptions = live.Options

// Options narrow an inspection.
type Options struct {
	ReadOptions
	Filter *resource.Filter
	// Kinds, if set, are the only ones searched.
	Kinds []resource.GroupKind
}

// Inspect searches every kind for an app's objects, and masks their secret values. It fails if a
// kind that the app uses cannot be listed.
func (r Reader) Inspect(ctx context.Context, id app.ID, options Options) (Inspection, error) {
	inspection, err := r.InspectUnmasked(ctx, id, options)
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
func (r Reader) InspectUnmasked(ctx context.Context, id app.ID, options Options) (Inspection, error) {
	found, err := r.apps.OpenExisting(ctx, id, options.ReadOptions)
	if err != nil {
		return Inspection{}, err
	}
	query := found.Query(ctx)
	query.AllKinds = true
	query.OnlyKinds = options.Kinds
	result, masker, err := found.List(ctx, query)
	if err != nil {
		return Inspection{}, err
	}
	children, err := live.ListChildren(ctx, r.cluster, live.UnlabelledWorkloads(result.Objects), childAPIs(found.Catalog, options.Kinds)...)
	if err != nil {
		return Inspection{}, err
	}
	masker.Learn(children...)
	objects := plan.Distinct(append(result.Objects, children...))
	objects = slices.DeleteFunc(objects, func(obj *resource.Object) bool { return !options.Filter.Matches(obj) })
	slices.SortFunc(objects, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	return Inspection{Objects: objects, Masker: masker, Warnings: result.Warnings}, nil
}

// childAPIs returns the kinds that workloads create. If only is set, they have to be among it.
func childAPIs(catalog *cluster.Catalog, only []resource.GroupKind) []cluster.API {
	var apis []cluster.API
	for _, kind := range []resource.GroupKind{resource.ReplicaSet, resource.Pod} {
		api, served := catalog.Preferred(kind)
		if served && (only == nil || slices.Contains(only, kind)) {
			apis = append(apis, api)
		}
	}
	return apis
}

// AllMetadataUnmasked returns the metadata of every object on the cluster that the user may list.
// Annotations can hold secret values.
func (r Reader) AllMetadataUnmasked(ctx context.Context) (Inspection, error) {
	everything := func(context.Context, app.ID) (app.Store, error) { return app.NewLabelStore(labels.Everything()), nil }
	found, err := r.apps.Open(ctx, app.ID{}, everything, live.Options{})
	if err != nil {
		return Inspection{}, err
	}
	if err := found.Catalog.FailureIn(func(string) bool { return true }); err != nil {
		return Inspection{}, err
	}
	query := found.Query(ctx)
	query.MetadataOnly = true
	result, masker, err := found.List(ctx, query)
	if len(result.Unreadable) > 0 {
		result.Warnings = append(result.Warnings, "You may not list every kind in every namespace, so some resources are not counted")
	}
	return Inspection{Objects: result.Objects, Masker: masker, Warnings: result.Warnings}, err
}

// Logs calls show, one call at a time, with each line. Values that the app masks are hidden.
func (r Reader) Logs(ctx context.Context, id app.ID, options logs.Options, show func(logs.Line)) error {
	found, err := r.apps.OpenExisting(ctx, id, live.Options{})
	if err != nil {
		return err
	}
	// The app's other objects are read only to learn their masked values, as far as the user may see them.
	query := found.Query(ctx)
	query.AllKinds = query.Expected.Kinds == nil
	query.Expected = query.Expected.Join(live.Usage{Kinds: []resource.GroupKind{resource.Pod, resource.Secret}})
	query.Required = func(at live.Location) bool { return at.Kind == resource.Pod }
	result, masker, err := found.List(ctx, query)
	if err != nil {
		return err
	}
	scope := live.Scope{Namespaces: query.Namespaces, PerNamespace: result.PerNamespace}
	source := logs.Source{Cluster: r.cluster, Selector: query.Selector, Scope: scope, Masker: masker, Unlabelled: live.UnlabelledWorkloads(result.Objects)}
	pods, err := live.ListChildren(ctx, r.cluster, source.Unlabelled, cluster.Pods)
	if err != nil {
		return err
	}
	masker.Learn(pods...)
	return logs.Show(ctx, source, append(result.Objects, pods...), options, show)
}
