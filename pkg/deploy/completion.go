package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/cluster"
)

// Namespaces returns the names of the cluster's namespaces. It asks once, as for a shell's completion.
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	list, err := c.cluster.List(ctx, cluster.Query{API: cluster.Namespaces, MetadataOnly: true, Once: true})
	names := make([]string, len(list.Items))
	for i, namespace := range list.Items {
		names[i] = namespace.Name()
	}
	return names, err
}
