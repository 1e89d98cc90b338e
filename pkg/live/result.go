package live

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Result is what a Query found, and what it could not read.
type Result struct {
	// Objects may have an object twice, if it was listed in two versions or groups.
	Objects []*resource.Object
	// Unreadable has the locations that could not be listed, and that the query did not require.
	Unreadable map[Location]bool
	// Failing has the unreadable kinds whose API is down.
	Failing map[resource.GroupKind]bool
	// NoAccess has the dispensable namespaces in which the user may list nothing.
	NoAccess []string
	Warnings []string
	// PerNamespace says that the user may not, or does not want to, list across the cluster.
	PerNamespace bool

	selector  labels.Selector
	forbidden []*ForbiddenError
	// unconvertible has the kinds whose conversion webhook is down.
	unconvertible []resource.GroupKind
	catalog       *cluster.Catalog
	// resourceVersions has the point in time at which each location was listed.
	resourceVersions map[Location]string
}

// Empty returns the result of a query that is known to find nothing, without any request.
func (l Lister) Empty(query Query) Result {
	return Result{
		Unreadable:       map[Location]bool{},
		Failing:          map[resource.GroupKind]bool{},
		PerNamespace:     l.OnlyKnownNamespaces,
		selector:         query.Selector,
		catalog:          query.Catalog,
		resourceVersions: map[Location]string{},
	}
}

// Matches reports whether an object has the labels that the query asked for.
func (r Result) Matches(obj *resource.Object) bool {
	return r.selector.Matches(resource.LabelSet(obj.Labels()))
}

// Missed reports whether a resource lies where the query could not look.
func (r Result) Missed(ref resource.Ref) bool {
	kind := ref.Key().GroupKind
	return r.Unreadable[Location{kind, ref.Namespace}] || r.Unreadable[Location{Kind: kind}]
}

// WatchQuery returns the widest query that is known to be allowed for a kind in a namespace, and
// the resource version at which that was listed, if it was. A watch from there misses nothing.
func (r Result) WatchQuery(kind resource.GroupKind, namespace string) (query cluster.Query, since string) {
	api, _ := r.catalog.Preferred(kind)
	query = cluster.Query{API: api, Labels: r.selector.String()}
	if since, listed := r.resourceVersions[Location{Kind: kind}]; listed || !r.PerNamespace {
		return query, since
	}
	query.Namespace = namespace
	return query, r.resourceVersions[Location{kind, namespace}]
}
