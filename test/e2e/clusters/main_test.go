// Package clusters tests what davit stores and tells about an app, and how it fares on real
// clusters: with limited users, failing APIs, credential plugins, and beside kapp.
package clusters

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func deploy(h *harness.Env, file string, flags ...string) *harness.Command {
	return h.Davit(append([]string{"deploy", "-a", "app", "-y", "-f", file}, flags...)...)
}

// preview exits 2 if nothing would change, and 3 if something would.
func preview(h *harness.Env, file string, flags ...string) *harness.Command {
	return deploy(h, file, append([]string{"--diff-run", "--diff-exit-status", "-c"}, flags...)...)
}

func object(kind, namespace, name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {namespace: %q, name: %s}}", kind, namespace, name)
}

// widgets defines the kind Widget in a group of the test's own.
func widgets(scope, properties string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: "widgets.${NS}.example.test"}
spec:
  group: ${NS}.example.test
  scope: %s
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {%s}}}`, scope, properties)
}

const widget = `{apiVersion: "${NS}.example.test/v1", kind: Widget, metadata: {name: one}}`

func pod(name, annotations string, containers ...string) string {
	specs := make([]string, len(containers))
	for i, container := range containers {
		specs[i] = "{name: " + container + ", image: example.test/app}"
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}}, spec: {containers: [%s]}}", name, annotations, strings.Join(specs, ", "))
}

// rows runs a command with --json and returns its last table.
func rows(t *testing.T, h *harness.Env, args ...string) []map[string]string {
	t.Helper()
	var envelope struct {
		Tables []struct{ Rows []map[string]string }
	}
	require.NoError(t, json.Unmarshal([]byte(h.Davit(append(args, "--json")...).OK().Stdout), &envelope))
	require.NotEmpty(t, envelope.Tables)
	return envelope.Tables[len(envelope.Tables)-1].Rows
}

func column(table []map[string]string, key string) []string {
	values := make([]string, len(table))
	for i, row := range table {
		values[i] = row[key]
	}
	return values
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// beside returns a path in the folder "shared" beside the checkout, and skips the test without it.
func beside(t *testing.T, path string) string {
	t.Helper()
	full, err := filepath.Abs(filepath.Join("../../../../shared", path))
	require.NoError(t, err)
	if _, err := os.Stat(full); err != nil {
		t.Skipf("../shared/%s is not there", path)
	}
	return full
}
