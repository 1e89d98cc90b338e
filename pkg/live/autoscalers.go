package live

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

var (
	horizontalAutoscaler = resource.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	// A ScaledObject has a HorizontalPodAutoscaler, except while it is paused at a count of its own.
	scaledObject = resource.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
)

// Autoscalers returns all the autoscalers of each namespace, whichever app they belong to. It has no
// entry for a namespace whose HorizontalPodAutoscalers the user may not list.
func Autoscalers(ctx context.Context, client *cluster.Client, catalog *cluster.Catalog, namespaces []string) (map[string][]*resource.Object, error) {
	var queries []cluster.Query
	for _, kind := range []resource.GroupKind{horizontalAutoscaler, scaledObject} {
		if api, served := catalog.Preferred(kind); served {
			for _, namespace := range namespaces {
				queries = append(queries, cluster.Query{API: api, Namespace: namespace})
			}
		}
	}
	lists := make([]*cluster.List, len(queries))
	err := parallel.Each(queries, cluster.MaxInFlight, func(i int, query cluster.Query) error {
		list, err := client.List(ctx, query)
		switch {
		case err == nil:
			lists[i] = &list
		case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
			return fmt.Errorf("Finding autoscalers in namespace '%s': listing %s: %w", query.Namespace, query.API.GroupKind(), err)
		}
		return nil
	})
	found := map[string][]*resource.Object{}
	for i, query := range queries {
		_, listed := found[query.Namespace]
		if lists[i] != nil && (listed || query.API.GroupKind() == horizontalAutoscaler) {
			found[query.Namespace] = append(found[query.Namespace], lists[i].Items...)
		}
	}
	return found, err
}
