package harness

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// The methods here arrange and check the cluster. They always act as the administrator and bypass any proxy.

// Object is a decoded JSON object.
type Object map[string]any

// Field returns the value at a path of keys and list indexes, such as "spec", "ports", "0", or nil.
func (o Object) Field(path ...string) any {
	var value any = map[string]any(o)
	for _, key := range path {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			value = parent[index]
		default:
			return nil
		}
	}
	return value
}

// String returns the string at a path, any other value as JSON, and "" if there is none.
// Without a path it returns the whole object.
func (o Object) String(path ...string) string {
	switch value := o.Field(path...).(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		text, _ := json.Marshal(value) // it was decoded from JSON
		return string(text)
	}
}

// JSON decodes a JSON object, keeping large integers exact.
func (h *Env) JSON(text string) Object {
	h.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var object Object
	require.NoError(h.t, decoder.Decode(&object), text)
	return object
}

// Apply applies YAML documents with kubectl, with the test's namespace in place of ${NS}.
func (h *Env) Apply(documents ...string) {
	h.t.Helper()
	h.admin.Kubectl("apply", "--validate=false", "-f", h.Manifest(documents...)).OK()
}

// Get returns an object that must exist. It takes the arguments of kubectl get, such as "deployment/web".
func (h *Env) Get(args ...string) Object {
	h.t.Helper()
	return h.JSON(h.get(args, "--output=json", "--show-managed-fields"))
}

// List returns the items at an API path, such as "/api/v1/namespaces". It costs far less than a run of kubectl.
func (h *Env) List(path string) []Object {
	h.t.Helper()
	reply, err := h.Cluster.Do(h.t.Context(), http.MethodGet, path, "")
	require.NoError(h.t, err)
	items, _ := h.JSON(string(reply))["items"].([]any)
	objects := make([]Object, len(items))
	for i, item := range items {
		objects[i], _ = item.(map[string]any)
	}
	return objects
}

// Names returns what kubectl get finds, as in "configmap/web" or "deployment.apps/web".
func (h *Env) Names(args ...string) []string {
	h.t.Helper()
	return strings.Fields(h.get(args, "--output=name", "--ignore-not-found"))
}

// Exists reports whether kubectl get finds anything.
func (h *Env) Exists(args ...string) bool {
	h.t.Helper()
	return len(h.Names(args...)) > 0
}

func (h *Env) get(args []string, flags ...string) string {
	h.t.Helper()
	return h.admin.Kubectl(append(append([]string{"get"}, flags...), args...)...).OK().Stdout
}

// Eventually repeats a check, on the test's own goroutine, until it holds.
func (h *Env) Eventually(what string, holds func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(h.t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}
