package charts

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/test/harness"
)

const generatedPassword = `{{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ if $live }}{{ $live.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}`

const facts = `apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  upgrade: "{{ .Release.IsUpgrade }}"
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  removedAPI: "{{ .Capabilities.APIVersions.Has "extensions/v1beta1" }}"
  servedKind: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}"
  values: {{ toJson .Values | quote }}`

func TestAChartSeesItsReleaseAndTheCluster(t *testing.T) {
	eachHelm(t, func(t *testing.T, h *harness.Env, helm helm) {
		writeChart(h, map[string]string{"templates/facts.yaml": facts, "templates/db.yaml": generatedPassword, "values.yaml": "{a: chart, b: chart}"})
		extra := h.Manifest("{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}")
		args := []string{"-f", extra, "--values", h.File("one, two.yaml", "{b: file, c: file}"), "--values", "-", "--set", "d=$(touch x); `y`"}
		run := func(h *harness.Env) *harness.Command {
			return helm.deploy(h, args...).Stdin("{c: stdin, d: stdin}").Env("HELM_KUBECONTEXT=another", "HELM_NAMESPACE=another")
		}
		run(h).OK()

		server := h.JSON(h.Kubectl("get", "--raw", "/version").OK().Stdout)
		assert.Equal(t, map[string]any{
			"release": h.Namespace + "/shop", "upgrade": "false", "kubernetes": server.String("gitVersion"), "removedAPI": "false", "servedKind": "true",
			"values": `{"a":"chart","b":"file","c":"stdin","d":"$(touch x); ` + "`y`" + `"}`,
		}, h.Get("configmap/facts").Field("data"))
		assert.True(t, h.Exists("configmap/extra"))
		password := h.Get("secret/db").String("data", "password")

		run(h).OK()
		assert.Equal(t, "true", h.Get("configmap/facts").String("data", "upgrade"))
		assert.Equal(t, password, h.Get("secret/db").String("data", "password"))
		requireNoop(t, h, run)

		args = append(args, "--diff-run", "--diff-exit-status")
		run(h.As(harness.Rule{Verbs: "get,list", Resources: "configmaps,secrets"})).Exits(2)
	})
}

func TestTakingOverAReleaseIsAnUpgrade(t *testing.T) {
	eachHelm(t, func(t *testing.T, h *harness.Env, helm helm) {
		writeChart(h, map[string]string{
			"templates/facts.yaml": facts, "templates/db.yaml": generatedPassword, "templates/web.yaml": web("web:1"),
			"templates/seed.yaml":    hook{name: "seed", events: "pre-install", policy: "hook-succeeded"}.job(),
			"templates/migrate.yaml": hook{name: "migrate", events: "pre-install,pre-upgrade"}.job(),
		})
		helm.run(h, "install", "shop", "shop").OK()
		password := h.Get("secret/db").String("data", "password")
		template := h.Get("deployment/web").String("spec", "template")
		migration := h.Get("job/migrate").String("metadata", "uid")
		// Without the release's records, only its resources tell that it is there.
		assert.Contains(t, helm.deploy(h, "--diff-run").OK().Stdout, "Helm pre-upgrade hooks, one at a time: job/migrate\n")
		h.Kubectl("delete", "secret", "-l", "owner=helm,name=shop").OK()

		assert.NotContains(t, helm.deploy(h).OK().Stdout, "job/seed")

		assert.Equal(t, "true", h.Get("configmap/facts").String("data", "upgrade"))
		assert.Equal(t, password, h.Get("secret/db").String("data", "password"))
		assert.Equal(t, template, h.Get("deployment/web").String("spec", "template"))
		assert.NotEqual(t, migration, h.Get("job/migrate").String("metadata", "uid"))
		requireNoop(t, h, func(h *harness.Env) *harness.Command { return helm.deploy(h) })
	})
}

func crd(kind, plural string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ` + plural + `.${NS}.example.com}
spec:
  group: ${NS}.example.com
  scope: Namespaced
  names: {kind: ` + kind + `, plural: ` + plural + `}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
}

func TestTemplatesSeeTheKindsOfTheCRDsFolder(t *testing.T) {
	const widget = "apiVersion: ${NS}.example.com/v1\nkind: Widget\nmetadata: {name: first}"
	for name, template := range map[string]string{
		"always":        widget,
		"by capability": `{{ if .Capabilities.APIVersions.Has "${NS}.example.com/v1/Widget" }}` + "\n" + widget + "\n{{ end }}",
	} {
		t.Run(name, func(t *testing.T) {
			eachHelm(t, func(t *testing.T, h *harness.Env, helm helm) {
				writeChart(h, map[string]string{
					"crds/gadget.yaml": crd("Gadget", "gadgets"), "crds/widget.yaml": crd("Widget", "widgets"), "templates/widget.yaml": template,
				})
				helm.deploy(h).OK()
				first := "widgets." + h.Namespace + ".example.com/first"
				assert.True(t, h.Exists(first))
				requireNoop(t, h, func(h *harness.Env) *harness.Command { return helm.deploy(h) })

				// A second release shares the CRDs.
				other := h.NewNamespace()
				helm.deploy(h, "-n", other).OK()
				assert.True(t, h.Exists(first, "-n", other))
			})
		})
	}
}

