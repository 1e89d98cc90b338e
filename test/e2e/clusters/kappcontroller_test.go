package clusters

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// asController runs a command as kapp-controller does for its App "shop".
func asController(t *testing.T, h *harness.Env, args ...string) *harness.Command {
	t.Helper()
	server, err := url.Parse(h.Cluster.Server)
	require.NoError(t, err)
	kubeconfig := strings.Replace(read(t, h.Kubeconfig), server.Host, "${KAPP_KUBERNETES_SERVICE_HOST_PORT}", 1)
	return h.DavitAsKapp(slices.Concat(args, []string{"--app", "shop.app", "--kubeconfig=/dev/null", "--yes"})...).
		Env("KAPP_KUBECONFIG_YAML="+kubeconfig, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port())
}

func controllerDeploy(t *testing.T, h *harness.Env, input string, raw ...string) *harness.Command {
	t.Helper()
	return asController(t, h, append([]string{
		"deploy", "--app-metadata-file-output", h.Dir + "/app-metadata.yml", "--prev-app", "shop-ctrl", "-f", "-",
		"--app-changes-max-to-keep=5", "--apply-timeout=5m",
	}, raw...)...).Stdin(input + "\n")
}

const applyingMarker = " ---- applying "

func TestKappControllerReconcilesAnApp(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	east := h.NewNamespace()
	user := h.As(harness.Rule{Verbs: "*", Resources: "*"}, harness.Rule{Verbs: "*", Resources: "*", Namespace: east})
	user.Davit("deploy", "-a", "shop-ctrl", "-y", "-f", h.Manifest(object("ConfigMap", "", "old"))).OK()
	label := strings.TrimSpace(user.Davit("label", "-a", "shop-ctrl").OK().Stdout)
	input := object("Secret", "elsewhere", "key") + "\n---" + web

	for _, changes := range []bool{true, false} {
		said := controllerDeploy(t, user, input, "--map-ns", "elsewhere="+east, "--map-ns", h.Namespace+"="+h.Namespace, "--apply-timeout=1m", "--diff-changes=true").OK().Stdout
		assert.Equal(t, changes, strings.Contains(said, applyingMarker))
		metadata := h.JSON(read(t, h.Dir, "app-metadata.yml"))
		assert.Equal(t, label, metadata.String("labelKey")+"="+metadata.String("labelValue"))
		assert.Equal(t, []any{h.Namespace, east}, metadata.Field("lastChange", "namespaces"))
		assert.JSONEq(t, `[{"Group": "", "Kind": "Secret"}, {"Group": "apps", "Kind": "Deployment"}]`, metadata.String("usedGKs"))
		require.NoError(t, os.Remove(h.Dir+"/app-metadata.yml"))
	}
	assert.Equal(t, []string{"shop.app"}, column(rows(t, user, "ls"), "name"))
	assert.Contains(t, asController(t, user, "inspect", "--filter", `{"not":{"resource":{"kinds":["PodMetrics"]}}}`, "--tty").OK().Stdout, "Resources in app 'shop.app'")
	for range 2 {
		asController(t, user, "delete", "--prev-app", "shop-ctrl", "--namespace", h.Namespace, "--app-namespace", h.Namespace).OK()
	}
	assert.False(t, h.Exists("-n", east, "secret/key"))
}

func TestKappControllerLearnsTheNamespacesOfAFailedFirstDeploy(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"refused by the server":    `{apiVersion: v1, kind: Service, metadata: {name: portless}}`,
		"refused before any write": `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {count: 1}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			for range 2 {
				controllerDeploy(t, h, input).Exits(1)
				assert.Equal(t, []any{h.Namespace}, h.JSON(read(t, h.Dir, "app-metadata.yml")).Field("lastChange", "namespaces"))
				require.NoError(t, os.Remove(h.Dir+"/app-metadata.yml"))
			}
		})
	}
}

func TestAMetadataFileThatIsAStreamIsAddedTo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	input := h.Manifest(object("ConfigMap", "", "settings"))
	for file, redirect := range map[string]string{"/dev/stdout": ">log", "/dev/stderr": ">>log 2>&1", "/dev/fd/3": ">>log 3>>log", "log": ">log"} {
		h.File("log", "")
		script := `{ echo earlier; "$0" deploy -a app -y --tty -f "$1" --app-metadata-file-output ` + file + `; } ` + redirect
		h.Command("sh", "-c", script, h.Binary(), input).OK()
		assert.Regexp(t, `(?s)^earlier\n.*Changes.*\{"labelKey".*\}\nSucceeded\n$`, read(t, h.Dir, "log"), file)
	}
}

func TestKappControllerKillsADeploy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := controllerDeploy(t, h, strings.Replace(web, "example.test/web", "missing", 1)).Start()
	run.WaitFor(applyingMarker)
	run.WaitFor("---- waiting on")
	run.Signal(os.Kill)
	run.Wait()

	assert.Contains(t, controllerDeploy(t, h, object("ConfigMap", "", "settings")).OK().Output(), "abandoned")
	assert.False(t, h.Exists("deployment/web"))
}

// Two repositories may hold the same package. The second leaves it to the first by a rebase rule,
// to which any annotation that kapp would not have added is a conflict.
func TestKappControllerSharesAPackageBetweenRepositories(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	input := h.Manifest(`
apiVersion: v1
kind: ConfigMap
metadata: {name: package, annotations: {kapp.k14s.io/create-strategy: fallback-on-update-or-noop, kapp.k14s.io/disable-original: ""}}`, `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@ key = "kapp.k14s.io/app"
        #@ if data.values.existing.metadata.labels[key] != data.values.new.metadata.labels[key]:
        #@ added = [name for name in data.values.existing.metadata.annotations if name not in data.values.new.metadata.annotations]
        #@ added == ["kapp.k14s.io/identity"] or fail("the packages differ in", added)
        #@overlay/match by=overlay.all
        ---
        metadata:
          annotations:
            #@overlay/match missing_ok=True
            kapp.k14s.io/noop: ""
        #@ end`)
	repository := func(command, name string, flags ...string) {
		h.DavitAsKapp(slices.Concat([]string{command, "--app", name + ".pkgr", "--yes", "--kube-api-qps=30", "--kube-api-burst=40",
			"--dangerous-scope-to-fallback-allowed-namespaces=true", "--wait=false"}, flags)...).OK()
	}
	add := func(name string) string {
		repository("deploy", name, "-f", input, "--logs=false", "--dangerous-override-ownership-of-existing-resources=true", "--existing-non-labeled-resources-check=false")
		return h.Get("configmap/package").String("metadata")
	}
	assert.Equal(t, add("first"), add("second"))
	repository("delete", "second")
	assert.True(t, h.Exists("configmap/package"))
	repository("delete", "first")
	assert.False(t, h.Exists("configmap/package"))
}
