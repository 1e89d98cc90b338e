// Package fields tests that a deploy changes only what is the app's, and exactly as its diff shows.
package fields

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The field managers that the tests write as.
const (
	controller = "example-operator"
	person     = "kubectl-edit"
)

// app is one app in a test's own namespace.
type app struct {
	*harness.Env
	t    *testing.T
	name string
}

func newApp(t *testing.T) app {
	t.Helper()
	return app{Env: harness.New(t), t: t, name: "app"}
}

func (a app) named(name string) app {
	a.name = name
	return a
}

// byLabel returns an app without an inventory, and so without fingerprints.
func (a app) byLabel() app { return a.named("label:team=" + a.Namespace) }

// withAndWithoutFingerprints runs a test on a named app and on a label app.
func withAndWithoutFingerprints(t *testing.T, test func(t *testing.T, a app)) {
	t.Run("with fingerprints", func(t *testing.T) {
		t.Parallel()
		test(t, newApp(t))
	})
	t.Run("without", func(t *testing.T) {
		t.Parallel()
		test(t, newApp(t).byLabel())
	})
}

func (a app) deploy(manifest string, flags ...string) *harness.Command {
	return a.Davit(append([]string{"deploy", "-a", a.name, "-y", "--tty", "--wait=false", "-f", a.Manifest(manifest)}, flags...)...)
}

func (a app) preview(manifest string, flags ...string) string {
	a.t.Helper()
	return a.deploy(manifest, append(flags, "--diff-run")...).OK().Output()
}

// changes returns those of the JSON plan.
func (a app) changes(manifest string, flags ...string) []harness.Object {
	a.t.Helper()
	return objects(a.JSON(a.deploy(manifest, append(flags, "--diff-run", "-o", "json")...).OK().Stdout)["changes"])
}

// changedFields returns "name: field" for each field that a deploy would change, and "op name" for
// a change without fields.
func (a app) changedFields(manifest string, flags ...string) []string {
	a.t.Helper()
	var found []string
	for _, change := range a.changes(manifest, flags...) {
		fields := objects(change["fields"])
		for _, field := range fields {
			found = append(found, change.String("name")+": "+field.String("path"))
		}
		if len(fields) == 0 {
			found = append(found, change.String("op")+" "+change.String("name"))
		}
	}
	return found
}

func (a app) assertUnchanged(manifest string, flags ...string) {
	a.t.Helper()
	assert.Empty(a.t, a.changedFields(manifest, flags...))
}

// patch sends a strategic merge patch, given as YAML.
func (a app) patch(manager, object, patch string, flags ...string) {
	a.t.Helper()
	asJSON, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(a.t, err)
	a.Kubectl(append([]string{"patch", object, "--field-manager", manager, "-p", string(asJSON)}, flags...)...).OK()
}

func (a app) scale(manager string, replicas int) {
	a.t.Helper()
	a.patch(manager, "deployment/web", fmt.Sprintf("spec: {replicas: %d}", replicas), "--subresource=scale")
}

// read gets an object by its API path, which costs far less than a run of kubectl.
func (a app) read(path string) harness.Object {
	a.t.Helper()
	reply, err := a.Cluster.Do(a.t.Context(), http.MethodGet, path, "")
	require.NoError(a.t, err)
	return a.JSON(string(reply))
}

// edit updates an object as a manager, and returns the server's refusal, if any.
func (a app) edit(manager, path string, change func(harness.Object)) error {
	a.t.Helper()
	for {
		obj := a.read(path)
		change(obj)
		_, err := a.Cluster.Do(a.t.Context(), http.MethodPut, path+"?fieldManager="+manager, obj.String())
		if err == nil || !strings.Contains(err.Error(), "the object has been modified") {
			return err
		}
	}
}

func objects(list any) []harness.Object {
	items, _ := list.([]any)
	found := make([]harness.Object, len(items))
	for i, item := range items {
		found[i], _ = item.(map[string]any)
	}
	return found
}

func documents(texts ...string) string { return strings.Join(texts, "\n---\n") }

// object takes further fields of metadata, and the rest of the object, in flow style.
func object(apiVersion, kind, name, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q, %s}, %s}", apiVersion, kind, name, metadata, rest)
}

// workload takes further fields of the spec and of the container, each with a trailing comma.
func workload(kind, metadata, spec, container string) string {
	return object("apps/v1", kind, "web", metadata, fmt.Sprintf(`spec: {%s selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{%s name: main, image: "example.invalid/web:1"}]}}}`, spec, container))
}

func newImage(manifest string) string { return strings.ReplaceAll(manifest, "web:1", "web:2") }

func rules(sections string) string {
	return "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n" + sections
}

// definition returns the CRD of the kind Widget in a group, with these properties in its spec.
func definition(group, properties string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets."+group, "", fmt.Sprintf(`spec: {
  group: %q, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
    properties: {status: {type: string}, spec: {type: object, properties: {%s}}}}}}]}`, group, properties))
}

var sharedDefinition sync.Once

// withWidgets makes the kind Widget of the group fields.test available.
func (a app) withWidgets() app {
	sharedDefinition.Do(func() {
		a.Apply(definition("fields.test", `size: {type: integer, default: 3}, settings: {type: object, additionalProperties: {type: string}},
  routes: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
    items: {type: object, required: [id], properties: {id: {type: string}, to: {type: string}, weight: {type: integer, default: 1}}}}`))
		a.Kubectl("wait", "--for=condition=Established", "crd/widgets.fields.test").OK()
	})
	return a
}
