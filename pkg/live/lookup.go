package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Getter reads objects by name.
type Getter struct {
	Cluster *cluster.Client
	Kinds   Kinds
}

// Get returns nil for an object that does not exist, or whose kind does not.
func (g Getter) Get(ctx context.Context, ref resource.Ref) (*resource.Object, error) {
	api, served := g.Kinds.readable(ref)
	if !served {
		return nil, nil
	}
	return g.Cluster.Get(ctx, api, ref.Namespace, ref.Name)
}

// GetAll returns those of the resources that exist. Concurrency caps its requests; zero is the default.
func (g Getter) GetAll(ctx context.Context, refs []resource.Ref, concurrency int) ([]*resource.Object, error) {
	concurrency = cmp.Or(concurrency, cluster.MaxInFlight)
	slots := make(chan struct{}, concurrency)
	groups := groupByLocation(refs)
	found := make([][]*resource.Object, len(groups))
	err := parallel.Each(groups, concurrency, func(i int, group []resource.Ref) error {
		slots <- struct{}{}
		candidates := g.withoutAbsent(ctx, group)
		<-slots
		found[i] = make([]*resource.Object, len(candidates))
		return parallel.Each(candidates, concurrency, func(j int, ref resource.Ref) error {
			slots <- struct{}{}
			defer func() { <-slots }()
			obj, err := g.Get(ctx, ref)
			if _, redefined := g.Kinds.defined[typeName{ref.APIVersion, ref.Kind}]; redefined && cluster.ConversionFailed(err) {
				return nil // the input's CRD may be the repair
			}
			if err != nil {
				return fmt.Errorf("Checking existence of resource %s: %w", ref, cluster.Describe(err))
			}
			found[i][j] = obj
			return nil
		})
	})
	return slices.DeleteFunc(slices.Concat(found...), func(obj *resource.Object) bool { return obj == nil }), err
}

func groupByLocation(refs []resource.Ref) [][]resource.Ref {
	var groups [][]resource.Ref
	positions := map[resource.Ref]int{}
	for _, ref := range refs {
		location := resource.Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ref.Namespace}
		position, found := positions[location]
		if !found {
			position = len(groups)
			positions[location] = position
			groups = append(groups, nil)
		}
		groups[position] = append(groups[position], ref)
	}
	return groups
}

// withoutAbsent spares many gets by one short list of metadata. Where the resources are few, or
// their namespace holds far more than them, it returns them all.
func (g Getter) withoutAbsent(ctx context.Context, group []resource.Ref) []resource.Ref {
	const worthAList, shortList = 4, 100
	api, served := g.Kinds.readable(group[0])
	if !served || len(group) < worthAList || !api.Supports("list") {
		return group
	}
	list, err := g.Cluster.List(ctx, cluster.Query{API: api, Namespace: group[0].Namespace, MetadataOnly: true, AtMost: shortList + 2*len(group)})
	if err != nil || list.More {
		return group
	}
	exists := map[string]bool{}
	for _, obj := range list.Items {
		exists[obj.Name()] = true
	}
	return slices.DeleteFunc(group, func(ref resource.Ref) bool { return !exists[ref.Name] })
}

// Owners returns, by UID, the owners of transient objects that are not among the objects
// themselves. It has nil for an owner that is gone, and no entry for one that may not be read.
func (g Getter) Owners(ctx context.Context, objects []*resource.Object) (map[string]*resource.Object, error) {
	type reference struct {
		ref resource.Ref
		uid string
	}
	seen := map[string]bool{}
	for _, obj := range objects {
		seen[obj.UID()] = true
	}
	var missing []reference
	for _, obj := range objects {
		for _, owner := range obj.Owners() {
			if !seen[owner.UID] && obj.Transient() {
				seen[owner.UID] = true
				ref := resource.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: obj.Namespace(), Name: owner.Name}
				missing = append(missing, reference{ref, owner.UID})
			}
		}
	}
	var mu sync.Mutex
	owners := map[string]*resource.Object{}
	err := parallel.Each(missing, cluster.MaxInFlight, func(_ int, wanted reference) error {
		owner, err := g.Get(ctx, wanted.ref)
		if apierrors.IsForbidden(err) {
			return nil
		}
		if owner != nil && owner.UID() != wanted.uid {
			owner = nil
		}
		mu.Lock()
		defer mu.Unlock()
		owners[wanted.uid] = owner
		return err
	})
	return owners, err
}
