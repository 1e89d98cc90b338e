package deploy

import (
	"context"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// expectedOperation says whether a deploy is an install or an upgrade, before its resources are read.
func (d deployer) expectedOperation(ctx context.Context, found foundApp) hooks.Operation {
	if operation, known := found.store.Record().Operation(); known {
		return operation
	}
	if d.request.Chart != nil && d.helmHasRelease(ctx, found) {
		return hooks.Upgrade
	}
	return hooks.Install
}

// helmHasRelease only spares a second rendering, so a user who may not list Secrets loses nothing.
func (d deployer) helmHasRelease(ctx context.Context, found foundApp) bool {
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

// takesOver reports whether an app that its record says nothing about is on the cluster already.
func takesOver(snapshot app.Snapshot) bool {
	if _, known := snapshot.Store.Record().Operation(); known {
		return false
	}
	deployed := func(live *resource.Object) bool { return !live.Transient() && !hooks.Is(live) }
	running := func(live *resource.Object) bool { return !guard.Kept(live) && hooks.Running(live) }
	return slices.ContainsFunc(snapshot.Labelled.Objects, deployed) || slices.ContainsFunc(snapshot.Named, running)
}

// hooksAfter returns what to remember of the app's hooks after a run.
func hooksAfter(p *plan.Plan, outcomes []execute.Outcome) hooks.State {
	progress := hooks.Progress{PreHooks: true, PostHooks: true, Applied: true}
	for i, outcome := range outcomes {
		switch change := p.Changes[i]; {
		case change.Hook == nil:
			progress.Applied = progress.Applied && (outcome.Applied || !change.Writes())
		case change.Hook.Phase == hooks.Pre:
			progress.PreHooks = progress.PreHooks && outcome.Finished
		default:
			progress.PostHooks = progress.PostHooks && outcome.Finished
		}
	}
	return p.Hooks.After(progress)
}
