package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Usage is where an app has resources, and of which kinds.
type Usage struct {
	// Namespaces has "" for cluster scope.
	Namespaces  []string
	Kinds       []resource.GroupKind
	APIVersions []string
}

// UsageOf returns the sorted usage of some resources.
func UsageOf(refs ...[]resource.Ref) Usage {
	usage := Usage{Namespaces: []string{}, Kinds: []resource.GroupKind{}}
	seen := map[resource.Ref]bool{}
	for _, ref := range slices.Concat(refs...) {
		if ref.Name = ""; !seen[ref] {
			seen[ref] = true
			usage.Namespaces = append(usage.Namespaces, ref.Namespace)
			usage.Kinds = append(usage.Kinds, ref.Key().GroupKind)
			usage.APIVersions = append(usage.APIVersions, ref.APIVersion)
		}
	}
	return usage.Join(Usage{})
}

// Join returns the sorted union.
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

// Usage returns what the record says. Its Kinds are nil if they are unknown.
func (r Record) Usage() Usage {
	var usage Usage
	for _, namespace := range r.Spec.LastChange.Namespaces {
		usage.Namespaces = append(usage.Namespaces, strings.TrimPrefix(namespace, ClusterScope))
	}
	if r.Spec.UsedGKs != nil {
		usage.Kinds = []resource.GroupKind{}
	}
	for _, kind := range r.Spec.UsedGKs {
		usage.Kinds = append(usage.Kinds, resource.GroupKind(kind))
	}
	for _, version := range r.Spec.UsedGVs {
		usage.APIVersions = append(usage.APIVersions, version.APIVersion())
	}
	return usage
}

// WithUsage returns the record with these namespaces, kinds and versions.
func (r Record) WithUsage(usage Usage) Record {
	r.Spec.LastChange.Namespaces, r.Spec.UsedGVs, r.Spec.UsedGKs = nil, nil, []GroupKind{}
	for _, namespace := range usage.Namespaces {
		r.Spec.LastChange.Namespaces = append(r.Spec.LastChange.Namespaces, cmp.Or(namespace, ClusterScope))
	}
	for _, kind := range usage.Kinds {
		r.Spec.UsedGKs = append(r.Spec.UsedGKs, GroupKind(kind))
	}
	for _, apiVersion := range usage.APIVersions {
		group, version := resource.SplitAPIVersion(apiVersion)
		r.Spec.UsedGVs = append(r.Spec.UsedGVs, GroupVersion{group, version})
	}
	slices.SortFunc(r.Spec.UsedGKs, func(a, b GroupKind) int { return strings.Compare(a.Group+a.Kind, b.Group+b.Kind) })
	slices.SortFunc(r.Spec.UsedGVs, func(a, b GroupVersion) int { return strings.Compare(a.Group+a.Version, b.Group+b.Version) })
	return r
}
