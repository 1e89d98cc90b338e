package deploy

import (
	"cmp"
	"context"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/source"
)

// release names a chart's release after the app: for a label app, after the label's value.
func (d deployer) release(found app.Found) source.Release {
	name := found.ID.Name
	if found.Store.RecordKeys() == nil {
		label, _ := found.Store.Label() // it has been checked
		name = label.Value
	}
	namespace := cmp.Or(d.request.Placement.Into, d.request.Placement.Namespace)
	return source.Release{Name: name, Namespace: namespace, Cluster: d.client.cluster, Catalog: found.Catalog}
}

// expectedOperation says whether a deploy is an install or an upgrade, before its resources are read.
func (d deployer) expectedOperation(ctx context.Context, found app.Found) hooks.Operation {
	if operation, known := found.Store.Record().Operation(); known {
		return operation
	}
	if d.request.Chart != nil && d.helmHasRelease(ctx, found) {
		return hooks.Upgrade
	}
	return hooks.Install
}

// helmHasRelease only spares a second rendering, so a user who may not list Secrets loses nothing.
func (d deployer) helmHasRelease(ctx context.Context, found app.Found) bool {
	release := d.release(found)
	list, _ := d.client.cluster.List(ctx, cluster.Query{
		API:          cluster.API{APIVersion: "v1", Kind: "Secret", Resource: "secrets", Namespaced: true},
		Namespace:    release.Namespace,
		Labels:       "owner=helm,status=deployed,name=" + release.Name,
		MetadataOnly: true,
		Once:         true,
	})
	return len(list.Items) > 0
}