func TestAFailedRenderingWritesAndLeaksNothing(t *testing.T) {
	eachHelm(t, func(t *testing.T, h *harness.Env, helm helm) {
		h.Apply("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: canary-live}}")
		writeChart(h, map[string]string{"templates/check.yaml": `{{ $live := (lookup "v1" "Secret" .Release.Namespace "db").data.password }}
{{ fail (printf "refused mode %s: %s %s %s %s %s" .Values.mode .Values.dsn .Values.db.pw .Values.token $live (b64dec $live)) }}`})
		proxy := h.Proxy()
		values := h.File("values.yaml", "{dsn: canary-file, db: {pw: k4n4}}")

		output := helm.deploy(proxy.Env, "--values", values, "--set", "mode=fast,token=canary-set").Exits(1).Output()

		assert.Contains(t, output, "shop/templates/check.yaml:2")
		assert.Contains(t, output, "refused mode fast")
		for _, secret := range []string{"canary", "k4n4", "Y2FuYXJ5"} {
			assert.NotContains(t, output, secret)
		}
		assert.Empty(t, proxy.Requests(harness.Writes))
	})
}

func TestErrorsNameTheTemplate(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	writeChart(h, map[string]string{"templates/a.yaml": generatedPassword, "templates/web.yaml": web("web:1") + "\n  replica: 2"})
	assert.Contains(t, helmOf(t, h, "helm").deploy(h).Exits(1).Output(), "shop/templates/web.yaml (rendered):9")
}

func TestMistakenSources(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	writeChart(h, map[string]string{"templates/db.yaml": generatedPassword, "values.yaml": "a: b"})
	h.File("base/kustomization.yaml", "resources: []")
	helmOf(t, h, "helm").run(h, "package", "shop").OK()
	for want, args := range map[string][]string{
		"helm was not found on PATH":              {"--chart", "shop"},
		"neither kustomize nor kubectl was found": {"-k", "base"},
		"'--chart FOLDER'":                        {"-f", "shop"},
		"deploy it with --chart":                  {"-f", "shop-1.0.0.tgz"},
		"'-k FOLDER'":                             {"-f", "base"},
		"Expected --chart to be given with":       {"-k", "base", "--set", "a=b"},
		"Expected --chart to be given once":       {"--chart", "shop", "--chart", "other"},
		"Expected --chart to name a chart":        {"--chart", ""},
		"the pipe is empty":                       {"--chart", "shop", "--values", "-"},
	} {
		output := h.Davit(append([]string{"deploy", "-a", "shop", "-y"}, args...)...).Env("PATH=" + t.TempDir()).Exits(1).Output()
		assert.Contains(t, output, want)
	}
	assert.False(t, h.Exists("configmap/shop"))
}

func TestChangedMaskedKeysAreNamedInEveryPlan(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	secret := func(data string) string {
		return h.Manifest("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {" + data + "}}")
	}
	h.Davit("deploy", "-a", "shop", "-y", "-f", secret("user: admin, password: canary-1, old: canary-2")).OK()
	next := secret("user: admin, password: canary-3, token: canary-4")
	for _, form := range [][]string{{}, {"--tty=false"}, {"--json"}, {"-o", "json"}, {"-o", "markdown"}, {"-o", "html"}} {
		output := h.Davit(append([]string{"deploy", "-a", "shop", "--diff-run", "-f", next}, form...)...).OK().Output()
		assert.Contains(t, output, "stringData.old (removed), stringData.password, stringData.token (added)", form)
		assert.NotContains(t, output, "canary", form)
	}
}

// The test sets PATH, so it cannot run beside the others.
func TestChartsAndKustomizationsInTheGoAPI(t *testing.T) {
	h := harness.New(t)
	t.Setenv("PATH", helmOf(t, h, "helm").folder+string(os.PathListSeparator)+h.Cluster.Bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	writeChart(h, map[string]string{"templates/facts.yaml": facts})
	h.File("base/kustomization.yaml", "configMapGenerator: [{name: settings, options: {disableNameSuffixHash: true}}]")
	kubeconfig, err := os.ReadFile(h.Kubeconfig)
	require.NoError(t, err)
	client, err := deploy.Connect(cluster.Options{KubeconfigYAML: string(kubeconfig)})
	require.NoError(t, err)
	request := deploy.Request{
		App:            deploy.App{Name: "shop"},
		Chart:          &deploy.Chart{Ref: filepath.Join(h.Dir, "shop"), Set: []string{"a=1"}},
		Kustomizations: []string{filepath.Join(h.Dir, "base")},
	}

	p, err := client.Plan(t.Context(), request)
	require.NoError(t, err)
	_, err = p.Apply(t.Context(), deploy.ApplyOptions{})
	require.NoError(t, err)

	assert.Equal(t, `{"a":1}`, h.Get("configmap/facts").String("data", "values"))
	assert.True(t, h.Exists("configmap/settings"))
	request.Chart.Ref = filepath.Join(h.Dir, "absent")
	_, err = client.Plan(t.Context(), request)
	assert.ErrorAs(t, err, new(*deploy.RenderError))
}
