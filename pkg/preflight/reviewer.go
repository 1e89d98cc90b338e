package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	maxConcurrentReviews = 32
	reviewAPIVersion     = "authorization.k8s.io/v1"
)

// access is one thing that the caller may or may not do: a verb on a resource, or on a URL path.
type access struct {
	verb                                      string
	group, version, resource, namespace, name string
	path                                      string
}

func (a access) reviewSpec() resource.Tree {
	if a.path != "" {
		return resource.Tree{"nonResourceAttributes": resource.Tree{"verb": a.verb, "path": a.path}}
	}
	plural, subresource, _ := strings.Cut(a.resource, "/")
	return resource.Tree{"resourceAttributes": resource.Tree{
		"verb": a.verb, "group": a.group, "version": a.version, "resource": plural, "subresource": subresource,
		"namespace": a.namespace, "name": a.name,
	}}
}

// coveredBy reports whether one of the resourceRules of a rules review allows the access.
func (a access) coveredBy(rule resource.Tree) bool {
	allows := func(field, value string) bool {
		values := resource.Strings(rule, field)
		return slices.Contains(values, value) || slices.Contains(values, "*")
	}
	_, subresource, _ := strings.Cut(a.resource, "/")
	names := resource.Strings(rule, "resourceNames")
	return allows("verbs", a.verb) && allows("apiGroups", a.group) &&
		(allows("resources", a.resource) || subresource != "" && allows("resources", "*/"+subresource)) &&
		(len(names) == 0 || slices.Contains(names, a.name))
}

// memo computes the value for each key once, however many goroutines ask.
type memo[K comparable, V any] struct{ results sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	stored, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	result, _ := stored.(func() (V, error))
	return result()
}

// reviewer asks the cluster what the caller may do, never twice for the same thing.
type reviewer struct {
	cluster        Cluster
	useRulesReview bool
	slots          *semaphore.Weighted
	answers        memo[access, resource.Tree]
	namespaceRules memo[string, resource.Tree]
}

func newReviewer(cluster Cluster, useRulesReview bool) *reviewer {
	return &reviewer{cluster: cluster, useRulesReview: useRulesReview, slots: semaphore.NewWeighted(maxConcurrentReviews)}
}

func (r *reviewer) allowed(ctx context.Context, a access) (bool, error) {
	// A rules review covers one namespace. If it is incomplete, only an access review can say no.
	if r.useRulesReview && a.namespace != "" {
		status, err := r.namespaceRules.get(a.namespace, func() (resource.Tree, error) {
			return r.review(ctx, "SelfSubjectRulesReview", resource.Tree{"namespace": a.namespace})
		})
		covered := slices.ContainsFunc(resource.Maps(status, "resourceRules"), a.coveredBy)
		if err != nil || covered || !resource.Bool(status, "incomplete") {
			return covered, err
		}
	}
	status, err := r.answers.get(a, func() (resource.Tree, error) {
		return r.review(ctx, "SelfSubjectAccessReview", a.reviewSpec())
	})
	return resource.Bool(status, "allowed"), err
}

func (r *reviewer) review(ctx context.Context, kind string, spec resource.Tree) (status resource.Tree, err error) {
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.slots.Release(1)
	path := "/apis/" + reviewAPIVersion + "/" + strings.ToLower(kind) + "s"
	answer, err := r.cluster.Post(ctx, path, resource.Tree{"apiVersion": reviewAPIVersion, "kind": kind, "spec": spec})
	if err != nil {
		return nil, fmt.Errorf("sending a %s: %w", kind, err)
	}
	return resource.Map(answer, "status"), nil
}

// collectFindings checks the items concurrently, and returns their findings in order, without repeats.
func collectFindings[T any](items []T, check func(T) ([]string, error)) ([]string, error) {
	results := make([][]string, len(items))
	err := parallel.Each(items, maxConcurrentReviews, func(i int, item T) (err error) {
		results[i], err = check(item)
		return err
	})
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(results...), func(finding string) bool {
		repeated := seen[finding]
		seen[finding] = true
		return repeated
	}), nil
}
