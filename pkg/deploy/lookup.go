package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// kinds is what the cluster serves and what the input's CRDs will add.
type kinds struct {
	catalog *cluster.Catalog
	defined map[[2]string]cluster.API
}

func newKinds(catalog *cluster.Catalog, input []*resource.Object) kinds {
	k := kinds{catalog: catalog, defined: map[[2]string]cluster.API{}}
	for _, obj := range input {
		if obj.GroupKind() == resource.CRD {
			for _, api := range cluster.DefinedBy(obj) {
				k.defined[[2]string{api.APIVersion, api.Kind}] = api
			}
		}
	}
	return k
}

func (k kinds) scope(apiVersion, kind string) (namespaced, known bool) {
	api, known := k.defined[[2]string{apiVersion, kind}]
	if !known {
		api, known = k.catalog.Find(apiVersion, kind)
	}
	return api.Namespaced, known
}

func (k kinds) api(apiVersion, kind string) (api cluster.API, served bool) {
	if api, served = k.catalog.Find(apiVersion, kind); !served {
		api = k.defined[[2]string{apiVersion, kind}]
	}
	return api, served
}

// readable returns the version in which an object can be read now.
func (k kinds) readable(ref resource.Ref) (cluster.API, bool) {
	if api, served := k.catalog.Find(ref.APIVersion, ref.Kind); served {
		return api, true
	}
	return k.catalog.Preferred(ref.Key().GroupKind)
}

// get returns nil for an object that does not exist, or whose kind does not.
func (c *Client) get(ctx context.Context, k kinds, ref resource.Ref) (*resource.Object, error) {
	api, served := k.readable(ref)
	if !served {
		return nil, nil
	}
	return c.cluster.Get(ctx, api, ref.Namespace, ref.Name)
}

// lookUp finds objects by name. Where many share a kind and a namespace, one short list of metadata
// tells which exist, unless the namespace holds far more than that.
func (c *Client) lookUp(ctx context.Context, k kinds, refs []resource.Ref, concurrency int) ([]*resource.Object, error) {
	const worthAList, shortList = 4, 100
	concurrency = cmp.Or(concurrency, cluster.MaxInFlight)
	var groups [][]resource.Ref
	position := map[resource.Ref]int{}
	for _, ref := range refs {
		group := resource.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace}
		if _, found := position[group]; !found {
			position[group], groups = len(groups), append(groups, nil)
		}
		groups[position[group]] = append(groups[position[group]], ref)
	}
	found := make([][]*resource.Object, len(groups))
	slots := make(chan struct{}, concurrency)
	err := parallel.Each(groups, concurrency, func(g int, group []resource.Ref) error {
		if api, served := k.readable(group[0]); served && len(group) >= worthAList && api.Supports("list") {
			slots <- struct{}{}
			list, err := c.cluster.List(ctx, cluster.Query{API: api, Namespace: group[0].Namespace, MetadataOnly: true, AtMost: shortList + 2*len(group)})
			<-slots
			if err == nil && !list.More {
				exists := map[string]bool{}
				for _, obj := range list.Items {
					exists[obj.Name()] = true
				}
				group = slices.DeleteFunc(group, func(ref resource.Ref) bool { return !exists[ref.Name] })
			}
		}
		found[g] = make([]*resource.Object, len(group))
		return parallel.Each(group, concurrency, func(i int, ref resource.Ref) (err error) {
			slots <- struct{}{}
			defer func() { <-slots }()
			if found[g][i], err = c.get(ctx, k, ref); err != nil {
				return fmt.Errorf("Checking existence of resource %s: %w", ref, cluster.Describe(err))
			}
			return nil
		})
	})
	return slices.DeleteFunc(slices.Concat(found...), func(obj *resource.Object) bool { return obj == nil }), err
}

// owners reads the owners of transient objects that the label did not find, to tell whether the
// garbage collector will take those objects. An owner that cannot be read stays unknown.
func (c *Client) owners(ctx context.Context, k kinds, labelled []*resource.Object) (map[string]*resource.Object, error) {
	type owned struct {
		resource.Owner
		namespace string
	}
	seen := map[string]bool{}
	for _, obj := range labelled {
		seen[obj.UID()] = true
	}
	var missing []owned
	for _, obj := range labelled {
		for _, owner := range obj.Owners() {
			if !seen[owner.UID] && obj.Transient() {
				seen[owner.UID], missing = true, append(missing, owned{owner, obj.Namespace()})
			}
		}
	}
	var mu sync.Mutex
	owners := map[string]*resource.Object{}
	return owners, parallel.Each(missing, cluster.MaxInFlight, func(_ int, ref owned) error {
		owner, err := c.get(ctx, k, resource.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.namespace, Name: ref.Name})
		if apierrors.IsForbidden(err) {
			return nil
		}
		if owner != nil && owner.UID() != ref.UID {
			owner = nil
		}
		mu.Lock()
		defer mu.Unlock()
		owners[ref.UID] = owner
		return err
	})
}

// contents reads what would be destroyed along with an object that holds data.
func (c *Client) contents(ctx context.Context, catalog *cluster.Catalog, live *resource.Object) (plan.Contents, error) {
	var contents plan.Contents
	var queries []cluster.Query
	switch live.GroupKind() {
	case resource.Claim:
		// The volume only adds its reclaim policy to the message.
		if volume, _ := c.cluster.Get(ctx, cluster.Volumes, "", resource.String(live.Tree(), "spec", "volumeName")); volume != nil {
			contents.Objects = append(contents.Objects, volume)
		}
	case resource.CRD:
		if api, served := catalog.Preferred(resource.DefinedKind(live)); served {
			queries = append(queries, cluster.Query{API: api, MetadataOnly: true})
		} else if resource.Has(live.Tree(), "status", "storedVersions") && len(cluster.DefinedBy(live)) == 0 {
			contents.Unreadable = append(contents.Unreadable, resource.DefinedKind(live)) // no version of it is served
		} else if apis := cluster.DefinedBy(live); len(apis) > 0 {
			queries = append(queries, cluster.Query{API: apis[0], MetadataOnly: true})
		}
	case resource.Namespace:
		for _, kind := range sweptKinds(catalog) {
			if api, _ := catalog.Preferred(kind); api.Namespaced && api.Supports("list") && api.Supports("delete") {
				queries = append(queries, cluster.Query{API: api, Namespace: live.Name(), MetadataOnly: true})
			}
		}
	}
	var mu sync.Mutex
	err := parallel.Each(queries, cluster.MaxInFlight, func(_ int, query cluster.Query) error {
		list, err := c.cluster.List(ctx, query)
		mu.Lock()
		defer mu.Unlock()
		contents.Objects = append(contents.Objects, list.Items...)
		if apierrors.IsForbidden(err) || cluster.WebhookUnreachable(err) {
			contents.Unreadable = append(contents.Unreadable, query.API.GroupKind())
		} else if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("Finding what %s holds: listing %s: %w", live, query.API.GroupKind(), err)
		}
		return nil
	})
	slices.SortFunc(contents.Unreadable, resource.GroupKind.Compare)
	return contents, err
}
