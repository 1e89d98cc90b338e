package cluster

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func TestOfTwoResourcesWithOneKindTheListableIsTaken(t *testing.T) {
	for name, replies := range map[string]map[string]string{
		"aggregated": {"/api": `{}`, "/apis": `{"items": [{"metadata": {"name": "a.test"}, "versions": [{"version": "v1", "resources": [
			{"resource": "checkedforms", "responseKind": {"kind": "Form"}, "verbs": ["create"]},
			{"resource": "forms", "responseKind": {"kind": "Form"}, "verbs": ["create", "list"]},
			{"resource": "renderedforms", "responseKind": {"kind": "Form"}, "verbs": ["create"]}]}]}]}`},
		"legacy": {"/api": `{}`, "/apis": `{"groups": [{"preferredVersion": {"groupVersion": "a.test/v1"}}]}`, "/apis/a.test/v1": `{"resources": [
			{"name": "checkedforms", "kind": "Form", "verbs": ["create"]}, {"name": "forms", "kind": "Form", "verbs": ["create", "list"]}]}`},
	} {
		client := serving(t, Options{}, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, replies[r.URL.Path]) })
		catalog, err := client.Discover(t.Context())
		require.NoError(t, err)
		found, _ := catalog.Find("a.test/v1", "Form")
		assert.Equal(t, "forms", found.Resource, name)
		preferred, _ := catalog.Preferred(resource.GroupKind{Group: "a.test", Kind: "Form"})
		assert.Equal(t, "forms", preferred.Resource, name)
	}
}
