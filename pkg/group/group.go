// Package group reads what a plan needs to know of the other apps of its group.
package group

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Group is several apps that are deployed as one. Deleting one of them is guarded as a prune is,
// no change prunes or takes along what the input of another names, and an object that moves from one
// input to another is handed over in place.
type Group struct {
	// Name is the value of the group label on the apps' records. Without it, no app takes from another.
	Name string
	// Inputs has a file or a folder for each of the group's other apps.
	Inputs []string
	// Placement's Namespace defaults to the request's.
	Placement prepare.Placement
	// Previewed has the CRDs and Namespaces that the dry runs of earlier apps would have written. A
	// dry run plans as if they had.
	Previewed []*resource.Object
	// Taken has all the objects that those dry runs would have written.
	Taken map[resource.Key]bool
}

// Reader reads the group of one app.
type Reader struct {
	Group   *Group
	Cluster *cluster.Client
	// AppNamespace holds the records, and Namespace is the default of the app's own input.
	AppNamespace, Namespace string
	// Snapshot and Input are the app's.
	Snapshot app.Snapshot
	Input    []*resource.Object
}

// OtherInputs returns what the group's other apps deploy.
func (g Reader) OtherInputs(ctx context.Context) ([]*resource.Object, error) {
	group := g.Group
	inputs, err := parallel.Map(group.Inputs, func(path string) ([]*resource.Object, error) {
		in, err := input.Sources{Files: []string{path}, AllowEmpty: true}.Read(ctx)
		return in.Objects, err
	})
	if err != nil {
		return nil, err
	}
	kinds := live.NewKinds(g.Snapshot.Kinds.Catalog, slices.Concat(g.Input, slices.Concat(inputs...)))
	// An operator that is still to be deployed may bring a kind.
	scopes := func(apiVersion, kind string) (bool, bool) {
		namespaced, known := kinds.Namespaced(apiVersion, kind)
		return namespaced || !known, true
	}
	placement := group.Placement
	placement.Namespace = cmp.Or(placement.Namespace, g.Namespace, g.Cluster.Namespace())
	placed, err := parallel.Map(inputs, func(objects []*resource.Object) ([]*resource.Object, error) {
		return placement.Place(objects, scopes)
	})
	return slices.Concat(placed...), err
}

// Read returns the group, and the versions that other apps hold of the input's versioned resources.
// It reads nothing unless an object may be leaving the app or joining it.
func (g Reader) Read(ctx context.Context) (group plan.Group, versions []*resource.Object, err error) {
	group.Taken = g.Group.Taken
	unversioned := plan.WithoutVersions(g.Input, g.Snapshot.Labelled.Objects)
	inAnApp := func(obj *resource.Object) bool {
		_, labelled := obj.Label(resource.LabelApp)
		return labelled
	}
	if len(unversioned) > 0 || slices.ContainsFunc(g.Snapshot.Named, inAnApp) {
		group.Labels, err = g.labels(ctx)
		if err != nil {
			return plan.Group{}, nil, err
		}
	}
	if len(group.Labels) == 0 && !plan.HasUnnamed(g.Input, g.Snapshot.Labelled.Objects) {
		return group, nil, nil
	}
	group.Input, err = g.OtherInputs(ctx)
	if err != nil || len(group.Labels) == 0 {
		return group, nil, err
	}
	versions, err = g.versions(ctx, unversioned, group.Labels)
	return group, versions, err
}

// labels returns the label values of the group's apps.
func (g Reader) labels(ctx context.Context) (map[string]bool, error) {
	if g.Group.Name == "" {
		return nil, nil
	}
	member := resource.Label{Key: resource.LabelAppGroup, Value: g.Group.Name}
	records, _, err := app.Records{Cluster: g.Cluster}.List(ctx, g.AppNamespace, member.String())
	if err != nil {
		return nil, fmt.Errorf("Listing apps: %w", err)
	}
	labels := map[string]bool{}
	for _, record := range records {
		labels[record.Label().Value] = true
	}
	return labels, nil
}

// versions finds versioned resources by label, as their numbers are not known.
func (g Reader) versions(ctx context.Context, inputs []*resource.Object, labels map[string]bool) ([]*resource.Object, error) {
	selector := fmt.Sprintf("%s in (%s)", resource.LabelApp, strings.Join(resource.SortedKeys(labels), ","))
	wanted := map[resource.Key]bool{}
	var queries []cluster.Query
	for _, obj := range inputs {
		wanted[obj.Key()] = true
		api, served := g.Snapshot.Kinds.API(obj.Ref())
		listed := func(query cluster.Query) bool {
			return query.API.APIVersion == api.APIVersion && query.API.Kind == api.Kind && query.Namespace == obj.Namespace()
		}
		if served && !slices.ContainsFunc(queries, listed) {
			queries = append(queries, cluster.Query{API: api, Namespace: obj.Namespace(), Labels: selector})
		}
	}
	lists := make([][]*resource.Object, len(queries))
	err := parallel.Each(queries, cluster.MaxInFlight, func(i int, query cluster.Query) error {
		list, err := g.Cluster.List(ctx, query)
		if err != nil {
			return fmt.Errorf("Listing the versions of %s resources: %w", query.API.Kind, err)
		}
		lists[i] = list.Items
		return nil
	})
	named := map[resource.Key]bool{}
	for _, obj := range g.Snapshot.Named {
		named[obj.Key()] = true
	}
	return slices.DeleteFunc(slices.Concat(lists...), func(obj *resource.Object) bool {
		base, _, versioned := prepare.SplitVersion(obj)
		return !versioned || !wanted[base] || named[obj.Key()]
	}), err
}
