package clusters

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/test/harness"
)

func inventory(h *harness.Env, flags ...string) harness.Object {
	return h.JSON(h.Davit(append([]string{"inventory", "-a", "app", "-o", "json"}, flags...)...).OK().Stdout)
}

func TestInventoryDocument(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	east := h.NewNamespace()
	app := h.Manifest(object("Secret", east, "key"), `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "${NS}"}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}`)

	preview(h, app, "--inventory-file", "planned.json", "--app-metadata-file-output", "planned-metadata").Exits(3)
	deploy(h, app, "--inventory-file", "held.yml", "--app-metadata-file-output", "metadata").OK()
	label := strings.TrimSpace(h.Davit("label", "-a", "app").OK().Stdout)
	h.Eventually("the Service has passed its labels on", func() bool { return h.Exists("endpointslices", "-l", label) })

	want := fmt.Sprintf(`{"app": "app", "namespace": %[1]q, "label": %[3]q, "usedNamespaces": ["", %[1]q, %[2]q],
		"usedGroupKinds": [{"group": "", "kind": "Secret"}, {"group": "", "kind": "Service"}, {"group": "rbac.authorization.k8s.io", "kind": "ClusterRole"}],
		"resources": [
			{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": %[1]q, "namespace": ""},
			{"apiVersion": "v1", "kind": "Service", "name": "web", "namespace": %[1]q},
			{"apiVersion": "v1", "kind": "Secret", "name": "key", "namespace": %[2]q}]}`, h.Namespace, east, label)
	p := h.Proxy()
	assert.JSONEq(t, want, inventory(p.Env).String())
	assert.LessOrEqual(t, len(p.Requests()), 8, "discovery, the record under both names, the stored inventory, and a list for each kind")
	for _, text := range []string{read(t, h.Dir, "held.yml"), h.Davit("inventory", "-a", "app", "-o", "yaml").OK().Stdout} {
		converted, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		assert.JSONEq(t, want, string(converted))
		assert.Contains(t, text, "app: app\n")
	}
	planned := h.JSON(read(t, h.Dir, "planned.json"))
	planned["label"] = label
	assert.JSONEq(t, want, planned.String())
	assert.Equal(t, []string{"rbac.authorization.k8s.io/v1", "v1", "v1"}, column(rows(t, h, "inventory", "-a", "app", "-o", "wide"), "version"))

	namespaces := fmt.Sprintf(`["(cluster)",%q,%q]`, h.Namespace, east)
	assert.Equal(t, namespaces, h.JSON(read(t, h.Dir, "planned-metadata")).String("lastChange", "namespaces"))
	metadata := h.JSON(read(t, h.Dir, "metadata"))
	assert.Equal(t, namespaces, metadata.String("lastChange", "namespaces"))
	assert.Equal(t, "true", metadata.String("lastChange", "successful"))
	assert.NotContains(t, metadata.String("lastChange", "finishedAt"), "0001-")
}

