package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Usage returns what the record says. Its Kinds are nil if they are unknown.
func (r Record) Usage() live.Usage {
	var usage live.Usage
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
func (r Record) WithUsage(usage live.Usage) Record {
	var namespaces []string
	for _, namespace := range usage.Namespaces {
		namespaces = append(namespaces, cmp.Or(namespace, ClusterScope))
	}
	kinds := []GroupKind{}
	for _, kind := range usage.Kinds {
		kinds = append(kinds, GroupKind(kind))
	}
	var versions []GroupVersion
	for _, apiVersion := range usage.APIVersions {
		group, version := resource.SplitAPIVersion(apiVersion)
		versions = append(versions, GroupVersion{group, version})
	}
	// This is kapp's order.
	slices.SortFunc(kinds, func(a, b GroupKind) int { return strings.Compare(a.Group+a.Kind, b.Group+b.Kind) })
	slices.SortFunc(versions, func(a, b GroupVersion) int { return strings.Compare(a.Group+a.Version, b.Group+b.Version) })
	r.Spec.LastChange.Namespaces = namespaces
	r.Spec.UsedGKs = kinds
	r.Spec.UsedGVs = versions
	return r
}

// covers reports whether the record names exactly these namespaces, and at least these kinds.
func (r Record) covers(usage live.Usage) bool {
	recorded := r.Usage()
	sorted := recorded.Join(live.Usage{})
	return recorded.Kinds != nil && slices.Equal(sorted.Namespaces, usage.Namespaces) && len(recorded.Join(usage).Kinds) == len(sorted.Kinds)
}
