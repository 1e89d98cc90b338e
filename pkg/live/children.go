package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// OwnSelector returns the selector of a workload whose Pods may lack its app's labels, and else "".
// They do after an adoption, and after a move from an app whose label is in the immutable selector.
func OwnSelector(workload *resource.Object) string {
	template := workload.PodTemplate()
	if template == nil {
		return ""
	}
	labels := resource.Map(template, "metadata", "labels")
	sameApp := resource.Equal(labels[resource.LabelApp], workload.Labels()[resource.LabelApp]) && !workload.HasAnnotation(resource.AnnotationSelectorLabel)
	if sameApp && resource.Has(labels, resource.LabelAssociation) {
		return ""
	}
	return workload.PodSelector()
}

// DescendsFrom reports whether an object belongs to the workload, or to a ReplicaSet that is named after it.
func DescendsFrom(obj, workload *resource.Object) bool {
	return obj.OwnedBy(workload) || slices.ContainsFunc(obj.Owners(), func(owner resource.Owner) bool {
		hash, named := strings.CutPrefix(owner.Name, workload.Name()+"-")
		sameNamespace := obj.Namespace() == workload.Namespace()
		return sameNamespace && owner.Kind == resource.ReplicaSet.Kind && named && !strings.Contains(hash, "-")
	})
}

// Unlabelled is the workloads of one namespace whose Pods the app's label does not find.
type Unlabelled []*resource.Object

// UnlabelledWorkloads picks those among an app's objects. An ordinary app has none.
func UnlabelledWorkloads(objects []*resource.Object) []Unlabelled {
	const optOut = "kapp.k14s.io/disable-default-ownership-label-rules"
	byNamespace := map[string]Unlabelled{}
	for _, obj := range objects {
		if obj.GroupKind() != resource.Pod && OwnSelector(obj) != "" && !obj.Transient() && !obj.HasAnnotation(optOut) {
			byNamespace[obj.Namespace()] = append(byNamespace[obj.Namespace()], obj)
		}
	}
	var groups []Unlabelled
	for _, namespace := range resource.SortedKeys(byNamespace) {
		groups = append(groups, byNamespace[namespace])
	}
	return groups
}

// Query finds the workloads' children of one kind, and perhaps others. It is one request however many they are.
func (u Unlabelled) Query(api cluster.API) cluster.Query {
	query := cluster.Query{API: api, Namespace: u[0].Namespace()}
	if len(u) == 1 {
		query.Labels = OwnSelector(u[0])
	}
	return query
}

// Owns reports whether an object descends from one of the workloads.
func (u Unlabelled) Owns(obj *resource.Object) bool {
	return slices.ContainsFunc(u, func(workload *resource.Object) bool { return DescendsFrom(obj, workload) })
}

// ListChildren returns the workloads' children of these kinds, as far as the user may list them.
func ListChildren(ctx context.Context, client *cluster.Client, groups []Unlabelled, apis ...cluster.API) ([]*resource.Object, error) {
	type request struct {
		workloads Unlabelled
		api       cluster.API
	}
	var requests []request
	for _, workloads := range groups {
		for _, api := range apis {
			requests = append(requests, request{workloads, api})
		}
	}
	children := make([][]*resource.Object, len(requests))
	err := parallel.Each(requests, cluster.MaxInFlight, func(i int, r request) error {
		list, err := client.List(ctx, r.workloads.Query(r.api))
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("Listing %s: %w", r.api.GroupKind(), err)
		}
		children[i] = slices.DeleteFunc(list.Items, func(obj *resource.Object) bool { return !r.workloads.Owns(obj) })
		return nil
	})
	return slices.Concat(children...), err
}
