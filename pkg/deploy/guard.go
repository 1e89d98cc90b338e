package deploy

import (
	"context"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// guard refuses a plan that would destroy data, and enters into the others what they take along.
func (p *Plan) guard(ctx context.Context) error {
	request := p.guardRequest()
	contents := p.contents()
	var report *guard.Report
	var crdUpdates []*guard.Verdict
	err := parallel.All(
		func() (err error) {
			report, err = p.checkDeletions(ctx, contents, request)
			return err
		},
		func() (err error) {
			crdUpdates, err = guard.CheckCRDUpdates(ctx, live.Contents{Cluster: contents.Cluster, Catalog: contents.Catalog}, request)
			return err
		},
	)
	if err != nil {
		return err
	}
	if err := p.raw.Guard(report, crdUpdates); err != nil {
		return err
	}
	// What is kept is no longer waited for.
	p.Changes = p.Changes[:0]
	for _, change := range p.raw.Changes {
		p.Changes = append(p.Changes, p.raw.Masked(change))
	}
	return nil
}

// checkDeletions reads the rest of a group's input only if a deletion may reach into it.
func (p *Plan) checkDeletions(ctx context.Context, contents live.Contents, request guard.Request) (*guard.Report, error) {
	report, err := guard.Check(ctx, contents, request)
	if err != nil || p.request.Group == nil || !request.DeletesNamespaceOrCRD() && !report.TouchesOtherApps() {
		return report, err
	}
	others, err := p.client.groupReader(p.request, p.reading).OtherInputs(ctx)
	if err != nil {
		return nil, err
	}
	request.Input = slices.Concat(request.Input, others)
	return guard.Check(ctx, contents, request)
}

func (p *Plan) guardRequest() guard.Request {
	request := p.raw.GuardRequest()
	request.CreatedAt = p.snapshot.Store.Record().FirstDeployedAt()
	request.DeleteRequested = p.Deleting && p.request.Group == nil
	return request
}

func (p *Plan) contents() live.Contents {
	if p.snapshot.Labelled.PerNamespace {
		return live.Contents{Cluster: p.client.cluster, Catalog: p.snapshot.Kinds.Catalog, Prefetched: p.prefetched}
	}
	contents := p.client.contentsBeside(p.snapshot.Store.Record(), p.snapshot.Kinds.Catalog)
	contents.Prefetched = p.prefetched
	return contents
}

// contentsBeside spares the guard a second list of an app's own Secrets and ConfigMaps, which can be many.
func (c *Client) contentsBeside(record app.Record, catalog *cluster.Catalog) live.Contents {
	contents := live.Contents{Cluster: c.cluster, Catalog: catalog}
	if !record.Stored() {
		return contents
	}
	contents.AppLabel = record.Label()
	for _, kind := range []resource.GroupKind{resource.Secret, resource.ConfigMap} {
		if slices.Contains(record.Usage().Kinds, kind) {
			contents.Listed = append(contents.Listed, kind)
		}
	}
	return contents
}

// guardAgain judges the plan by the cluster as it is now, as data may have arrived since.
func (p *Plan) guardAgain(ctx context.Context) (map[string]*guard.Verdict, error) {
	request := p.guardRequest()
	contents := live.Contents{Cluster: p.client.cluster, Catalog: p.snapshot.Kinds.Catalog}
	if request.DeletesNamespaceOrCRD() {
		var err error
		contents.Catalog, err = p.client.cluster.Discover(ctx)
		if err != nil {
			return nil, err
		}
	}
	report, err := guard.Check(ctx, contents, request)
	if err != nil {
		return nil, err
	}
	verdicts := make(map[string]*guard.Verdict, len(request.Changes))
	for i, change := range request.Changes {
		verdicts[change.Live.UID()] = report.Verdicts[i]
	}
	return verdicts, nil
}
