package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/preflight"
	"github.com/davit-deploy/davit/pkg/resource"
)

// ServerCheck has the API server validate and admit every write, strictly, without storing any.
// It needs the rights to write.
func (p *Plan) ServerCheck(ctx context.Context, options execute.Options) (execute.CheckResult, error) {
	return p.newRun(ApplyOptions{Options: options}).executor.Check(ctx)
}

// Preflight runs the named checks or, for nil, those that the Config enables.
func (p *Plan) Preflight(ctx context.Context, checks []string) error {
	if len(checks) == 0 && len(p.config.PreflightRules) == 0 {
		return nil
	}
	var changes []preflight.Change
	for _, change := range p.Changes {
		api, _ := p.kinds.api(change.Object().APIVersion(), change.Object().Kind())
		for _, verb := range verbs(change) {
			changes = append(changes, preflight.Change{Verb: verb, Object: change.Target, Existing: change.Live, Resource: api.Resource})
		}
	}
	return p.Masker.ScrubError(preflight.Run(ctx, reviewer{p}, changes, checks, p.config.PreflightRules))
}

func verbs(change *plan.RawChange) []preflight.Verb {
	switch {
	case change.Strategy == plan.Orphan:
		return []preflight.Verb{preflight.Patch}
	case change.Op == plan.Delete:
		return []preflight.Verb{preflight.Delete}
	case !change.Writes():
		return nil
	case change.Op == plan.Create:
		return []preflight.Verb{preflight.Create}
	case change.Strategy == plan.AlwaysReplace:
		return []preflight.Verb{preflight.Delete, preflight.Create}
	}
	return []preflight.Verb{preflight.Update}
}

// reviewer is the preflight checks' view of the cluster.
type reviewer struct{ plan *Plan }

func (r reviewer) Post(ctx context.Context, path string, body resource.Tree) (resource.Tree, error) {
	return r.plan.client.cluster.Post(ctx, path, body)
}

func (r reviewer) Get(ctx context.Context, ref resource.Ref) (*resource.Object, error) {
	return r.plan.client.get(ctx, r.plan.kinds, ref)
}
