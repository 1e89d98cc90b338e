package input

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/cluster"
	davit "github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/test/harness"
)

// assertNoCanary looks for the word that every secret value here starts with, plain and in base64.
func assertNoCanary(t *testing.T, text, where string) {
	t.Helper()
	for line := range strings.Lines(text) {
		assert.NotContains(t, line, "canary", where)
		assert.NotContains(t, line, base64.StdEncoding.EncodeToString([]byte("canary")), where)
	}
}

// strayValues is a Secret with a value in every place that the server accepts or drops.
func strayValues(edition string) string {
	return strings.NewReplacer("VALUE", "canary-"+edition, "ENCODED", base64.StdEncoding.EncodeToString([]byte("canary-"+edition))).Replace(`
apiVersion: v1
kind: Secret
metadata:
  name: db
  labels: {team: shown-label}
  annotations: {owner: shown-annotation}
  password: VALUE-in-metadata
  stringData: {key: VALUE-nested}
data: {encoded: ENCODED}
stringData: {plain: VALUE-plain}
stringdata: {key: VALUE-misspelt}
binaryData: {key: ENCODED}
password: VALUE-unindented
spec: {list: [VALUE-item, {deep: VALUE-deep}]}
status: {token: VALUE-status}`)
}

// adoptStrayValues deploys a Secret whose stray fields are not refused, because kubectl applied them before.
func adoptStrayValues(t *testing.T, h *harness.Env) (applied string) {
	t.Helper()
	first := h.Manifest(strayValues("first"))
	h.Kubectl("apply", "--validate=false", "-f", first).OK()
	assertNoCanary(t, deploy(h, first, "-c", "--diff-context=-1").OK().Output(), "adoption")
	return first
}

func annotateByHand(h *harness.Env) {
	h.Kubectl("annotate", "secret/db", "example.com/token=canary-foreign", "example.com/copy=Y2FuYXJ5LWNvcHk=").OK()
}

// storedState returns all that a deploy wrote about the app, other than the Secret's own data.
func storedState(t *testing.T, h *harness.Env) string {
	t.Helper()
	secret := h.Get("secret/db")
	state := secret.String("metadata", "annotations", "kapp.k14s.io/original") + h.Kubectl("get", "configmaps", "-o", "yaml").OK().Stdout
	for encoded := range strings.FieldsSeq(h.Kubectl("get", "configmaps", "-o", "jsonpath={.items[*].binaryData.*}").OK().Stdout) {
		packed, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(t, err)
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		require.NoError(t, err)
		inventory, err := io.ReadAll(reader)
		require.NoError(t, err)
		state += string(inventory)
	}
	require.Contains(t, state, `"format":`, "the inventory was read")
	return state
}

func TestACanaryAtEveryPathOfASecretReachesNoOutput(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	first := adoptStrayValues(t, h)
	assertNoCanary(t, storedState(t, h), "the state after adoption")
	deploy(h, first, "--diff-run", "--diff-exit-status").Exits(2)
	annotateByHand(h)

	for _, command := range []string{
		"inspect --raw --managed-fields", "inspect --status", "inspect --tree", "inventory -o yaml", "outputs -o json", "app-change list",
		"delete --diff-run -c --diff-changes-yaml", "delete --diff-run -o json", "delete --diff-run -o html",
	} {
		assertNoCanary(t, h.Davit(append(strings.Fields(command), "-a", "app", "--tty")...).OK().Output(), command)
	}
	shown := h.Davit("inspect", "-a", "app", "--raw").OK().Stdout
	for _, harmless := range []string{"shown-label", "shown-annotation", "type: Opaque", "plain:", "example.com/token:"} {
		assert.Contains(t, shown, harmless)
	}

	second := h.Manifest(strayValues("second"))
	for _, flags := range []string{
		"-c --diff-context=-1 --diff-changes-yaml --explain --debug --tty", "-c --json", "-c --diff-against-last-applied=false",
		"-o yaml", "-o json", "-o markdown", "-o html",
	} {
		assertNoCanary(t, deploy(h, second, append(strings.Fields(flags), "--diff-run")...).OK().Output(), flags)
	}
	assertNoCanary(t, deploy(h, second, "--server-check").Exits(1).Output(), "server check")
	assertNoCanary(t, h.Davit("tools", "inspect", "--raw", "-f", second).OK().Output(), "tools inspect")
	assertNoCanary(t, h.Davit("tools", "diff", "-c", "-f", second, "--file2", first).OK().Output(), "tools diff")

	assertNoCanary(t, deploy(h, second, "-c", "--debug", "--inventory-file", "inventory.json").OK().Output(), "deploy")
	inventory, err := os.ReadFile(filepath.Join(h.Dir, "inventory.json"))
	require.NoError(t, err)
	assertNoCanary(t, string(inventory)+storedState(t, h), "the state")
}

