package cluster

import (
	"net/url"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// API is one version of one kind, with what it takes to address it.
type API struct {
	APIVersion, Kind string
	// Resource is the plural name in URLs.
	Resource   string
	Namespaced bool
	// Verbs is nil for an API that was not discovered, which is taken to support them all.
	Verbs []string
}

// APIs that every cluster serves, so that they can be used before discovery has answered.
var (
	ConfigMaps = API{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}
	Namespaces = API{APIVersion: "v1", Kind: "Namespace", Resource: "namespaces"}
	Nodes      = API{APIVersion: "v1", Kind: "Node", Resource: "nodes"}
	Pods       = API{APIVersion: "v1", Kind: "Pod", Resource: "pods", Namespaced: true}
	Events     = API{APIVersion: "v1", Kind: "Event", Resource: "events", Namespaced: true}
	Volumes    = API{APIVersion: "v1", Kind: "PersistentVolume", Resource: "persistentvolumes"}
)

// DefinedBy returns the APIs that a CustomResourceDefinition will serve.
func DefinedBy(crd *resource.Object) []API {
	kind := resource.DefinedKind(crd)
	spec := resource.Map(crd.Tree(), "spec")
	// The plural comes from the name, as a CRD that is only awaited may leave out spec.names.
	plural, _, _ := strings.Cut(crd.Name(), ".")
	var apis []API
	for _, version := range resource.Maps(spec, "versions") {
		if served, _ := resource.Get(version, "served"); served != false {
			apis = append(apis, API{
				APIVersion: kind.Group + "/" + resource.String(version, "name"),
				Kind:       kind.Kind,
				Resource:   plural,
				Namespaced: resource.String(spec, "scope") != "Cluster",
			})
		}
	}
	return apis
}

// GroupKind drops the version.
func (a API) GroupKind() resource.GroupKind {
	return resource.Ref{APIVersion: a.APIVersion, Kind: a.Kind}.Key().GroupKind
}

// Supports reports whether the API has a verb, such as "list".
func (a API) Supports(verb string) bool { return a.Verbs == nil || slices.Contains(a.Verbs, verb) }

func versionPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

func (a API) collectionPath(namespace string) string {
	if a.Namespaced && namespace != "" {
		return versionPath(a.APIVersion) + "/namespaces/" + pathSegment(namespace) + "/" + a.Resource
	}
	return versionPath(a.APIVersion) + "/" + a.Resource
}

func (a API) objectPath(namespace, name string) string {
	return a.collectionPath(namespace) + "/" + pathSegment(name)
}

// pathSegment keeps a name from addressing anything but an object of that name. Servers decode an
// escaped slash before they route, so names that no object can have are escaped twice.
func pathSegment(name string) string {
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		name = "%" + url.PathEscape(name)
	}
	return url.PathEscape(name)
}
