package live

import (
	"context"
	"slices"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

var crds = cluster.API{APIVersion: resource.CRD.Group + "/v1", Kind: resource.CRD.Kind, Resource: "customresourcedefinitions"}

// mayRepairConversion reports whether a deploy can change the conversion webhook of a kind: it has,
// or had, the CRD, or it has the webhook's Service. It then has to go on without reading that kind.
func (l Lister) mayRepairConversion(ctx context.Context, query Query, api cluster.API) bool {
	deploys := func(key resource.Key) bool {
		return slices.ContainsFunc(query.Deployed, func(ref resource.Ref) bool { return ref.Key() == key })
	}
	name := api.Resource + "." + api.GroupKind().Group
	if deploys(resource.Key{GroupKind: resource.CRD, Name: name}) {
		return true
	}
	if len(query.Deployed) == 0 {
		return false
	}
	crd, _ := l.Cluster.Get(ctx, crds, "", name) // not everyone may
	if crd == nil {
		return false
	}
	service := resource.Map(crd.Tree(), "spec", "conversion", "webhook", "clientConfig", "service")
	serviceKey := resource.Key{GroupKind: resource.Service, Namespace: resource.String(service, "namespace"), Name: resource.String(service, "name")}
	return deploys(serviceKey) || query.Selector.Matches(resource.LabelSet(crd.Labels()))
}

// Unconvertible reports whether a resource is of a kind that was passed over because its conversion webhook is down.
func (r Result) Unconvertible(ref resource.Ref) bool {
	return slices.Contains(r.unconvertible, ref.Key().GroupKind)
}
