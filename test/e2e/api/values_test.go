package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/harness"
)

func service(name string) map[string]any {
	return map[string]any{
		"apiVersion": "v1",
		"kind":       "Service",
		"metadata":   map[string]string{"name": name},
		"spec": map[string]any{
			"ports":      []map[string]any{{"port": 80, "targetPort": intstr.FromString("http")}},
			"ipFamilies": []string{"IPv4"},
		},
	}
}

func TestObjectsMayHoldOrdinaryGoValues(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	client := connect(t, h)
	request := deploy.Request{
		App:          deploy.App{Name: "app"},
		Objects:      []*resource.Object{resource.New(service("one"), resource.Origin{})},
		Unstructured: []*unstructured.Unstructured{{Object: service("two")}},
	}
	result := apply(t, client, request)

	for _, name := range []string{"one", "two"} {
		assert.JSONEq(t, `[{"port": 80, "protocol": "TCP", "targetPort": "http"}]`, h.Get("service/"+name).String("spec", "ports"))
	}
	assert.Equal(t, service("two"), request.Unstructured[0].Object, "the caller's object is left as it was")
	given := result.Plan.Changes[1].Target.Unstructured().DeepCopy()
	assert.Equal(t, "two", given.GetName())
	assert.Equal(t, h.Namespace, given.GetNamespace())
	assert.Empty(t, apply(t, client, request).Plan.Changes)
}

func TestAValueWithoutAJSONFormIsAnError(t *testing.T) {
	t.Parallel()
	client := connect(t, harness.New(t))
	for want, obj := range map[string]*unstructured.Unstructured{
		"unsupported type: func()":     {Object: map[string]any{"kind": "ConfigMap", "data": func() {}}},
		"Unstructured[0] to be an obj": nil,
	} {
		_, err := client.Plan(t.Context(), deploy.Request{App: deploy.App{Name: "app"}, Unstructured: []*unstructured.Unstructured{obj}})
		require.ErrorContains(t, err, want)
	}
}
