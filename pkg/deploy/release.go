package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/resource"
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
	if d.request.Chart != nil && slices.Contains(d.helmStatuses(ctx, found), "deployed") {
		return hooks.Upgrade
	}
	return hooks.Install
}

// helmStatuses returns the status of each of Helm's revisions of the release. They only spare a
// second rendering and make a notice, so a user who may not list Secrets loses little.
func (d deployer) helmStatuses(ctx context.Context, found app.Found) []string {
	release := d.release(found)
	list, _ := d.client.cluster.List(ctx, cluster.Query{
		API:          cluster.API{APIVersion: "v1", Kind: "Secret", Resource: "secrets", Namespaced: true},
		Namespace:    release.Namespace,
		Labels:       "owner=helm,name=" + release.Name,
		MetadataOnly: true,
		Once:         true,
	})
	statuses := make([]string, len(list.Items))
	for i, secret := range list.Items {
		statuses[i], _ = secret.Label("status")
	}
	return statuses
}

// fitChart adapts what was read of a chart to what earlier runs, and other releases, have left on the cluster.
func (d deployer) fitChart(ctx context.Context, found app.Found, operation hooks.Operation, read reading) (reading, error) {
	if d.request.Chart == nil {
		return read, nil
	}
	if operation == hooks.Install && hooks.Written(read.snapshot.Labelled.Objects) {
		var err error
		read, err = d.resumeInstall(ctx, found, read)
		if err != nil {
			return reading{}, err
		}
	}
	_, deployedBefore := found.Store.Record().Operation()
	adoption := input.AdoptNoCRDs
	if operation == hooks.Upgrade && !deployedBefore && len(read.snapshot.Labelled.Objects) == 0 {
		adoption = input.AdoptReleaseCRDs
		read.input.Warnings = slices.Concat(read.input.Warnings, d.warnOfFailedInstall(ctx, found))
	}
	if d.request.TakeOver || len(d.request.TakeOverFrom) > 0 {
		adoption = input.AdoptAllCRDs
	}
	read.input = read.input.WithSharedCRDs(read.snapshot, adoption)
	return read, nil
}

// resumeInstall renders the chart of a half-done install as an upgrade. Its install hooks still run.
func (d deployer) resumeInstall(ctx context.Context, found app.Found, asInstall reading) (reading, error) {
	installed := asInstall.input.Objects
	labelled := asInstall.snapshot.Labelled.Objects
	d.outstanding = func(asUpgrade []*resource.Object) []*resource.Object {
		return hooks.Outstanding(installed, asUpgrade, labelled)
	}
	asUpgrade, err := d.read(ctx, found, hooks.Upgrade)
	if _, failed := errors.AsType[*RenderError](err); failed && hooks.MayInstallAgain(installed, labelled) {
		return asInstall, nil
	}
	return asUpgrade, err
}

// warnOfFailedInstall tells of a release that Helm never finished installing.
func (d deployer) warnOfFailedInstall(ctx context.Context, found app.Found) []string {
	statuses := d.helmStatuses(ctx, found)
	unfinished := slices.Contains(statuses, "failed") || slices.Contains(statuses, "pending-install")
	if !unfinished || slices.Contains(statuses, "deployed") {
		return nil
	}
	const format = "Helm did not finish installing release '%s'. Taking it over is an upgrade, which runs no install hook, not even one that failed"
	return []string{fmt.Sprintf(format, d.release(found).Name)}
}
