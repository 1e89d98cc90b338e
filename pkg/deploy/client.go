// Package deploy is davit as a library: plan a deploy or a delete, look at the plan, and apply it.
// The command line is built on this package.
//
//	client, err := deploy.Connect(cluster.Options{})
//	plan, err := client.Plan(ctx, deploy.Request{App: deploy.App{Name: "web"}, Files: []string{"web.yaml"}})
//	for _, change := range plan.Changes {
//		fmt.Println(change, change.Fields())
//	}
//	result, err := plan.Apply(ctx, deploy.ApplyOptions{})
//	fmt.Println(result.Inventory.UsedNamespaces)
//
// All that it returns is safe to print, as secret values are masked. The exceptions have "Unmasked"
// or "Reveal" in their names.
package deploy

import (
	"context"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Client works on the apps of one cluster. It is safe for concurrent use.
type Client struct {
	cluster *cluster.Client
	records app.Records
}

// Connect loads credentials. It sends no request.
func Connect(options cluster.Options) (*Client, error) {
	connection, err := cluster.Connect(options)
	if err != nil {
		return nil, err
	}
	return &Client{cluster: connection, records: app.Records{Cluster: connection}}, nil
}

// Server returns the API server's URL.
func (c *Client) Server() string { return c.cluster.Server() }

// Namespace returns the namespace that stands in for an empty one.
func (c *Client) Namespace() string { return c.cluster.Namespace() }

// Nodes returns the name of the oldest node and how many there are, or 0 if they cannot be listed.
func (c *Client) Nodes(ctx context.Context) (oldest string, count int) {
	list, _ := c.cluster.List(ctx, cluster.Query{API: cluster.Nodes, MetadataOnly: true, Once: true})
	if len(list.Items) == 0 {
		return "", 0
	}
	byAge := func(a, b *resource.Object) int { return a.CreatedAt().Compare(b.CreatedAt()) }
	return slices.MinFunc(list.Items, byAge).Name(), len(list.Items)
}