func TestInventorySaysWhatTheAppReallyHolds(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	east, west, north := h.NewNamespace(), h.NewNamespace(), h.NewNamespace()
	settings := object("ConfigMap", east, "settings")
	both, part := h.Manifest(settings, object("Secret", west, "key")), h.Manifest(settings, object("ConfigMap", east, "extra"))
	bad := h.Manifest(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: bad, namespace: %s}, spec: {ports: [{port: 0}]}}`, north))
	for _, step := range []struct {
		name, file string
		flags      []string
		exit       int
		resources  int
		namespaces []string
	}{
		{"whole", both, nil, 0, 2, []string{east, west}},
		{"patch", part, []string{"--patch"}, 0, 3, []string{east, west}},
		{"filter", both, []string{"--filter-kind", "ConfigMap"}, 0, 2, []string{east, west}},
		{"failure", bad, nil, 1, 2, []string{east, west}},
		{"no changes", both, nil, 0, 2, []string{east, west}},
		{"prune", part, nil, 0, 2, []string{east}},
	} {
		deploy(h, step.file, append(step.flags, "--inventory-file", "held.json", "--app-metadata-file-output", "metadata")...).Exits(step.exit)
		held := inventory(h)
		assert.Len(t, held.Field("resources"), step.resources, step.name)
		assert.ElementsMatch(t, step.namespaces, held.Field("usedNamespaces"), step.name)
		assert.JSONEq(t, held.String(), read(t, h.Dir, "held.json"), step.name)
		inMetadata := step.namespaces
		if step.exit != 0 {
			inMetadata = []string{east, west, north} // kapp-controller needs what was attempted, too
		}
		assert.ElementsMatch(t, inMetadata, h.JSON(read(t, h.Dir, "metadata")).Field("lastChange", "namespaces"), step.name)
		listed := rows(t, h, "ls", "-o", "wide")[0]
		assert.Equal(t, strings.Join(step.namespaces, ","), listed["namespaces"], step.name)
		assert.Equal(t, fmt.Sprint(step.resources, step.exit == 0), listed["resources"]+" "+listed["last_change_successful"], step.name)
	}
	assert.False(t, h.Exists("-n", west, "secret/key"))
}

func TestInventoryAfterAnInterruption(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			east := h.NewNamespace()
			run := deploy(h, h.Manifest(`{apiVersion: v1, kind: Pod, metadata: {name: stuck, namespace: `+east+`}, spec: {containers: [{name: c, image: missing}]}}`), "--tty").Start()
			run.WaitFor("---- waiting on")
			run.Signal(signal)
			run.Wait()

			assert.Equal(t, "stuck", inventory(h).String("resources", "0", "name"))
			assert.Equal(t, east, rows(t, h, "ls")[0]["namespaces"])
			assert.Equal(t, []string{"1"}, column(rows(t, h, "ls", "-o", "wide", "--uses-namespace", east), "resources"))
		})
	}
}

func TestInventoryFileIsReplacedWholeOrFailsTheDeploy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	app := h.Manifest(object("ConfigMap", "", "settings"))
	assert.Contains(t, deploy(h, app, "--inventory-file", "nowhere/held.json").Exits(1).Stderr, "nowhere/held.json")
	assert.False(t, h.Exists("configmap/settings"))

	path := h.File("held.json", "old")
	require.NoError(t, os.Link(path, path+".opened"))
	deploy(h, app, "--inventory-file", path).OK()
	assert.Equal(t, "old", read(t, path+".opened"))
	assert.Equal(t, "app", h.JSON(read(t, path)).String("app"))

	folder := filepath.Dir(h.File("going/keep", ""))
	p := h.Proxy()
	p.Inject(harness.Before(func() { assert.NoError(t, os.RemoveAll(folder)) }))
	assert.Contains(t, deploy(p.Env, app, "--inventory-file", "going/held.json").Exits(1).Stderr, "going/held.json")
}

func TestLosingTheStoredInventoryLosesNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	service := `{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {davit.dev/output.port: "{.spec.ports[0].targetPort}"}}, spec: {ports: [{port: 80}]}}`
	app := h.Manifest(service, object("Secret", "", "key"))
	deploy(h, app).OK()
	before := inventory(h)

	h.Kubectl("patch", h.Names("configmaps", "-l", "davit.dev/inventory")[0], "-p", `{"binaryData": {"inventory.json.gz": "H4sI"}}`).OK()
	assert.Equal(t, before, inventory(h))
	assert.Equal(t, "80", h.Davit("outputs", "-a", "app", "port").OK().Stdout)
	h.Kubectl("delete", "configmaps", "-l", "davit.dev/inventory").OK()
	preview(h, app).Exits(2)
	deploy(h, h.Manifest(service)).OK()
	assert.False(t, h.Exists("secret/key"))
}

func TestListAppsByTheNamespacesTheyUse(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	east, west := h.NewNamespace(), h.NewNamespace()
	h.Davit("deploy", "-a", "one", "-y", "-f", h.Manifest(object("Secret", east, "one"))).OK()
	h.Davit("deploy", "-a", "two", "-n", west, "-y", "-f", h.Manifest(object("Secret", east, "two"), object("Secret", west, "two"))).OK()

	assert.Equal(t, []string{"one", "two"}, column(rows(t, h, "ls", "-A", "--uses-namespace", east), "name"))
	assert.Equal(t, []string{"two"}, column(rows(t, h, "ls", "-A", "--uses-namespace", west), "name"))
	assert.Empty(t, rows(t, h, "ls", "--uses-namespace", west))
}
