package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Cluster is what the guard looks up. It must allow concurrent calls.
type Cluster interface {
	// Kinds returns the kinds whose objects can be listed and deleted, and whether each is namespaced.
	Kinds() map[resource.GroupKind]bool
	// Down returns the API versions whose discovery failed.
	Down() map[string]error
	// List returns the objects that it could read, and by namespace why it could not read the rest.
	// The namespace "" stands for the whole cluster.
	List(ctx context.Context, query Query) (objects []*resource.Object, failures map[string]error)
}

// Query asks for all objects of one kind.
type Query struct {
	Kind resource.GroupKind
	// Namespaces is sorted, and nil for the whole cluster.
	Namespaces []string
	// Whole asks for more than the metadata.
	Whole bool
	// Definition, if set, is the kind's CRD, and Version one that it serves. Discovery may not know them.
	Definition *resource.Object
	Version    string
}

// searchedKinds are those from which the guard walks up through ownerReferences. Walking down would
// take a list of every kind. Apps' records are ConfigMaps.
var searchedKinds = []resource.GroupKind{resource.Claim, resource.Secret, resource.ConfigMap, resource.Volume, resource.Namespace, resource.CRD}

const wholeCluster = ""

// findings is what has been read of the cluster.
type findings struct {
	*graph
	namespaced map[resource.GroupKind]bool
	down       map[string]error
	// lists has the error, or nil, of each kind in each namespace that was asked for.
	lists map[resource.GroupKind]map[string]error
	// searched has the kinds that were needed to follow ownerReferences.
	searched map[resource.GroupKind]bool
	// hasDefinitions says that the CRDs were read with their specs.
	hasDefinitions bool
}

// read lists in rounds, as each may turn up owners and contents that call for another.
func read(ctx context.Context, cluster Cluster, request Request) (*findings, error) {
	f := &findings{graph: newGraph(nil), lists: map[resource.GroupKind]map[string]error{}, searched: map[resource.GroupKind]bool{}}
	destructive := slices.DeleteFunc(slices.Clone(request.Changes), func(c Change) bool { return !c.deletesLive() && !c.dropsClaims() })
	if len(destructive) == 0 {
		return f, nil
	}
	f.namespaced = cluster.Kinds()
	f.down = cluster.Down()
	objects := slices.Clone(request.Live)
	for _, change := range request.Changes {
		objects = append(objects, change.Live)
	}
	for {
		f.graph = newGraph(objects)
		f.linkRetainedClaims()
		queries := f.nextQueries(request, destructive)
		if len(queries) == 0 {
			return f, nil
		}
		listed, err := f.list(ctx, cluster, queries)
		if err != nil {
			return nil, err
		}
		objects = append(objects, listed...)
	}
}

func (f *findings) list(ctx context.Context, cluster Cluster, queries []Query) ([]*resource.Object, error) {
	objects := make([][]*resource.Object, len(queries))
	failures := make([]map[string]error, len(queries))
	err := parallel.Each(queries, len(queries), func(i int, query Query) error {
		objects[i], failures[i] = cluster.List(ctx, query)
		return fatalFailure(ctx, query, failures[i])
	})
	for i, query := range queries {
		if query.Namespaces == nil {
			f.noteList(query.Kind, wholeCluster, failures[i][wholeCluster])
		}
		for _, namespace := range query.Namespaces {
			f.noteList(query.Kind, namespace, failures[i][namespace])
		}
	}
	return slices.Concat(objects...), err
}

// fatalFailure returns a failure that no verdict can rest on. The rules deal with missing rights,
// and with extension APIs that are down.
func fatalFailure(ctx context.Context, query Query, failures map[string]error) error {
	for _, namespace := range resource.SortedKeys(failures) {
		if err := failures[namespace]; !apierrors.IsForbidden(err) && !query.Kind.Custom() {
			return fmt.Errorf("Finding what the deletions take along: listing %s: %w", query.Kind, err)
		}
	}
	return context.Cause(ctx)
}

func (f *findings) noteList(kind resource.GroupKind, namespace string, err error) {
	if f.lists[kind] == nil {
		f.lists[kind] = map[string]error{}
	}
	f.lists[kind][namespace] = err
}

// outcome reports whether a kind was asked for in a namespace, and how that failed.
func (f *findings) outcome(kind resource.GroupKind, namespace string) (asked bool, err error) {
	wideErr, askedWide := f.lists[kind][wholeCluster]
	// An account that may not list the whole cluster may still list the namespace.
	if askedWide && (!apierrors.IsForbidden(wideErr) || !f.namespaced[kind]) {
		return true, wideErr
	}
	err, asked = f.lists[kind][namespace]
	return asked, err
}

// unlistedKinds returns the kinds in which dependents may have been missed.
func (f *findings) unlistedKinds() []resource.GroupKind {
	var kinds []resource.GroupKind
	for kind := range f.searched {
		_, served := f.namespaced[kind]
		if errors.Join(slices.Collect(maps.Values(f.lists[kind]))...) != nil || !served && f.isDown(kind.Group) {
			kinds = append(kinds, kind)
		}
	}
	slices.SortFunc(kinds, resource.GroupKind.Compare)
	return kinds
}

func (f *findings) isDown(group string) bool {
	for apiVersion := range f.down {
		if strings.HasPrefix(apiVersion, group+"/") {
			return true
		}
	}
	return false
}

// round collects the lists that are still to be made, one for each kind.
type round struct {
	*findings
	queries map[resource.GroupKind]*Query
}

