package live

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Query asks for the objects that a label selector matches.
type Query struct {
	Selector labels.Selector
	Catalog  *cluster.Catalog

	// Expected is where objects are known to be. Its kinds are listed, or all if they are unknown.
	Expected Usage
	// Required narrows down which of the expected locations have to be readable. Nil requires all.
	Required func(Location) bool
	// Inventory returns every resource that is expected, or nil if that is unknown. It may be nil.
	Inventory func() []resource.Ref
	// Dispensable reports whether the query can do without a namespace that is closed to the user altogether.
	Dispensable func(namespace string) bool
	// AppNamespace is expected if Expected names no namespace, as after a delete that kapp failed at.
	AppNamespace string
	// Namespaces are listed one by one for a user who may not list across the cluster.
	Namespaces func() []string

	// AllKinds, ExtraKinds and the types of ExtraTypes are listed too, as far as they can be.
	AllKinds   bool
	ExtraKinds []resource.GroupKind
	ExtraTypes []resource.Ref
	// OnlyKinds, if set, leaves out every other kind.
	OnlyKinds []resource.GroupKind
	// Deployed is the input of a deploy, which may be what repairs a kind that cannot be listed.
	Deployed []resource.Ref

	MetadataOnly bool
	// Cached accepts an answer from the API server's cache, which may lag.
	Cached bool
	// Prefetched are lists of this query that are under way already.
	Prefetched Prefetched
}

// Only returns the query for just these kinds, expected or not. For nil it is the query itself.
func (q Query) Only(kinds []resource.GroupKind) Query {
	q.ExtraKinds = slices.Concat(q.ExtraKinds, kinds)
	q.OnlyKinds = kinds
	return q
}

func (q Query) expects(kind resource.GroupKind) bool { return slices.Contains(q.Expected.Kinds, kind) }

// requires reports whether the query has to fail if a location cannot be read.
func (q Query) requires(at Location) bool {
	namespaces := q.Expected.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{q.AppNamespace}
	}
	expected := q.expects(at.Kind) && (at.Namespace == "" || slices.Contains(namespaces, at.Namespace))
	return expected && (q.Required == nil || q.Required(at))
}

// apis returns what the query lists.
func (q Query) apis() []cluster.API {
	kinds := slices.Concat(q.Expected.Kinds, q.ExtraKinds)
	if q.AllKinds || q.Expected.Kinds == nil {
		kinds = append(kinds, DeployableKinds(q.Catalog)...)
	}
	slices.SortFunc(kinds, resource.GroupKind.Compare)

	var apis []cluster.API
	seen := map[typeName]bool{}
	add := func(api cluster.API, served bool) {
		selected := q.OnlyKinds == nil || slices.Contains(q.OnlyKinds, api.GroupKind())
		if served && selected && api.Supports("list") && !seen[typeOf(api)] {
			seen[typeOf(api)] = true
			apis = append(apis, api)
		}
	}
	for _, kind := range kinds {
		add(q.versionInUse(kind))
	}
	for _, ref := range q.ExtraTypes {
		add(Kinds{Catalog: q.Catalog}.readable(ref))
	}
	return apis
}

// versionInUse returns the server's preferred version of a kind, unless the app uses only another.
func (q Query) versionInUse(kind resource.GroupKind) (api cluster.API, served bool) {
	api, served = q.Catalog.Preferred(kind)
	if slices.Contains(q.Expected.APIVersions, api.APIVersion) {
		return api, served
	}
	for _, apiVersion := range q.Expected.APIVersions {
		if inUse, found := q.Catalog.Find(apiVersion, kind.Kind); found && inUse.GroupKind() == kind {
			return inUse, true
		}
	}
	return api, served
}
