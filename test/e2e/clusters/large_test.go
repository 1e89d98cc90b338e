package clusters

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/harness"
)

// Creating the resources would take minutes, so this stores only their inventory, and reads it as a
// user who has to go by that.
func TestTheServerTakesAnInventoryOfFiftyThousandLongNames(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, h.Manifest(object("Secret", "", "key"))).OK()
	client, err := cluster.Connect(cluster.Options{Kubeconfig: h.Kubeconfig})
	require.NoError(t, err)
	store := app.Records{Cluster: client}
	record, err := store.Find(t.Context(), h.Namespace, "app")
	require.NoError(t, err)
	var large app.Inventory
	for range 50_000 {
		large.Resources = append(large.Resources, resource.Ref{APIVersion: "v1", Kind: "Secret", Namespace: h.Namespace, Name: rand.Text() + rand.Text()})
	}
	require.NoError(t, store.WriteInventory(t.Context(), record, large, app.Inventory{}))

	assert.Len(t, h.Names("configmaps", "-l", "davit.dev/inventory"), 2)
	resources, _ := inventory(h.As(harness.Rule{Verbs: "get", Resources: "configmaps"})).Field("resources").([]any)
	assert.Equal(t, 50_000, len(resources))
	h.Davit("delete", "-a", "app", "-y").OK()
	assert.Empty(t, h.Names("configmaps", "-l", "davit.dev/inventory"))
}
