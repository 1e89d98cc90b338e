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
	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/inspect"
	"github.com/davit-deploy/davit/pkg/revision"
)

// Client works on the apps of one cluster. It is safe for concurrent use.
type Client struct {
	// Reader has the methods that only read: List, Inspect, Inventory, Outputs, Logs, Status, Revisions and more.
	inspect.Reader

	cluster *cluster.Client
	apps    app.Finder
}

// Connect loads credentials. It sends no request.
func Connect(options cluster.Options) (*Client, error) {
	connection, err := cluster.Connect(options)
	if err != nil {
		return nil, err
	}
	return &Client{Reader: inspect.NewReader(connection), cluster: connection, apps: app.Finder{Cluster: connection}}, nil
}

// Server returns the API server's URL.
func (c *Client) Server() string { return c.cluster.Server() }

// Namespace returns the namespace that stands in for an empty one.
func (c *Client) Namespace() string { return c.cluster.Namespace() }

func (c *Client) revisions() revision.Store { return revision.Store{Cluster: c.cluster} }
