package clusters

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// The definition affects every app on the cluster, so this runs before the parallel tests start.
func TestInstallationOutput(t *testing.T) { //nolint:paralleltest,tparallel // see above
	h := harness.New(t)
	p := h.Proxy()
	app := h.Manifest(object("ConfigMap", "", "settings"))
	deploy(p.Env, app).OK()
	p.Davit("rename", "-a", "app", "--new-name", "early", "-y").OK()
	p.Davit("delete", "-a", "early", "-y").OK()
	assert.Empty(t, p.Requests(harness.Path("davit.dev")))

	deploy(h, app).OK()
	h.Davit("deploy", "-a", "davit", "-f", "-", "-y").Stdin(h.Davit("tools", "crds").OK().Stdout).OK()
	deploy(h, app).OK()
	assert.Equal(t, []string{"installationoutput.davit.dev/app", "installationoutput.davit.dev/davit"}, h.Names("installationoutputs"))

	t.Run("installed", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, *harness.Env){
			"shows the app": showsTheApp, "follows the phases": followsThePhases, "follows a rename": followsARename,
			"roles": rolesAggregate, "not writable": notWritable, "example": exampleRuns,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, harness.New(t))
			})
		}
	})

	assert.NotContains(t, h.Davit("delete", "-a", "davit", "-y", "--tty").OK().Output(), "InstallationOutput '")
	assert.False(t, h.Exists("crd/installationoutputs.davit.dev"))
	preview(h, app).Exits(2)
}

func showsTheApp(t *testing.T, h *harness.Env) {
	p := h.Proxy()
	deploy(h, h.Repo("examples/outputs/app.yaml")).OK()
	published := h.Get("installationoutput/app")
	assert.JSONEq(t, fmt.Sprintf(`{"name": "app", "namespace": %q}`, h.Namespace), published.String("spec"))
	assert.JSONEq(t, fmt.Sprintf(`{"resourceCount": 2, "usedNamespaces": [%q], "usedGroupKinds": [{"group": "", "kind": "Secret"}, {"group": "", "kind": "Service"}]}`, h.Namespace),
		published.String("status", "deploy"))
	assert.JSONEq(t, `{"name": "password", "type": "string", "sensitive": true}`, published.String("status", "outputs", "1"))
	assert.JSONEq(t, `{"name": "port", "type": "number", "sensitive": false, "value": "5432"}`, published.String("status", "outputs", "2"))

	assert.Regexp(t, `^NAMESPACE +NAME +APP NAME +APP NAMESPACE +PHASE\n`, h.Kubectl("get", "installationoutputs", "-A").OK().Stdout)
	assert.Regexp(t, `PHASE +OUTPUT NAMES +USED NAMESPACES\napp +app +`+h.Namespace+` +Succeeded +address,password,port,url +\["`+h.Namespace+`"\]\n`,
		h.Kubectl("get", "installationoutputs", "-o", "wide").OK().Stdout)

	deploy(p.Env, h.Repo("examples/outputs/app.yaml")).OK()
	assert.Empty(t, p.Requests(harness.Writes))
	h.Davit("delete", "-a", "app", "-y", "--filter-kind", "Secret").OK()
	assert.Equal(t, "address,port,url", h.Get("installationoutput/app").String("status", "outputNames"))
	h.Davit("delete", "-a", "app", "-y").OK()
	assert.False(t, h.Exists("installationoutput/app"))
}

func followsThePhases(t *testing.T, h *harness.Env) {
	state := func() string {
		return h.Kubectl("get", "installationoutput/app", "--ignore-not-found", "-o", "jsonpath={.status.phase} {.status.conditions[0].status}").OK().Stdout
	}
	run := deploy(h, h.Manifest(`{apiVersion: v1, kind: Pod, metadata: {name: stuck}, spec: {containers: [{name: c, image: missing}]}}`)).Start()
	h.Eventually("it is running", func() bool { return state() == "Running False" })
	run.Signal(os.Interrupt)
	run.Wait()
	assert.Equal(t, "Failed False", state())

	waiting := h.Kubectl("wait", "--for=condition=Ready", "--timeout=2m", "installationoutput/app").Start()
	deploy(h, h.Manifest(object("ConfigMap", "", "settings"))).OK()
	assert.Zero(t, waiting.Wait().Code)
	assert.Equal(t, "Succeeded True", state())
}

func followsARename(t *testing.T, h *harness.Env) {
	east, app := h.NewNamespace(), h.Manifest(object("ConfigMap", "", "settings"))
	deploy(h, app).OK()
	// As for an app that kapp changed last, no stored inventory says what to publish.
	h.Kubectl("delete", "configmaps", "-l", "davit.dev/inventory").OK()
	h.Davit("rename", "-a", "app", "--new-name", "moved", "--new-namespace", east, "-y").OK()
	assert.Empty(t, h.Names("installationoutputs"))
	moved := h.Get("-n", east, "installationoutput/moved")
	assert.JSONEq(t, fmt.Sprintf(`{"name": "moved", "namespace": %q}`, east), moved.String("spec"))
	assert.Equal(t, "1", moved.String("status", "deploy", "resourceCount"))

	deploy(h, app, "--app-namespace", east, "--prev-app", "moved").OK()
	assert.Equal(t, []string{"installationoutput.davit.dev/app"}, h.Names("-n", east, "installationoutputs"))
	assert.Equal(t, h.Get("-n", east, "configmap/app").String("metadata", "uid"), h.Get("-n", east, "installationoutput/app").String("metadata", "ownerReferences", "0", "uid"))
}

func rolesAggregate(t *testing.T, h *harness.Env) {
	viewer, editor := withRole(h, "view"), withRole(h, "edit")
	h.Eventually("the roles are aggregated", func() bool {
		return editor.Kubectl("auth", "can-i", "update", "installationoutputs", "--subresource=status").Run().Code == 0 &&
			viewer.Kubectl("auth", "can-i", "list", "installationoutputs").Run().Code == 0
	})
	deploy(editor, h.Manifest(object("ConfigMap", "", "settings"))).OK()
	assert.Equal(t, "Succeeded", viewer.Get("installationoutput/app").String("status", "phase"))
	assert.Contains(t, viewer.Kubectl("delete", "installationoutput/app").Exits(1).Stderr, "forbidden")
}

func notWritable(t *testing.T, h *harness.Env) {
	deployer := h.As(harness.Rule{Verbs: "*", Resources: "configmaps"})
	said := deploy(deployer, h.Manifest(object("ConfigMap", "", "settings"))).OK().Output()
	assert.Equal(t, 1, strings.Count(said, "InstallationOutput 'app'"), said)
	assert.Empty(t, h.Names("installationoutputs"))
	deployer.Davit("rename", "-a", "app", "--new-name", "other", "-y").OK()
	deployer.Davit("delete", "-a", "other", "-y").OK()
}

func exampleRuns(t *testing.T, h *harness.Env) {
	_, script, _ := strings.Cut(read(t, h.Repo("examples/outputs/README.md")), "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	script, found := strings.CutPrefix(script, "davit tools crds | davit deploy -a davit -f - -y\n") // done above
	require.True(t, found)
	h.File("app.yaml", read(t, h.Repo("examples/outputs/app.yaml")))
	require.NoError(t, os.Symlink(h.Binary(), filepath.Join(h.Dir, "davit")))

	said := h.Command("sh", "-ec", `PATH="$PWD:$PATH"; `+script).OK().Stdout
	assert.Contains(t, said, "Connect to postgres://db."+h.Namespace+":5432\nonly-an-example")
	assert.Contains(t, said, "condition met")
}
