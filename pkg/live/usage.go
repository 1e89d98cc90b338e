package live

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Usage is where an app has resources, and of which kinds.
type Usage struct {
	// Namespaces has "" for cluster scope.
	Namespaces []string
	// Kinds is nil if any kind may be in use.
	Kinds       []resource.GroupKind
	APIVersions []string
}

// UsageOf returns the sorted usage of some resources.
func UsageOf(refs ...[]resource.Ref) Usage {
	var usage Usage
	seen := map[resource.Ref]bool{}
	for _, ref := range slices.Concat(refs...) {
		ref.Name = ""
		if seen[ref] {
			continue
		}
		seen[ref] = true
		usage.Namespaces = append(usage.Namespaces, ref.Namespace)
		usage.Kinds = append(usage.Kinds, ref.Key().GroupKind)
		usage.APIVersions = append(usage.APIVersions, ref.APIVersion)
	}
	return usage.Join(Usage{})
}

// Join returns the sorted union. None of its lists is nil.
func (u Usage) Join(other Usage) Usage {
	return Usage{
		Namespaces:  union(u.Namespaces, other.Namespaces, strings.Compare),
		Kinds:       union(u.Kinds, other.Kinds, resource.GroupKind.Compare),
		APIVersions: union(u.APIVersions, other.APIVersions, strings.Compare),
	}
}

func union[T comparable](a, b []T, compare func(T, T) int) []T {
	joined := append(append([]T{}, a...), b...)
	slices.SortFunc(joined, compare)
	return slices.Compact(joined)
}

// Refs returns the objects' addresses, each in the API version that it was deployed in.
func Refs(objects ...*resource.Object) []resource.Ref {
	refs := make([]resource.Ref, len(objects))
	for i, obj := range objects {
		refs[i] = obj.Ref()
		if apiVersion, written := obj.WrittenAs(); written {
			refs[i].APIVersion = apiVersion
		}
	}
	return refs
}

// Location is a kind in a namespace. For "" it is the kind across the cluster.
type Location struct {
	Kind      resource.GroupKind
	Namespace string
}

// HoldsAny reports whether any of the resources lies at the location.
func (l Location) HoldsAny(refs []resource.Ref) bool {
	return slices.ContainsFunc(refs, func(ref resource.Ref) bool {
		return ref.Namespace == l.Namespace && ref.Kind == l.Kind.Kind && ref.Key().GroupKind == l.Kind
	})
}
