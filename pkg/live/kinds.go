package live

import (
	"context"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Kinds is what the cluster serves, and what the input's CRDs will add.
type Kinds struct {
	Catalog *cluster.Catalog
	defined map[typeName]cluster.API
}

type typeName struct{ apiVersion, kind string }

func typeOf(api cluster.API) typeName { return typeName{api.APIVersion, api.Kind} }

// NewKinds joins the catalog and the CRDs among the input.
func NewKinds(catalog *cluster.Catalog, input []*resource.Object) Kinds {
	defined := map[typeName]cluster.API{}
	for _, obj := range input {
		if obj.GroupKind() != resource.CRD {
			continue
		}
		for _, api := range cluster.DefinedBy(obj) {
			defined[typeOf(api)] = api
		}
	}
	return Kinds{Catalog: catalog, defined: defined}
}

// Namespaced reports whether a kind will be namespaced once the input is applied.
func (k Kinds) Namespaced(apiVersion, kind string) (namespaced, known bool) {
	api, known := k.defined[typeName{apiVersion, kind}]
	if !known {
		api, known = k.Catalog.Find(apiVersion, kind)
	}
	return api.Namespaced, known
}

// API returns how to address a resource, and whether the cluster serves that already.
func (k Kinds) API(ref resource.Ref) (api cluster.API, served bool) {
	if api, served := k.Catalog.Find(ref.APIVersion, ref.Kind); served {
		return api, true
	}
	return k.defined[typeName{ref.APIVersion, ref.Kind}], false
}

// readable returns the version in which a resource can be read now.
func (k Kinds) readable(ref resource.Ref) (cluster.API, bool) {
	if api, served := k.Catalog.Find(ref.APIVersion, ref.Kind); served {
		return api, true
	}
	return k.Catalog.Preferred(ref.Key().GroupKind)
}

// Nothing that is deployed has these kinds, and some of them are large or copy labels.
var neverDeployed = []resource.GroupKind{
	{Kind: "Event"}, {Group: "events.k8s.io", Kind: "Event"}, {Kind: "ComponentStatus"}, {Group: "cilium.io", Kind: "CiliumIdentity"},
}

// DeployableKinds returns every kind that an app could have.
func DeployableKinds(catalog *cluster.Catalog) []resource.GroupKind {
	return slices.DeleteFunc(catalog.Kinds(), func(kind resource.GroupKind) bool { return slices.Contains(neverDeployed, kind) })
}

// Discovered returns the catalog once it covers the APIs in use. While the discovery of one has
// failed it asks again for a few seconds, as extension servers restart now and then.
func (l Lister) Discovered(ctx context.Context, catalog *cluster.Catalog, used Usage) (*cluster.Catalog, error) {
	const retries = 6
	backoff := cluster.Backoff{First: 100 * time.Millisecond, Max: 4 * time.Second}
	for attempt := 0; !l.IgnoreFailingAPIs; attempt++ {
		failure := catalog.FailureIn(func(apiVersion string) bool { return used.mayNeed(apiVersion, catalog) })
		if failure == nil || attempt == retries {
			return catalog, failure
		}
		if attempt == retries-1 {
			l.Cluster.ReportWait("Retrying discovery: " + failure.Error())
		}
		err := backoff.Wait(ctx)
		if err != nil {
			return nil, err
		}
		catalog, err = l.Cluster.Discover(ctx)
		if err != nil {
			return nil, err
		}
	}
	return catalog, nil
}

// mayNeed reports whether an API version is in use, or could serve a kind in use that no other serves.
func (u Usage) mayNeed(apiVersion string, catalog *cluster.Catalog) bool {
	group, _ := resource.SplitAPIVersion(apiVersion)
	return slices.Contains(u.APIVersions, apiVersion) || slices.ContainsFunc(u.Kinds, func(kind resource.GroupKind) bool {
		_, served := catalog.Preferred(kind)
		return kind.Group == group && !served
	})
}

// addUndiscovered adds to the catalog the kinds of established CRDs that discovery, which lags
// behind them, has left out. It returns one version of each.
func addUndiscovered(catalog *cluster.Catalog, objects []*resource.Object) []cluster.API {
	var added []cluster.API
	for _, crd := range objects {
		if crd.GroupKind() != resource.CRD || !readiness.Holds(crd, "Established") {
			continue
		}
		apis := cluster.DefinedBy(crd)
		if _, known := catalog.Preferred(resource.DefinedKind(crd)); known || len(apis) == 0 {
			continue
		}
		for _, api := range apis {
			catalog.Add(api)
		}
		added = append(added, apis[0])
	}
	return added
}
