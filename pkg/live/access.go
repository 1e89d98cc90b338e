package live

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// ForbiddenError says that the user may not list a kind that the app uses.
type ForbiddenError struct {
	Location
	// NoAccess says that the user may list nothing at all in that namespace.
	NoAccess bool
	cause    error
}

func (e *ForbiddenError) Error() string {
	return fmt.Sprintf("Cannot list %s, a kind that the app uses, so what it holds is unknown: %s", e.Kind, e.cause)
}

func (e *ForbiddenError) Unwrap() error { return e.cause }

// checkForbidden fails for a required location that was forbidden, unless its objects can be read
// by name, or its namespace no longer exists, or is closed to the user and the query can do without it.
func (l Lister) checkForbidden(ctx context.Context, query Query, result *Result) error {
	checked := map[string]bool{}
	for _, forbidden := range result.forbidden {
		namespace := forbidden.Namespace
		if !query.requires(forbidden.Location) || checked[namespace] {
			continue
		}
		if objects, complete := l.getByName(ctx, query, forbidden.Location); complete {
			result.Objects = append(result.Objects, objects...)
			delete(result.Unreadable, forbidden.Location)
			continue
		}
		if namespace == "" || namespace == query.AppNamespace {
			return forbidden
		}
		checked[namespace] = true
		if obj, err := l.Cluster.Get(ctx, cluster.Namespaces, "", namespace); obj == nil && err == nil {
			result.markEmpty(namespace)
			continue
		}
		forbidden.NoAccess = l.hasNoAccess(ctx, query, result, namespace)
		if !forbidden.NoAccess || query.Dispensable == nil || !query.Dispensable(namespace) {
			return forbidden
		}
		result.NoAccess = append(result.NoAccess, namespace)
	}
	slices.Sort(result.NoAccess)
	return nil
}

// getByName reads what the inventory has in a location, for a user who may get a kind but not list it.
func (l Lister) getByName(ctx context.Context, query Query, at Location) (objects []*resource.Object, complete bool) {
	if query.Inventory == nil {
		return nil, false
	}
	var refs []resource.Ref
	for _, ref := range query.Inventory() {
		if at.HoldsAny([]resource.Ref{ref}) {
			refs = append(refs, ref)
		}
	}
	objects, err := Getter{Cluster: l.Cluster, Kinds: Kinds{Catalog: query.Catalog}}.GetAll(ctx, refs, 0)
	return objects, err == nil && len(refs) > 0
}

func (r *Result) markEmpty(namespace string) {
	for at := range r.Unreadable {
		if at.Namespace == namespace {
			delete(r.Unreadable, at)
		}
	}
}

// hasNoAccess tells a user who has lost a namespace from one who may see only some of it, as with
// the view role. Every built-in role may list ConfigMaps.
func (l Lister) hasNoAccess(ctx context.Context, query Query, result *Result, namespace string) bool {
	for _, kind := range query.Expected.Kinds {
		if api, _ := query.Catalog.Preferred(kind); api.Namespaced && !result.Unreadable[Location{kind, namespace}] {
			return false
		}
	}
	if result.Unreadable[Location{resource.ConfigMap, namespace}] {
		return true
	}
	_, err := l.Cluster.List(ctx, cluster.Query{API: cluster.ConfigMaps, Namespace: namespace, MetadataOnly: true, AtMost: 1})
	return apierrors.IsForbidden(err)
}
