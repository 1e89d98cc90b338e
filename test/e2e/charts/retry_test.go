package charts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const passwordOfTheInstall = `apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ if .Release.IsInstall }}{{ randAlphaNum 16 | b64enc }}{{ else }}{{ (lookup "v1" "Secret" .Release.Namespace "db").data.password }}{{ end }}`

func TestARetriedInstallKeepsItsPassword(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	helm := helmOf(t, h, "helm")
	writeChart(h, map[string]string{
		"templates/db.yaml":      passwordOfTheInstall,
		"templates/account.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: early}}",
		"templates/config.yaml":  hook{name: "config", events: "pre-install"}.as("ConfigMap", `data: {host: "{{ .Values.host }}"}`),
		"templates/check.yaml":   hook{name: "check", events: "pre-install", script: "exit {{ .Values.check }}", podSpec: "serviceAccountName: early,"}.job(),
		"templates/seed.yaml":    "{{ if .Release.IsInstall }}\n" + hook{name: "seed", events: "post-install", script: "exit {{ .Values.seed }}"}.job() + "\n{{ end }}",
		"values.yaml":            "{host: a, check: 0, seed: 0}",
	})
	helm.deploy(h, "--set", "check=1").Exits(1)
	// Without its Secret, the chart cannot be rendered as an upgrade yet.
	helm.deploy(h, "--set", "seed=1").Exits(1)
	password := h.Get("secret/db").String("data", "password")

	said := helm.deploy(h, "--set", "host=b").OK().Stdout

	assert.Equal(t, password, h.Get("secret/db").String("data", "password"))
	assert.Equal(t, "1", h.Get("job/seed").String("status", "succeeded"))
	assert.Regexp(t, "Leaving configmap/config .* although it has changed", said)
	assert.Contains(t, said, "Not running job/check")
	requireNoop(t, h, func(h *harness.Env) *harness.Command { return helm.deploy(h, "--set", "host=b") })
}

func TestTakingOverAFailedInstallSaysSo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	helm := helmOf(t, h, "helm")
	writeChart(h, map[string]string{
		"templates/db.yaml": generatedPassword, "templates/seed.yaml": hook{name: "seed", events: "post-install", script: "exit 1"}.job(),
	})
	helm.run(h, "install", "shop", "shop").Exits(1)

	said := helm.deploy(h, "--diff-run").OK().Output()

	assert.Contains(t, said, "Helm did not finish installing release 'shop'")
	assert.Contains(t, said, "The install hook job/seed")
}

func TestPostHooksWaitForARolloutThatMayBeRolledBack(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	drop := hook{name: "drop-columns", events: "post-upgrade"}.job()
	run := func(workload string, args ...string) *harness.Command {
		return h.Davit(append([]string{"deploy", "-a", "shop", "-y", "--rollback-on-failure", "-f", h.Manifest(workload, drop)}, args...)...)
	}
	run(web("web:1")).OK()
	gated := strings.Replace(web("web:2"), "spec: {containers", "spec: {schedulingGates: [{name: example.com/never}], containers", 1)

	assert.Contains(t, run(gated, "--wait-timeout=3s").Exits(1).Output(), "is being rolled back")
	assert.False(t, h.Exists("job/drop-columns"))

	run(web("web:3")).OK()
	assert.True(t, h.Exists("job/drop-columns"))
}
