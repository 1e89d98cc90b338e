package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// guard refuses a plan whose deletions would destroy data, and notes what the others take along.
func (p *Plan) guard(ctx context.Context) error {
	risky := slices.DeleteFunc(slices.Clone(p.raw.Changes), func(change *plan.RawChange) bool { return !change.Removes() || !plan.HoldsData(change.Live) })
	notes := make([]string, len(risky))
	refusals := make([]error, len(risky))
	err := parallel.Each(risky, cluster.MaxInFlight/4, func(i int, change *plan.RawChange) error {
		contents, err := p.contents(ctx, change.Live)
		if err == nil {
			notes[i], refusals[i] = p.raw.Guard(change, change.Live, contents)
		}
		return err
	})
	for i, note := range notes {
		if note != "" {
			p.raw.NoteDataLoss(risky[i].Live, note)
		}
	}
	return cmp.Or(err, errors.Join(refusals...))
}

// guardAgain judges one deletion when its turn has come, as data may have arrived since the plan.
func (p *Plan) guardAgain(ctx context.Context, change *plan.RawChange, current *resource.Object) error {
	contents, err := p.contents(ctx, current)
	if err == nil {
		_, err = p.raw.Guard(change, current, contents)
	}
	return err
}

// contents reads what would be destroyed along with an object that holds data.
func (p *Plan) contents(ctx context.Context, holder *resource.Object) (plan.Contents, error) {
	catalog := p.snapshot.Kinds.Catalog
	var contents plan.Contents
	var queries []cluster.Query
	switch holder.GroupKind() {
	case resource.Claim:
		// The volume only adds its reclaim policy to the message.
		if volume, _ := p.client.cluster.Get(ctx, cluster.Volumes, "", resource.String(holder.Tree(), "spec", "volumeName")); volume != nil {
			contents.Objects = append(contents.Objects, volume)
		}
	case resource.CRD:
		if api, served := catalog.Preferred(resource.DefinedKind(holder)); served {
			queries = append(queries, cluster.Query{API: api, MetadataOnly: true})
		} else if resource.Has(holder.Tree(), "status", "storedVersions") && len(cluster.DefinedBy(holder)) == 0 {
			contents.Unreadable = append(contents.Unreadable, resource.DefinedKind(holder)) // no version of it is served
		} else if apis := cluster.DefinedBy(holder); len(apis) > 0 {
			queries = append(queries, cluster.Query{API: apis[0], MetadataOnly: true})
		}
	case resource.Namespace:
		for _, kind := range live.DeployableKinds(catalog) {
			if api, _ := catalog.Preferred(kind); api.Namespaced && api.Supports("list") && api.Supports("delete") {
				queries = append(queries, cluster.Query{API: api, Namespace: holder.Name(), MetadataOnly: true})
			}
		}
	}
	var mu sync.Mutex
	err := parallel.Each(queries, cluster.MaxInFlight, func(_ int, query cluster.Query) error {
		list, err := p.client.cluster.List(ctx, query)
		mu.Lock()
		defer mu.Unlock()
		contents.Objects = append(contents.Objects, list.Items...)
		if apierrors.IsForbidden(err) || cluster.WebhookUnreachable(err) {
			contents.Unreadable = append(contents.Unreadable, query.API.GroupKind())
		} else if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("Finding what %s holds: listing %s: %w", holder, query.API.GroupKind(), err)
		}
		return nil
	})
	slices.SortFunc(contents.Unreadable, resource.GroupKind.Compare)
	return contents, err
}
