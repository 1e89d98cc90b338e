// Package live reads an app's objects from a cluster: by label, with what could not be read, and by name.
package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Options say how an app's resources are searched for. The zero value never takes a failure for an answer.
type Options struct {
	// IgnoreFailingAPIs goes on without the kinds whose API is down, even if the app uses them.
	IgnoreFailingAPIs bool
	// OnlyKnownNamespaces searches just the namespaces of the record, of the input and of the client.
	OnlyKnownNamespaces bool
}

// Lister answers queries. It keeps nothing between them.
type Lister struct {
	Options
	Cluster *cluster.Client
}

// Prefetched are lists across the cluster that run in the background.
type Prefetched map[typeName]func() (cluster.List, error)

// Prefetch starts the lists of a query, so that they run while the rest of it is worked out.
func (l Lister) Prefetch(ctx context.Context, query Query) Prefetched {
	return l.prefetch(ctx, query, query.apis())
}

func (l Lister) prefetch(ctx context.Context, query Query, apis []cluster.API) Prefetched {
	started := Prefetched{}
	maps.Copy(started, query.Prefetched)
	for _, api := range apis {
		if started[typeOf(api)] == nil && (!l.OnlyKnownNamespaces || !api.Namespaced) {
			started[typeOf(api)] = parallel.Start(func() (cluster.List, error) { return l.request(ctx, query, api, "") })
		}
	}
	return started
}

// List sends one list for each kind. It fails if a location that the query requires cannot be read.
func (l Lister) List(ctx context.Context, query Query) (Result, error) {
	result := l.Empty(query)
	for _, kind := range query.Expected.Kinds {
		if _, served := query.Catalog.Preferred(kind); !served && l.IgnoreFailingAPIs && len(query.Catalog.Failed) > 0 {
			result.Unreadable[Location{Kind: kind}] = true
			result.Failing[kind] = true
		}
	}
	if err := l.listInto(ctx, &result, query, query.apis()); err != nil {
		return Result{}, err
	}
	if err := l.listInto(ctx, &result, query, addUndiscovered(query.Catalog, result.Objects)); err != nil {
		return Result{}, err
	}
	if err := l.checkForbidden(ctx, query, &result); err != nil {
		return Result{}, err
	}
	// Some extension servers ignore selectors.
	result.Objects = slices.DeleteFunc(result.Objects, func(obj *resource.Object) bool { return !result.Matches(obj) })
	slices.Sort(result.Warnings)
	return result, nil
}

// listing is one list. If it failed in a way that the query can live with, it has the error instead.
type listing struct {
	cluster.List
	failure error
}

func (l Lister) listInto(ctx context.Context, result *Result, query Query, apis []cluster.API) error {
	query.Prefetched = l.prefetch(ctx, query, apis)
	replies := make([][]Reply[listing], len(apis))
	err := parallel.Each(apis, cluster.MaxInFlight, func(i int, api cluster.API) (err error) {
		replies[i], err = l.listKind(ctx, query, api)
		return err
	})
	if err != nil {
		return err
	}
	for i, api := range apis {
		for _, reply := range replies[i] {
			result.add(api.GroupKind(), reply)
		}
	}
	return nil
}

func (r *Result) add(kind resource.GroupKind, reply Reply[listing]) {
	at := Location{kind, reply.Namespace}
	r.PerNamespace = r.PerNamespace || reply.Namespace != ""
	switch failure := reply.Value.failure; {
	case reply.Forbidden != nil:
		r.Unreadable[at] = true
		r.forbidden = append(r.forbidden, &ForbiddenError{Location: at, cause: reply.Forbidden})
	case cluster.ConversionFailed(failure):
		r.Unreadable[at] = true
		r.unconvertible = append(r.unconvertible, kind)
		r.Warnings = append(r.Warnings, fmt.Sprintf("Passing over %s, whose conversion webhook is down. "+
			"What cannot be read is not pruned, or is shown as new and updated if it exists: %s", kind, strings.TrimSpace(failure.Error())))
	case failure != nil:
		r.Unreadable[at] = true
		r.Failing[kind] = true
		r.Warnings = append(r.Warnings, fmt.Sprintf("Passing over %s, which cannot be listed: %s", kind, strings.TrimSpace(failure.Error())))
	default:
		r.Objects = append(r.Objects, reply.Value.Items...)
		r.resourceVersions[at] = reply.Value.ResourceVersion
	}
}

func (l Lister) listKind(ctx context.Context, query Query, api cluster.API) ([]Reply[listing], error) {
	kind := api.GroupKind()
	scope := Scope{PerNamespace: l.OnlyKnownNamespaces, Concurrency: cluster.MaxInFlight / 8}
	if api.Namespaced {
		scope.Namespaces = query.Namespaces
	}
	mayFail := isExtension(api) && (!query.expects(kind) || l.IgnoreFailingAPIs)
	replies, err := Across(scope, func(namespace string) (listing, error) {
		list, err := l.prefetchedOrRequest(ctx, query, api, namespace)
		if err != nil && mayFail && !apierrors.IsForbidden(err) {
			return listing{failure: err}, nil
		}
		if cluster.ConversionFailed(err) && l.mayRepairConversion(ctx, query, api) {
			return listing{failure: err}, nil
		}
		return listing{List: list}, err
	})
	if err != nil {
		return nil, fmt.Errorf("Listing %s: %w", kind, err)
	}
	return replies, nil
}

func (l Lister) prefetchedOrRequest(ctx context.Context, query Query, api cluster.API, namespace string) (cluster.List, error) {
	if namespace == "" {
		return query.Prefetched[typeOf(api)]()
	}
	return l.request(ctx, query, api, namespace)
}

// isExtension reports whether an API can be down while the cluster is well.
func isExtension(api cluster.API) bool {
	return api.GroupKind().Custom() || api.GroupKind().Group == "metrics.k8s.io"
}

func (l Lister) request(ctx context.Context, query Query, api cluster.API, namespace string) (cluster.List, error) {
	// The app has nothing of such a kind, so it is worth one quick retry only, and no fresh read.
	optional := isExtension(api) && !query.expects(api.GroupKind())
	request := cluster.Query{
		API:          api,
		Namespace:    namespace,
		Labels:       query.Selector.String(),
		MetadataOnly: query.MetadataOnly,
		Once:         optional,
		Cached:       query.Cached || optional && query.Expected.Kinds != nil,
	}
	list, err := l.Cluster.List(ctx, request)
	if err != nil && optional && !cluster.Refused(err) {
		list, err = l.Cluster.List(ctx, request)
	}
	if apierrors.IsNotFound(err) {
		return cluster.List{}, nil // its CRD has just been deleted
	}
	return list, err
}

// Namespaces returns a value for Query.Namespaces. Unless the known namespaces are sure to be all
// that matter, it adds the cluster's, which it lists when it is first called.
func (l Lister) Namespaces(ctx context.Context, known []string, complete bool) func() []string {
	return sync.OnceValue(func() []string {
		names := append(slices.Clone(known), l.Cluster.Namespace())
		if !complete && !l.OnlyKnownNamespaces {
			all, _ := l.Cluster.List(ctx, cluster.Query{API: cluster.Namespaces, MetadataOnly: true}) // not everyone may
			for _, namespace := range all.Items {
				names = append(names, namespace.Name())
			}
		}
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	})
}
