package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Catalog is what a cluster serves.
type Catalog struct {
	// versions has each kind's preferred version first.
	versions map[resource.GroupKind][]API
	// Failed holds, by API version, why its kinds are unknown.
	Failed map[string]error
}

// Find returns one version of a kind.
func (c *Catalog) Find(apiVersion, kind string) (API, bool) {
	group, _ := resource.SplitAPIVersion(apiVersion)
	for _, api := range c.versions[resource.GroupKind{Group: group, Kind: kind}] {
		if api.APIVersion == apiVersion {
			return api, true
		}
	}
	return API{}, false
}

// Preferred returns the version of a kind that the server prefers, among those that can be listed if any can.
func (c *Catalog) Preferred(kind resource.GroupKind) (API, bool) {
	versions := c.versions[kind]
	if len(versions) == 0 {
		return API{}, false
	}
	listable := slices.IndexFunc(versions, func(api API) bool { return api.Supports("list") })
	return versions[max(listable, 0)], true
}

// Add makes a version of a kind known, after those that are known already.
func (c *Catalog) Add(api API) {
	c.versions[api.GroupKind()] = append(c.versions[api.GroupKind()], api)
}

// Kinds returns every kind, sorted.
func (c *Catalog) Kinds() []resource.GroupKind {
	return slices.SortedFunc(maps.Keys(c.versions), resource.GroupKind.Compare)
}

// FailureIn returns an error if the discovery of any API version that matters failed.
func (c *Catalog) FailureIn(matters func(apiVersion string) bool) error {
	var failures []string
	for _, apiVersion := range resource.SortedKeys(c.Failed) {
		if matters(apiVersion) {
			failures = append(failures, apiVersion+": "+c.Failed[apiVersion].Error())
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("unable to retrieve the complete list of server APIs: %s", strings.Join(failures, ", "))
}

// servedVersion is the kinds of one API version, or why they are unknown.
type servedVersion struct {
	apiVersion string
	apis       []API
	err        error
}

// Discover asks what the cluster serves: in two requests, or one for each API version where the
// server has no aggregated discovery.
func (c *Client) Discover(ctx context.Context) (*Catalog, error) {
	var served [2][]servedVersion
	err := parallel.Each([]string{"/api", "/apis"}, len(served), func(i int, root string) (err error) {
		served[i], err = c.discoverRoot(ctx, root)
		return err
	})
	if err != nil {
		return nil, err
	}
	catalog := &Catalog{versions: map[resource.GroupKind][]API{}, Failed: map[string]error{}}
	for _, version := range slices.Concat(served[:]...) {
		if version.err != nil {
			catalog.Failed[version.apiVersion] = version.err
		}
		// A kind can have a second resource that only takes requests and stores nothing, as
		// OpenShift's processedtemplates does. The one that can be listed comes first, and is used.
		for _, listable := range []bool{true, false} {
			for _, api := range version.apis {
				if api.Supports("list") == listable {
					catalog.Add(api)
				}
			}
		}
	}
	return catalog, nil
}

const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

type legacyVersion struct {
	GroupVersion string `json:"groupVersion"`
}

// aggregatedVersion is one API version in an aggregated discovery reply.
type aggregatedVersion struct {
	Version   string `json:"version"`
	Freshness string `json:"freshness"`
	Resources []struct {
		Resource     string `json:"resource"`
		ResponseKind struct {
			Kind string `json:"kind"`
		} `json:"responseKind"`
		Scope string   `json:"scope"`
		Verbs []string `json:"verbs"`
	} `json:"resources"`
}

var errStale = errors.New("the server is currently unable to handle the request")

func (v aggregatedVersion) served(group string) servedVersion {
	served := servedVersion{apiVersion: strings.TrimPrefix(group+"/"+v.Version, "/")}
	if v.Freshness == "Stale" {
		served.err = errStale
		return served
	}
	for _, r := range v.Resources {
		if r.ResponseKind.Kind != "" {
			served.apis = append(served.apis, API{
				APIVersion: served.apiVersion, Kind: r.ResponseKind.Kind, Resource: r.Resource, Namespaced: r.Scope == "Namespaced", Verbs: r.Verbs,
			})
		}
	}
	return served
}

// discoveryRoot is the reply of /api or /apis. Aggregated discovery fills Items, and legacy discovery the rest.
type discoveryRoot struct {
	Items []struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Versions []aggregatedVersion `json:"versions"`
	} `json:"items"`

	Versions []string `json:"versions"`
	Groups   []struct {
		Preferred legacyVersion   `json:"preferredVersion"`
		Versions  []legacyVersion `json:"versions"`
	} `json:"groups"`
}

// legacyVersions returns the API versions whose kinds need a request each, the preferred ones first.
func (root discoveryRoot) legacyVersions() []string {
	apiVersions := root.Versions
	for _, group := range root.Groups {
		apiVersions = append(apiVersions, group.Preferred.GroupVersion)
		for _, version := range group.Versions {
			if version != group.Preferred {
				apiVersions = append(apiVersions, version.GroupVersion)
			}
		}
	}
	return apiVersions
}

func (c *Client) discoverRoot(ctx context.Context, path string) ([]servedVersion, error) {
	var root discoveryRoot
	if err := c.do(ctx, &request{method: http.MethodGet, path: path, accept: acceptAggregated, decode: decodeInto(&root)}); err != nil {
		return nil, err
	}
	var served []servedVersion
	for _, group := range root.Items {
		for _, version := range group.Versions {
			served = append(served, version.served(group.Metadata.Name))
		}
	}
	legacy, err := c.discoverLegacy(ctx, root.legacyVersions())
	return append(served, legacy...), err
}

func (c *Client) discoverLegacy(ctx context.Context, apiVersions []string) ([]servedVersion, error) {
	served := make([]servedVersion, len(apiVersions))
	return served, parallel.Each(apiVersions, MaxInFlight, func(i int, apiVersion string) error {
		var list struct {
			Resources []struct {
				Name       string   `json:"name"`
				Kind       string   `json:"kind"`
				Namespaced bool     `json:"namespaced"`
				Verbs      []string `json:"verbs"`
			} `json:"resources"`
		}
		// A broken APIService must not hold up apps that do not use it; those that do ask again.
		err := c.do(ctx, &request{method: http.MethodGet, path: versionPath(apiVersion), once: true, decode: decodeInto(&list)})
		served[i] = servedVersion{apiVersion: apiVersion, err: err}
		for _, r := range list.Resources {
			if !strings.Contains(r.Name, "/") {
				served[i].apis = append(served[i].apis, API{APIVersion: apiVersion, Kind: r.Kind, Resource: r.Name, Namespaced: r.Namespaced, Verbs: r.Verbs})
			}
		}
		return nil
	})
}

// decodeInto decodes a reply into target, dropping what a failed earlier attempt left there.
func decodeInto[T any](target *T) func([]byte) error {
	return func(reply []byte) error {
		var fresh T
		err := json.Unmarshal(reply, &fresh)
		*target = fresh
		return err
	}
}
