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

// Preferred returns the version of a kind that the server prefers.
func (c *Catalog) Preferred(kind resource.GroupKind) (API, bool) {
	if versions := c.versions[kind]; len(versions) > 0 {
		return versions[0], true
	}
	return API{}, false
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
		for _, api := range version.apis {
			catalog.Add(api)
		}
	}
	return catalog, nil
}

const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

type legacyVersion struct {
	GroupVersion string `json:"groupVersion"`
}

// discoveryRoot is the reply of /api or /apis, in whichever form the server gives it.
type discoveryRoot struct {
	Items []struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Versions []struct {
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
		} `json:"versions"`
	} `json:"items"`

	Versions []string `json:"versions"`
	Groups   []struct {
		Preferred legacyVersion   `json:"preferredVersion"`
		Versions  []legacyVersion `json:"versions"`
	} `json:"groups"`
}

var errStale = errors.New("the server is currently unable to handle the request")

func (c *Client) discoverRoot(ctx context.Context, path string) ([]servedVersion, error) {
	var root discoveryRoot
	if err := c.do(ctx, &request{method: http.MethodGet, path: path, accept: acceptAggregated, decode: into(&root)}); err != nil {
		return nil, err
	}
	var served []servedVersion
	for _, group := range root.Items {
		for _, version := range group.Versions {
			entry := servedVersion{apiVersion: strings.TrimPrefix(group.Metadata.Name+"/"+version.Version, "/")}
			if version.Freshness == "Stale" {
				entry.err, version.Resources = errStale, nil
			}
			for _, r := range version.Resources {
				if r.ResponseKind.Kind != "" {
					entry.apis = append(entry.apis, API{entry.apiVersion, r.ResponseKind.Kind, r.Resource, r.Scope == "Namespaced", r.Verbs})
				}
			}
			served = append(served, entry)
		}
	}
	unlisted := root.Versions
	for _, group := range root.Groups {
		unlisted = append(unlisted, group.Preferred.GroupVersion)
		for _, version := range group.Versions {
			if version != group.Preferred {
				unlisted = append(unlisted, version.GroupVersion)
			}
		}
	}
	asked, err := c.discoverEach(ctx, unlisted)
	return append(served, asked...), err
}

func (c *Client) discoverEach(ctx context.Context, apiVersions []string) ([]servedVersion, error) {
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
		err := c.do(ctx, &request{method: http.MethodGet, path: versionPath(apiVersion), once: true, decode: into(&list)})
		served[i] = servedVersion{apiVersion: apiVersion, err: err}
		for _, r := range list.Resources {
			if !strings.Contains(r.Name, "/") {
				served[i].apis = append(served[i].apis, API{apiVersion, r.Kind, r.Name, r.Namespaced, r.Verbs})
			}
		}
		return nil
	})
}

// into decodes a reply into target, dropping what a failed earlier attempt left there.
func into[T any](target *T) func([]byte) error {
	return func(reply []byte) error {
		var fresh T
		err := json.Unmarshal(reply, &fresh)
		*target = fresh
		return err
	}
}
