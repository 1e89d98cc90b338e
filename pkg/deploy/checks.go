package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/live"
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
	rules := p.input.Config.PreflightRules
	if len(checks) == 0 && len(rules) == 0 {
		return nil
	}
	var changes []preflight.Change
	for _, change := range p.raw.Changes {
		api, _ := p.snapshot.Kinds.API(change.Object().Ref())
		changes = append(changes, preflight.ChangesOf(change, api.Resource)...)
	}
	asked := preflightCluster{p.client.cluster, p.client.getter(p.snapshot.Kinds)}
	return p.Masker.ScrubError(preflight.Run(ctx, asked, changes, checks, rules))
}

// PreflightReadOnly is Preflight without the checks that do more than read, whose names it returns.
func (p *Plan) PreflightReadOnly(ctx context.Context, checks []string) (skipped []string, err error) {
	reading, skipped := preflight.ReadOnly(checks, p.input.Config.PreflightRules)
	return skipped, p.Preflight(ctx, reading)
}

// preflightCluster implements preflight.Cluster.
type preflightCluster struct {
	client *cluster.Client
	getter live.Getter
}

func (c preflightCluster) Post(ctx context.Context, path string, body resource.Tree) (resource.Tree, error) {
	return c.client.Post(ctx, path, body)
}

func (c preflightCluster) Get(ctx context.Context, ref resource.Ref) (*resource.Object, error) {
	return c.getter.Get(ctx, ref)
}
