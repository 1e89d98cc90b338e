package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// ReadOptions say how an app's resources are searched for. The zero value never takes a failure for an answer.
type ReadOptions struct {
	// IgnoreFailingAPIs goes on without the kinds whose API is down, even if the app uses them.
	IgnoreFailingAPIs bool
	// OnlyKnownNamespaces searches just the namespaces of the record, of the input and of the client.
	OnlyKnownNamespaces bool
}

// place is a kind in a namespace, or at cluster scope for "".
type place struct {
	kind      resource.GroupKind
	namespace string
}

// survey finds the objects that a selector matches, and knows what it could not read.
type survey struct {
	ReadOptions
	client  *cluster.Client
	catalog *cluster.Catalog
	// query is the pattern of all its lists.
	query cluster.Query
	// used is where objects are expected; its Kinds are nil if that is unknown. Other kinds are searched as far as they can be.
	used app.Usage
	// needed narrows down which places within used have to be readable.
	needed func(place) bool
	// namespaces are searched one by one if the whole cluster cannot be.
	namespaces func() []string
	home       string
	// also are further namespaces to search.
	also []string

	begun map[string]func() (cluster.List, error)

	mu sync.Mutex
	// versions has the resource version of each list, under the namespace "" if it was of all.
	versions   map[place]string
	unreadable map[place]bool
	restricted bool
	warnings   []string
}

func (c *Client) newSurvey(ctx context.Context, catalog *cluster.Catalog, t target, options ReadOptions) *survey {
	s := &survey{
		ReadOptions: options, client: c.cluster, catalog: catalog, used: t.usage(), home: t.Namespace, restricted: options.OnlyKnownNamespaces,
		query: cluster.Query{Labels: t.selector.String()}, needed: func(place) bool { return true },
		begun: map[string]func() (cluster.List, error){}, versions: map[place]string{}, unreadable: map[place]bool{},
	}
	s.namespaces = sync.OnceValue(func() []string {
		known := slices.Concat([]string{t.Namespace, c.Namespace()}, s.used.Namespaces, s.also)
		// Only a record that davit wrote last is sure to name every namespace.
		if !options.OnlyKnownNamespaces && !t.exact() {
			all, _ := c.cluster.List(ctx, cluster.Query{API: cluster.Namespaces, MetadataOnly: true})
			for _, namespace := range all.Items {
				known = append(known, namespace.Name())
			}
		}
		slices.Sort(known)
		return slices.DeleteFunc(slices.Compact(known), func(name string) bool { return name == "" })
	})
	return s
}

func (t target) exact() bool {
	if !t.record.Stored() {
		return !t.byLabel
	}
	_, current := t.record.Summary()
	return current
}

// neededBy returns which places hold something, going by an inventory and by what is to be deployed.
func neededBy(refs ...[]resource.Ref) func(place) bool {
	places := sync.OnceValue(func() map[place]bool {
		found := map[place]bool{}
		for _, ref := range slices.Concat(refs...) {
			found[place{ref.Key().GroupKind, ref.Namespace}] = true
		}
		return found
	})
	return func(at place) bool { return places()[at] }
}

// awaitAPIs asks again for a few seconds while an API that is in use has failed.
func (s *survey) awaitAPIs(ctx context.Context, used app.Usage) error {
	matters := func(apiVersion string) bool {
		group, _ := resource.SplitAPIVersion(apiVersion)
		return slices.Contains(used.APIVersions, apiVersion) || slices.ContainsFunc(used.Kinds, func(kind resource.GroupKind) bool {
			_, served := s.catalog.Preferred(kind)
			return kind.Group == group && !served
		})
	}
	for pause := 100 * time.Millisecond; !s.IgnoreFailingAPIs; pause *= 2 {
		failure := s.catalog.FailureIn(matters)
		if failure == nil || pause > 4*time.Second {
			return failure
		}
		if err := cluster.Sleep(ctx, pause); err != nil {
			return err
		}
		catalog, err := s.client.Discover(ctx)
		if err != nil {
			return err
		}
		s.catalog = catalog
	}
	for _, kind := range used.Kinds {
		if _, served := s.catalog.Preferred(kind); !served && len(s.catalog.Failed) > 0 {
			s.unreadable[place{kind: kind}] = true
		}
	}
	return nil
}

// Nothing that is deployed has these kinds, and some of them are large or copy labels.
var unswept = []resource.GroupKind{{Kind: "Event"}, {Group: "events.k8s.io", Kind: "Event"}, {Kind: "ComponentStatus"}, {Group: "cilium.io", Kind: "CiliumIdentity"}}

func sweptKinds(catalog *cluster.Catalog) []resource.GroupKind {
	return slices.DeleteFunc(catalog.Kinds(), func(kind resource.GroupKind) bool { return slices.Contains(unswept, kind) })
}

