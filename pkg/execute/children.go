package execute

import (
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// listChildren returns each parent's ReplicaSets, Pods and claims, in reverse order of description.
// A wait can do without them, so those that cannot be read are left out.
func (e *Executor) listChildren(ctx context.Context, parents []*resource.Object) [][]*resource.Object {
	found, _ := e.findChildren(ctx, parents, readiness.ChildKinds, cluster.Query{Once: true})
	children := assignChildren(parents, found)
	for _, siblings := range children {
		slices.SortFunc(siblings, func(a, b *resource.Object) int { return strings.Compare(b.String(), a.String()) })
	}
	return children
}

// childQuery finds children of one kind. Without a selector, it goes by the app's label.
type childQuery struct {
	kind                resource.GroupKind
	namespace, selector string
}

// findChildren lists the given kinds for each parent, with the options of the pattern. It returns
// all that those lists hold, which may be more than the parents' children, and
// the first error other than a lack of rights.
func (e *Executor) findChildren(
	ctx context.Context, parents []*resource.Object, kindsOf func(*resource.Object) []resource.GroupKind, pattern cluster.Query,
) ([]*resource.Object, error) {
	namespaces := map[childQuery][]string{}
	var queries []childQuery
	for _, parent := range parents {
		for _, kind := range kindsOf(parent) {
			query := e.childQuery(parent, kind)
			if namespaces[query] == nil {
				queries = append(queries, query)
			}
			if !slices.Contains(namespaces[query], parent.Namespace()) {
				namespaces[query] = append(namespaces[query], parent.Namespace())
			}
		}
	}
	lists := make([][]*resource.Object, len(queries))
	errs := make([]error, len(queries))
	panicked := parallel.Each(queries, e.Options.WaitConcurrency, func(i int, query childQuery) error {
		lists[i], errs[i] = e.runChildQuery(ctx, query, namespaces[query], pattern)
		return nil
	})
	seen := map[resource.Key]bool{}
	found := slices.DeleteFunc(slices.Concat(lists...), func(obj *resource.Object) bool {
		repeated := seen[obj.Key()]
		seen[obj.Key()] = true
		return repeated
	})
	return found, cmp.Or(append(errs, panicked)...)
}

func (e *Executor) childQuery(parent *resource.Object, kind resource.GroupKind) childQuery {
	if selector := live.OwnSelector(parent); selector != "" {
		return childQuery{kind: kind, namespace: parent.Namespace(), selector: selector}
	}
	scope, _ := e.App.Scope(kind, parent.Namespace())
	return childQuery{kind: kind, namespace: scope.Namespace}
}

func (e *Executor) runChildQuery(ctx context.Context, child childQuery, namespaces []string, query cluster.Query) ([]*resource.Object, error) {
	scope, _ := e.App.Scope(child.kind, child.namespace)
	query.API = scope.API
	query.Namespace = child.namespace
	query.Labels = cmp.Or(child.selector, scope.Labels)
	list, err := e.Cluster.List(ctx, query)
	if !apierrors.IsForbidden(err) {
		return list.Items, err
	}
	if child.namespace != "" {
		return nil, nil
	}
	var items []*resource.Object
	for _, namespace := range namespaces {
		child.namespace = namespace
		found, err := e.runChildQuery(ctx, child, nil, query)
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	return items, nil
}

func assignChildren(parents, objects []*resource.Object) [][]*resource.Object {
	byAssociation := map[string][]*resource.Object{}
	for _, obj := range objects {
		if association, found := obj.Label(resource.LabelAssociation); found {
			byAssociation[association] = append(byAssociation[association], obj)
		}
	}
	children := make([][]*resource.Object, len(parents))
	for i, parent := range parents {
		if live.OwnSelector(parent) != "" {
			children[i] = slices.DeleteFunc(slices.Clone(objects), func(obj *resource.Object) bool { return !live.DescendsFrom(obj, parent) })
			continue
		}
		association, _ := parent.Label(resource.LabelAssociation)
		children[i] = slices.DeleteFunc(slices.Clone(byAssociation[association]), func(obj *resource.Object) bool { return obj.Key() == parent.Key() })
	}
	return children
}
