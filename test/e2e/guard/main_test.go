// Package guard tests that a plan knows what its deletions take along, and refuses only what harms.
package guard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	allowLoss = "--dangerous-allow-data-loss"
	noWait    = "--wait=false"

	orphan    = `annotations: {kapp.k14s.io/delete-strategy: orphan}`
	helmKeep  = `annotations: {helm.sh/resource-policy: keep}`
	mayLose   = `annotations: {davit.dev/allow-data-loss: ""}`
	replacing = `annotations: {kapp.k14s.io/update-strategy: fallback-on-replace}`
)

// rest keeps an input from being empty.
var rest = object("ConfigMap", "rest")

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

func (a app) in(env *harness.Env) app {
	a.Env = env
	return a
}

func (a app) deploy(manifest string, flags ...string) *harness.Command {
	return a.Davit(append([]string{"deploy", "-a", a.name, "-y", "--tty", "-f", a.Manifest(manifest)}, flags...)...)
}

func (a app) delete(flags ...string) *harness.Command {
	return a.Davit(append([]string{"delete", "-a", a.name, "-y", "--tty"}, flags...)...)
}

func (a app) send(method, path, body string) harness.Object {
	a.t.Helper()
	reply, err := a.Cluster.Do(a.t.Context(), method, path, body)
	require.NoError(a.t, err)
	return a.JSON(string(reply))
}

// ownedBy returns the metadata field that makes an object the dependent of a live one.
func (a app) ownedBy(args ...string) string {
	a.t.Helper()
	return "ownerReferences: [" + reference(a.Get(args...)) + "]"
}

func reference(owner harness.Object) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %q}",
		owner.String("apiVersion"), owner.String("kind"), owner.String("metadata", "name"), owner.String("metadata", "uid"))
}

// provide makes a volume that waits for one claim.
func (a app) provide(namespace, claim string) {
	a.t.Helper()
	a.send(http.MethodPost, "/api/v1/persistentvolumes", fmt.Sprintf(`{metadata: {name: %s-%s}, spec: {capacity: {storage: 9Gi},
  accessModes: [ReadWriteOnce], hostPath: {path: /data}, claimRef: {namespace: %[1]s, name: %[2]s}}}`, namespace, claim))
}

func (a app) awaitBound(namespace, name string) {
	a.t.Helper()
	a.Eventually("the claim is bound", func() bool {
		reply, err := a.Cluster.Do(a.t.Context(), http.MethodGet, "/api/v1/namespaces/"+namespace+"/persistentvolumeclaims/"+name, "")
		return err == nil && a.JSON(string(reply)).String("status", "phase") == "Bound"
	})
}

// bind makes a bound claim in the test's namespace, as an operator would.
func (a app) bind(name string, metadata ...string) {
	a.t.Helper()
	a.provide(a.Namespace, name)
	a.Apply(claim(name, metadata...))
	a.awaitBound(a.Namespace, name)
}

// assertIntact checks that an object exists, and is not being deleted.
func (a app) assertIntact(args ...string) {
	a.t.Helper()
	assert.Empty(a.t, a.Get(args...).String("metadata", "deletionTimestamp"), args)
}

func (a app) assertLeaving(args ...string) {
	a.t.Helper()
	found := a.Kubectl(append([]string{"get", "--ignore-not-found", "-o", "json"}, args...)...).OK().Stdout
	assert.True(a.t, found == "" || strings.Contains(found, "deletionTimestamp"), args)
}

func documents(texts ...string) string { return strings.Join(texts, "\n---\n") }

// object takes further metadata fields in flow style.
func object(kind, name string, metadata ...string) string {
	apiVersion := "v1"
	if strings.HasSuffix(kind, "Role") {
		apiVersion = "rbac.authorization.k8s.io/v1"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}}", apiVersion, kind, strings.Join(append(metadata, "name: "+name), ", "))
}

func with(object, fields string) string { return strings.TrimSuffix(object, "}") + ", " + fields + "}" }

const claimSpec = `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`

func claim(name string, metadata ...string) string {
	return with(object("PersistentVolumeClaim", name, metadata...), claimSpec)
}

// definition returns the CRD of the kind Database, whose spec has the given fields.
func definition(group, fields string, metadata ...string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {%s},
  spec: {group: %s, scope: Namespaced, names: {kind: Database, plural: databases}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}]}}`,
		strings.Join(append(metadata, "name: databases."+group), ", "), group, fields)
}

func database(group, name, spec string, metadata ...string) string {
	return with(strings.Replace(object("Database", name, metadata...), "v1", group+"/v1", 1), "spec: {"+spec+"}")
}