// apis returns the listable kinds among those used, or among all, each in the version that is in use.
func (s *survey) apis(all bool, extra ...resource.GroupKind) []cluster.API {
	kinds := slices.Concat(s.used.Kinds, extra)
	if all || s.used.Kinds == nil {
		kinds = append(kinds, sweptKinds(s.catalog)...)
	}
	slices.SortFunc(kinds, resource.GroupKind.Compare)
	var apis []cluster.API
	for _, kind := range slices.Compact(kinds) {
		api, served := s.catalog.Preferred(kind)
		for _, apiVersion := range s.used.APIVersions {
			if inUse, found := s.catalog.Find(apiVersion, kind.Kind); found && inUse.GroupKind() == kind && !slices.Contains(s.used.APIVersions, api.APIVersion) {
				api = inUse
			}
		}
		if served && api.Supports("list") {
			apis = append(apis, api)
		}
	}
	return apis
}

func (s *survey) uses(kind resource.GroupKind) bool { return slices.Contains(s.used.Kinds, kind) }

// begin starts the lists across all namespaces, so that they run while the input is still being read.
func (s *survey) begin(ctx context.Context, apis []cluster.API) {
	for _, api := range apis {
		if key := api.APIVersion + "/" + api.Kind; s.begun[key] == nil && (!s.OnlyKnownNamespaces || !api.Namespaced) {
			patient := s.uses(api.GroupKind())
			s.begun[key] = parallel.Start(func() (cluster.List, error) { return s.list(ctx, api, "", patient) })
		}
	}
}

// extension reports whether an API can be down while the cluster is well.
func extension(api cluster.API) bool {
	return api.GroupKind().Custom() || api.GroupKind().Group == "metrics.k8s.io"
}

func (s *survey) list(ctx context.Context, api cluster.API, namespace string, patient bool) (cluster.List, error) {
	query := s.query
	query.API, query.Namespace, query.Once = api, namespace, extension(api) && !patient
	// Nothing was deployed of such a kind, so no decision rests on its very latest state.
	query.Cached = query.Cached || query.Once && s.used.Kinds != nil
	list, err := s.client.List(ctx, query)
	if err != nil && query.Once && !cluster.Refused(err) {
		list, err = s.client.List(ctx, query)
	}
	if apierrors.IsNotFound(err) {
		return cluster.List{}, nil // its definition has just been deleted
	}
	return list, err
}

// collect returns the objects of these kinds. It fails if a place that is needed cannot be read.
func (s *survey) collect(ctx context.Context, apis []cluster.API) ([]*resource.Object, error) {
	s.begin(ctx, apis)
	found := make([][]*resource.Object, len(apis))
	err := parallel.Each(apis, cluster.MaxInFlight, func(i int, api cluster.API) (err error) {
		if wait := s.begun[api.APIVersion+"/"+api.Kind]; wait != nil {
			list, err := wait()
			if !apierrors.IsForbidden(err) || !api.Namespaced {
				found[i] = list.Items
				return s.note(api, "", list, err)
			}
		}
		found[i], err = s.collectByNamespace(ctx, api)
		return err
	})
	slices.Sort(s.warnings)
	return slices.Concat(found...), err
}

func (s *survey) collectByNamespace(ctx context.Context, api cluster.API) ([]*resource.Object, error) {
	s.mu.Lock()
	s.restricted = true
	s.mu.Unlock()
	namespaces := s.namespaces()
	found := make([][]*resource.Object, len(namespaces))
	err := parallel.Each(namespaces, cluster.MaxInFlight/8, func(i int, namespace string) error {
		list, err := s.list(ctx, api, namespace, s.uses(api.GroupKind()))
		found[i] = list.Items
		return s.note(api, namespace, list, err)
	})
	return slices.Concat(found...), err
}

// note files the outcome of one list, and decides whether a failure can be lived with.
func (s *survey) note(api cluster.API, namespace string, list cluster.List, err error) error {
	at := place{api.GroupKind(), namespace}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.versions[at] = list.ResourceVersion
		return nil
	case apierrors.IsForbidden(err):
		// After a failed delete, kapp's record names no namespace. The record's own is then the likely one.
		expected := namespace == "" || slices.Contains(s.used.Namespaces, namespace) || len(s.used.Namespaces) == 0 && namespace == s.home
		if s.uses(at.kind) && expected && s.needed(at) {
			return fmt.Errorf("Cannot list %s, a kind that the app uses, so what it holds is unknown: %w", at.kind, err)
		}
	case extension(api) && (!s.uses(at.kind) || s.IgnoreFailingAPIs):
		s.warnings = append(s.warnings, fmt.Sprintf("Passing over %s, which cannot be listed: %s", at.kind, strings.TrimSpace(err.Error())))
	default:
		return fmt.Errorf("Listing %s: %w", at.kind, err)
	}
	s.unreadable[at] = true
	return nil
}

func (s *survey) missed(ref resource.Ref) bool {
	kind := ref.Key().GroupKind
	return s.unreadable[place{kind, ref.Namespace}] || s.unreadable[place{kind: kind}]
}

// scope returns the widest query that is known to be allowed for a kind in a namespace, and the
// resource version at which that was read, if it was.
func (s *survey) scope(kind resource.GroupKind, namespace string) (cluster.Query, string) {
	query := cluster.Query{Labels: s.query.Labels}
	query.API, _ = s.catalog.Preferred(kind)
	if version, listed := s.versions[place{kind: kind}]; listed || !s.restricted {
		return query, version
	}
	query.Namespace = namespace
	return query, s.versions[place{kind, namespace}]
}
