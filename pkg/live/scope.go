package live

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/parallel"
)

// Scope says how to reach every namespace of an app.
type Scope struct {
	// Namespaces are asked one by one if asking across the cluster is forbidden. Nil means that
	// there is no other way, as for a cluster-scoped kind.
	Namespaces func() []string
	// PerNamespace does not try across the cluster first.
	PerNamespace bool
	// Concurrency caps the namespaces that are asked at once. Zero asks all, as watches need.
	Concurrency int
}

// Reply is the answer for one namespace, or for the whole cluster if Namespace is "".
type Reply[T any] struct {
	Namespace string
	Value     T
	// Forbidden is the server's refusal, if the user may not ask.
	Forbidden error
}

// Across calls ask once for the whole cluster or, if that is forbidden, for each namespace.
// Any error other than a refusal ends it.
func Across[T any](scope Scope, ask func(namespace string) (T, error)) ([]Reply[T], error) {
	if !scope.PerNamespace || scope.Namespaces == nil {
		reply, err := askOne("", ask)
		if reply.Forbidden == nil || scope.Namespaces == nil {
			return []Reply[T]{reply}, err
		}
	}
	namespaces := scope.Namespaces()
	concurrency := scope.Concurrency
	if concurrency == 0 {
		concurrency = len(namespaces)
	}
	replies := make([]Reply[T], len(namespaces))
	err := parallel.Each(namespaces, concurrency, func(i int, namespace string) (err error) {
		replies[i], err = askOne(namespace, ask)
		return err
	})
	return replies, err
}

func askOne[T any](namespace string, ask func(namespace string) (T, error)) (Reply[T], error) {
	value, err := ask(namespace)
	if apierrors.IsForbidden(err) {
		return Reply[T]{Namespace: namespace, Forbidden: err}, nil
	}
	return Reply[T]{Namespace: namespace, Value: value}, err
}
