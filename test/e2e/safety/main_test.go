// Package safety tests that a deploy loses nothing, leaks nothing and changes only what it must.
package safety

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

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

func (a app) deploy(manifest string, flags ...string) *harness.Command {
	return a.Davit(append([]string{"deploy", "-a", a.name, "-y", "-f", a.Manifest(manifest)}, flags...)...)
}

func (a app) delete(flags ...string) *harness.Command {
	return a.Davit(append([]string{"delete", "-a", a.name, "-y"}, flags...)...)
}

// changedFields returns "kind/name: field" for each field that a deploy would change, and
// "op kind/name" for a change without fields.
func (a app) changedFields(manifest string, flags ...string) []string {
	a.t.Helper()
	plan := a.JSON(a.deploy(manifest, append(flags, "--diff-run", "-o", "json")...).OK().Stdout)
	changes, _ := plan["changes"].([]any)
	var found []string
	for _, item := range changes {
		change := harness.Object(item.(map[string]any))
		subject := change.String("kind") + "/" + change.String("name")
		fields, _ := change["fields"].([]any)
		for _, field := range fields {
			found = append(found, subject+": "+harness.Object(field.(map[string]any)).String("path"))
		}
		if op := change.String("op"); len(fields) == 0 && op != "noop" {
			found = append(found, op+" "+subject)
		}
	}
	return found
}

func (a app) assertUnchanged(manifest string, flags ...string) {
	a.t.Helper()
	assert.Empty(a.t, a.changedFields(manifest, flags...))
}

func (a app) patch(object, operations string) {
	a.t.Helper()
	a.Kubectl("patch", object, "--type=json", "-p", operations).OK()
}

func documents(texts ...string) string { return strings.Join(texts, "\n---\n") }

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

// configMap takes further metadata fields in flow style.
func configMap(name, value string, metadata ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {%s}, data: {key: %q}}`, strings.Join(append(metadata, "name: "+name), ", "), value)
}

// deployment takes the fields of its container in flow style.
func deployment(name, container string, metadata ...string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {%s}, spec: {selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: "example.invalid/web:1", %s}]}}}}`,
		strings.Join(append(metadata, "name: "+name), ", "), name, container)
}

func rules(sections string) string {
	return "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n" + sections
}

// definition returns the CRD of the kind Widget in a group, served as v1 and v2.
func definition(group string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: &schema
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              color: {type: string, maxLength: 30, pattern: "^[a-z-]*$"}
              size: {type: integer, default: 3}
              parts: {type: array, items: {type: object, properties: {name: {type: string}, count: {type: integer, default: 1}}}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - {name: v2, served: true, storage: false, schema: *schema}`, group)
}

var sharedDefinition sync.Once

// withWidgets makes the kind Widget of the group safety.test available.
func (a app) withWidgets() app {
	sharedDefinition.Do(func() {
		a.Apply(definition("safety.test"))
		a.Kubectl("wait", "--for=condition=Established", "crd/widgets.safety.test").OK()
	})
	return a
}
