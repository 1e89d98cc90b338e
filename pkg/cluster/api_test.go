package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func TestPaths(t *testing.T) {
	roles := API{APIVersion: "rbac.authorization.k8s.io/v1", Resource: "clusterroles"}
	assert.Equal(t, "/api/v1/pods", Pods.collectionPath(""))
	assert.Equal(t, "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:view", roles.objectPath("ignored", "system:view"))
	for name, segment := range map[string]string{
		"web": "web", "a b?c#d": "a%20b%3Fc%23d", "": "%25", "..": "%25..", "web/log": "%25web%252Flog",
	} {
		assert.Equal(t, "/api/v1/namespaces/shop/pods/"+segment, Pods.objectPath("shop", name))
	}
}

func TestDefinedBy(t *testing.T) {
	crd, err := resource.ParseObject([]byte(`{"metadata": {"name": "mice.example.test"}, "spec": {"group": "example.test", "scope": "Cluster",
		"names": {"kind": "Mouse"}, "versions": [{"name": "v1", "served": false}, {"name": "v2", "served": true}]}}`))
	require.NoError(t, err)
	assert.Equal(t, []API{{APIVersion: "example.test/v2", Kind: "Mouse", Resource: "mice"}}, DefinedBy(crd))
}