// need asks for a kind in a namespace, unless that has been done.
func (r round) need(kind resource.GroupKind, namespace string) {
	namespaced, served := r.namespaced[kind]
	if !namespaced {
		namespace = wholeCluster
	}
	if asked, _ := r.outcome(kind, namespace); asked || !served {
		return
	}
	query := r.queries[kind]
	switch {
	case query == nil && namespace != wholeCluster:
		r.queries[kind] = &Query{Kind: kind, Namespaces: []string{namespace}}
	case query == nil:
		r.queries[kind] = &Query{Kind: kind}
	case namespace == wholeCluster:
		query.Namespaces = nil
	case query.Namespaces != nil && query.Namespaces[len(query.Namespaces)-1] != namespace:
		query.Namespaces = append(query.Namespaces, namespace) // sorted drops the other repeats
	}
}

func (f *findings) nextQueries(request Request, destructive []Change) []Query {
	r := round{findings: f, queries: map[resource.GroupKind]*Query{}}
	var deleted []*resource.Object
	namespaces := map[string]bool{}
	for _, change := range destructive {
		deleted = append(deleted, f.deletedBy(change)...)
		namespaces[change.Live.Namespace()] = true
	}
	if namespaces[wholeCluster] {
		// These are searched in any case if the whole cluster cannot be.
		for _, obj := range request.Live {
			namespaces[obj.Namespace()] = true
		}
	}
	r.needSearchedKinds(slices.Collect(maps.Keys(namespaces)))
	going := f.cascade(deleted, nil, anyOwner)
	for _, obj := range going {
		r.needContents(obj)
	}
	r.needRelatives(deleted)
	r.needOwners(slices.Concat(going, slices.DeleteFunc(slices.Clone(request.Live), isDisposable)))
	return r.sorted()
}

// FirstQueries returns the lists with which a check of deletions in these namespaces begins.
func FirstQueries(cluster Cluster, namespaces []string) []Query {
	f := &findings{namespaced: cluster.Kinds(), searched: map[resource.GroupKind]bool{}}
	r := round{findings: f, queries: map[resource.GroupKind]*Query{}}
	r.needSearchedKinds(namespaces)
	return r.sorted()
}

func (r round) needSearchedKinds(namespaces []string) {
	for _, kind := range searchedKinds {
		// Only a cluster-scoped object can own another.
		if r.namespaced[kind] || slices.Contains(namespaces, wholeCluster) {
			r.searched[kind] = true
			for _, namespace := range namespaces {
				r.need(kind, namespace)
			}
		}
	}
}

func (r round) sorted() []Query {
	var queries []Query
	for _, kind := range slices.SortedFunc(maps.Keys(r.queries), resource.GroupKind.Compare) {
		query := *r.queries[kind]
		query.Whole = query.Whole || kind == resource.Claim || kind == resource.Volume
		slices.Sort(query.Namespaces)
		query.Namespaces = slices.Compact(query.Namespaces)
		queries = append(queries, query)
	}
	return queries
}

func (r round) needContents(obj *resource.Object) {
	switch obj.GroupKind() {
	case resource.Namespace:
		for kind, namespaced := range r.namespaced {
			if namespaced {
				r.need(kind, obj.Name())
			}
		}
	case resource.Claim:
		if isBound(obj) {
			r.need(resource.Volume, wholeCluster)
		}
	case resource.CRD:
		r.needInstances(obj)
	}
}

// needRelatives asks for the other kinds of a deleted custom resource's group, in which its
// operator keeps such things as backups.
func (r round) needRelatives(deleted []*resource.Object) {
	type location struct{ group, namespace string }
	locations := map[location]bool{}
	for _, obj := range deleted {
		if obj.GroupKind().Custom() {
			locations[location{obj.Group(), obj.Namespace()}] = true
		}
	}
	for at := range locations {
		for kind, namespaced := range r.namespaced {
			if kind.Group == at.group && (namespaced || at.namespace == wholeCluster) {
				r.need(kind, at.namespace)
			}
		}
	}
}

func (r round) needInstances(crd *resource.Object) {
	if !resource.Has(crd.Tree(), "spec") {
		if !r.hasDefinitions {
			r.hasDefinitions = true
			r.queries[resource.CRD] = &Query{Kind: resource.CRD, Whole: true}
		}
		return
	}
	kind := servedKind(crd)
	if asked, _ := r.outcome(kind, wholeCluster); asked || kind.Kind == "" {
		return
	}
	query, err := instancesQuery(crd, readableVersion(crd), r.down)
	if err != nil {
		r.noteList(kind, wholeCluster, err)
		return
	}
	r.queries[kind] = &query
}

var errNotServed = errors.New("no version of it is served")

// instancesQuery asks for a CRD's objects in one version. It fails if they are known to be out of reach.
func instancesQuery(crd *resource.Object, version string, down map[string]error) (Query, error) {
	kind := servedKind(crd)
	if version == "" {
		return Query{}, errNotServed
	}
	return Query{Kind: kind, Definition: crd, Version: version}, down[kind.Group+"/"+version]
}

// needOwners asks for the owners that have not been found, of these objects and of all that hold data.
func (r round) needOwners(queue []*resource.Object) {
	for _, kind := range searchedKinds {
		queue = append(queue, r.byKind[kind]...)
	}
	seen := setOf(queue)
	for i := 0; i < len(queue); i++ {
		for _, ref := range queue[i].Owners() {
			owner := r.owner(queue[i], ref)
			if owner == nil {
				r.searched[kindOf(ref)] = true
				r.need(kindOf(ref), queue[i].Namespace())
			} else if !seen.has(owner) {
				seen[owner.UID()] = true
				queue = append(queue, owner)
			}
		}
	}
}

func kindOf(ref resource.Owner) resource.GroupKind {
	group, _ := resource.SplitAPIVersion(ref.APIVersion)
	return resource.GroupKind{Group: group, Kind: ref.Kind}
}
