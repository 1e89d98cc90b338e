package fields

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

// admission is a write as a mutating webhook sees it.
type admission struct {
	UID       string
	Operation string
	Object    harness.Object
	Options   struct{ FieldManager string }
}

// mutate has a webhook edit what deploys write to the namespace.
func (a app) mutate(edit func(admission)) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request admission }
		assert.NoError(a.t, json.NewDecoder(r.Body).Decode(&review))
		request := review.Request
		var operations []map[string]any
		for key := range request.Object {
			operations = append(operations, map[string]any{"op": "remove", "path": "/" + key})
		}
		switch {
		case request.Object.String("metadata", "name") == "probe":
			request.Object["data"] = map[string]any{"admitted": "yes"}
		case request.Options.FieldManager == "kapp":
			edit(request)
		}
		for key, value := range request.Object {
			operations = append(operations, map[string]any{"op": "add", "path": "/" + key, "value": value})
		}
		patch, err := json.Marshal(operations)
		assert.NoError(a.t, err)
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(a.t, json.NewEncoder(w).Encode(map[string]any{
			"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": map[string]any{"uid": request.UID, "allowed": true, "patchType": "JSONPatch", "patch": patch},
		}))
	}))
	server.TLS = a.Cluster.TLS()
	server.StartTLS()
	a.t.Cleanup(server.Close)
	a.Apply(object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "${NS}", "", fmt.Sprintf(`webhooks: [{
  name: edit.fields.test, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Fail, clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${NS}"}},
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE],
    resources: [configmaps, secrets, services, deployments, widgets]}]}]`, server.URL, a.Cluster.CABundle())))
	a.Eventually("the webhook is in force", func() bool {
		return strings.Contains(a.Kubectl("create", "configmap", "probe", "--dry-run=server", "-o", "json").Run().Stdout, "admitted")
	})
}

// put sets the value at a path of keys and list indexes, and makes the maps on the way. Nil removes a key.
func put(obj harness.Object, value any, path ...string) {
	last := len(path) - 1
	if obj.Field(path[:last]...) == nil && value != nil {
		put(obj, map[string]any{}, path[:last]...)
	}
	switch parent := obj.Field(path[:last]...).(type) {
	case []any:
		var index int
		_, _ = fmt.Sscan(path[last], &index)
		parent[index] = value
	case map[string]any:
		parent[path[last]] = value
		if value == nil {
			delete(parent, path[last])
		}
	}
}