func TestACanaryAtEveryPathOfASecretDoesNotLeaveTheGoAPI(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	adoptStrayValues(t, h)
	annotateByHand(h)
	client, err := davit.Connect(cluster.Options{Kubeconfig: h.Kubeconfig})
	require.NoError(t, err)

	plan, err := client.Plan(t.Context(), davit.Request{App: davit.App{Name: "app"}, Files: []string{h.Manifest(strayValues("second"))}})
	require.NoError(t, err)
	require.Len(t, plan.Changes, 1)
	var printed strings.Builder
	_, err = plan.Apply(t.Context(), davit.ApplyOptions{OnEvent: func(event execute.Event) {
		fmt.Fprintf(&printed, "%+v\n", event)
		if change := event.Change; change != nil {
			fmt.Fprintln(&printed, change.Fields(), change.Input.Tree(), change.Live.Tree(), change.Target.Tree(), change.Baseline.Tree())
		}
	}})
	require.NoError(t, err)
	fmt.Fprintln(&printed, plan.Notes, plan.Warnings, plan.Changes[0].Fields())

	assert.Contains(t, printed.String(), "shown-annotation")
	assertNoCanary(t, printed.String(), "the Go API")
}

func maskRule(kind, name, path string) string {
	return fmt.Sprintf(`{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [
  {path: %s, resourceMatchers: [{kindNamespaceNameMatcher: {kind: %s, namespace: "${NS}", name: %s}}]}]}`, path, kind, name)
}

func TestAMaskRuleFollowsAResourceIntoItsVersions(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	var manifest string
	for _, value := range []string{"canary-one", "canary-two"} {
		manifest = h.Manifest(maskRule("ConfigMap", "settings", "[data]"),
			configMap(`settings, annotations: {kapp.k14s.io/versioned: ""}`, "data: {key: "+value+"}"))
		assertNoCanary(t, deploy(h, manifest, "-c").OK().Output(), "deploy")
	}
	deploy(h, manifest, "--diff-run", "--diff-exit-status").Exits(2)
	assert.Equal(t, "canary-two", h.Get("configmap/settings-ver-2").String("data", "key"))
	assertNoCanary(t, h.Kubectl("get", "configmaps", "-o", "jsonpath={.items[*].metadata}").OK().Stdout, "metadata")
	assertNoCanary(t, h.Davit("inspect", "-a", "app", "--raw").OK().Output(), "inspect")
	assertNoCanary(t, h.Davit("delete", "-a", "app", "-c", "-y").OK().Output(), "delete")
}

func TestAMaskRuleHoldsForALabelAppsLogs(t *testing.T) {
	t.Parallel()
	for name, metadata := range map[string]string{
		"stored input":    "{name: web}",
		"no stored input": `{name: web, annotations: {kapp.k14s.io/disable-original: ""}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			app := "label:team=" + h.Namespace
			h.AppendLog("main", "the token is canary-token\n")
			manifest := h.Manifest(
				maskRule("Deployment", "web", "[spec, template, spec, containers, {allIndexes: true}, env, {allIndexes: true}, value]"),
				strings.Replace(deployment("", "env: [{name: TOKEN, value: canary-token}]"), "{name: web}", metadata, 1))
			deploy(h, manifest, "-a", app, "--wait").OK()
			deploy(h, manifest, "-a", app, "--diff-run", "--diff-exit-status").Exits(2)

			assert.Contains(t, h.Davit("logs", "-a", app).OK().Stdout, "the token is <-- value not shown")
			assertNoCanary(t, h.Davit("inspect", "-a", app, "--raw").OK().Output(), "inspect")
		})
	}
}
