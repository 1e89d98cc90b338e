package plan_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

// emptyCluster has about as many kinds as a real one, and nothing but the app's own objects.
type emptyCluster struct{}

func (emptyCluster) Kinds() map[resource.GroupKind]bool {
	kinds := map[resource.GroupKind]bool{resource.Namespace: false, resource.ConfigMap: true, resource.Secret: true}
	for i := range 50 {
		kinds[resource.GroupKind{Group: "example.test", Kind: fmt.Sprint("Kind", i)}] = true
	}
	return kinds
}

func (emptyCluster) Down() map[string]error { return nil }

func (emptyCluster) List(context.Context, guard.Query) ([]*resource.Object, map[string]error) {
	return nil, nil
}

// BenchmarkPruneNamespaces plans and guards a deploy that drops half of an app's Namespaces.
func BenchmarkPruneNamespaces(b *testing.B) {
	namespace := sample.Object(b, "{apiVersion: v1, kind: Namespace}")
	settings := sample.Object(b, "{apiVersion: v1, kind: ConfigMap}")
	for _, namespaces := range []int{200, 4000} {
		var input []*resource.Object
		for i := range namespaces {
			name := fmt.Sprint("tenant-", i)
			input = append(input, namespace.With(name, "metadata", "name"))
			for j := range 9 {
				input = append(input, settings.With(resource.Tree{"namespace": name, "name": fmt.Sprint("settings-", j)}, "metadata"))
			}
		}
		cluster := store{}
		cluster.deploy(b, plan.Options{}, input...)
		b.Run(fmt.Sprint(namespaces), func(b *testing.B) {
			for b.Loop() {
				p, err := plan.Build(cluster.request(plan.Options{}, input[:len(input)/2]...))
				require.NoError(b, err)
				report, err := guard.Check(b.Context(), emptyCluster{}, p.GuardRequest())
				require.NoError(b, err)
				require.NoError(b, p.Guard(report, nil))
			}
		})
	}
}
