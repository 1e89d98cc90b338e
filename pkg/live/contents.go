package live

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Contents lists objects whoever they belong to. It implements guard.Cluster.
type Contents struct {
	Cluster *cluster.Client
	Catalog *cluster.Catalog
	// Listed has kinds of which the caller has all objects with AppLabel, so that they need not be sent again.
	Listed   []resource.GroupKind
	AppLabel resource.Label
	// Prefetched answers the queries that it has.
	Prefetched PrefetchedContents
}

// PrefetchedContents are lists that run in the background.
type PrefetchedContents map[contentsKey]func() (contentsReply, error)

type contentsKey struct {
	kind               resource.GroupKind
	namespaces, labels string
	whole              bool
}

type contentsReply struct {
	objects  []*resource.Object
	failures map[string]error
}

// Prefetch starts the lists with which the guard begins to check deletions in these namespaces.
func (c Contents) Prefetch(ctx context.Context, namespaces []string) PrefetchedContents {
	started := PrefetchedContents{}
	for _, query := range guard.FirstQueries(c, namespaces) {
		started[c.key(query)] = parallel.Start(func() (contentsReply, error) {
			objects, failures := c.list(ctx, query)
			return contentsReply{objects, failures}, nil
		})
	}
	return started
}

func (c Contents) key(query guard.Query) contentsKey {
	return contentsKey{kind: query.Kind, namespaces: strings.Join(query.Namespaces, ","), labels: c.labels(query), whole: query.Whole}
}

func (c Contents) labels(query guard.Query) string {
	if slices.Contains(c.Listed, query.Kind) {
		return c.AppLabel.Key + "!=" + c.AppLabel.Value
	}
	return ""
}

// Kinds implements guard.Cluster.
func (c Contents) Kinds() map[resource.GroupKind]bool {
	kinds := map[resource.GroupKind]bool{}
	for _, kind := range DeployableKinds(c.Catalog) {
		if api, _ := c.Catalog.Preferred(kind); api.Supports("list") && api.Supports("delete") {
			kinds[kind] = api.Namespaced
		}
	}
	return kinds
}

// Down implements guard.Cluster.
func (c Contents) Down() map[string]error { return c.Catalog.Failed }

// fewNamespaces cost less to list one by one than a large cluster does as a whole.
const fewNamespaces = 3

// List implements guard.Cluster.
func (c Contents) List(ctx context.Context, query guard.Query) ([]*resource.Object, map[string]error) {
	if await := c.Prefetched[c.key(query)]; await != nil {
		if reply, panicked := await(); panicked == nil {
			return reply.objects, reply.failures
		}
	}
	return c.list(ctx, query)
}

func (c Contents) list(ctx context.Context, query guard.Query) ([]*resource.Object, map[string]error) {
	request := cluster.Query{API: c.api(query), MetadataOnly: !query.Whole, Labels: c.labels(query)}
	scope := Scope{PerNamespace: len(query.Namespaces) <= fewNamespaces, Concurrency: cluster.MaxInFlight / 8}
	if query.Namespaces != nil {
		scope.Namespaces = func() []string { return query.Namespaces }
	}
	replies, err := Across(scope, func(namespace string) (cluster.List, error) {
		request := request
		request.Namespace = namespace
		list, err := c.Cluster.List(ctx, request)
		if apierrors.IsNotFound(err) {
			return cluster.List{}, nil // its CRD has just been deleted
		}
		return list, err
	})
	failures := map[string]error{}
	if err != nil {
		for _, namespace := range append([]string{""}, query.Namespaces...) {
			failures[namespace] = err
		}
		return nil, failures
	}
	var objects []*resource.Object
	for _, reply := range replies {
		if reply.Forbidden != nil {
			failures[reply.Namespace] = reply.Forbidden
		}
		objects = append(objects, reply.Value.Items...)
	}
	return slices.DeleteFunc(objects, func(obj *resource.Object) bool {
		_, wanted := slices.BinarySearch(query.Namespaces, obj.Namespace())
		return query.Namespaces != nil && !wanted
	}), failures
}

func (c Contents) api(query guard.Query) cluster.API {
	if query.Definition != nil {
		for _, api := range cluster.DefinedBy(query.Definition) {
			if strings.HasSuffix(api.APIVersion, "/"+query.Version) {
				return api
			}
		}
	}
	api, _ := c.Catalog.Preferred(query.Kind)
	return api
}
