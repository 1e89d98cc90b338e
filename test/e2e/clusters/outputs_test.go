package clusters

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func output(h *harness.Env, name string, flags ...string) *harness.Command {
	return h.Davit(append([]string{"outputs", "-a", "app", name}, flags...)...)
}

func TestOutputsAgreeWithKubectl(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	paths := []string{
		`{.status.phase}`,
		`{$.spec.nodeName}`,
		`{.spec.containers[-1:].name}`,
		`{.spec['restartPolicy']}`,
		`{.metadata.labels.example\.test/tier}`,
		`{.metadata.labels['example\.test/tier']}`,
		`{..containerPort}`,
		`{.spec.containers[?(@.workingDir=="/srv")].name}`,
		`{.spec.containers[?(@.ports)].name}`,
		`{.spec.containers[0].ports[?(@.containerPort>80)].protocol}`,
		`{.status.conditions[?(@.type=='Ready')].status}`,
		`{.spec.enableServiceLinks}`,
		`{.spec.containers[0].ports}`,
		`{.spec.containers[0].ports[0]}`,
		`http://{.metadata.name}:{.spec.containers[0].ports[0].containerPort}/`,
		`names: {.spec.containers[*].name}`,
		`{.metadata['name','namespace']}{"\t"}`,
		`{range .spec.containers[*]}{.name}={.workingDir}{"\n"}{end}`,
		`{range .spec.containers[*]}{range .ports[*]}{@.containerPort},{end};{end}`,
	}
	annotations := make([]string, len(paths))
	for i, path := range paths {
		annotations[i] = fmt.Sprintf("davit.dev/output.o%02d: %q", i, path)
	}
	deploy(h, h.Manifest(`
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {example.test/tier: front}, annotations: {`+strings.Join(annotations, ", ")+`}}
spec:
  containers:
  - {name: first, image: example.test/web, ports: [{containerPort: 8080}]}
  - {name: second, image: example.test/web, workingDir: /srv}`)).OK()

	listed := h.JSON(`{"outputs":` + h.Davit("outputs", "-a", "app", "-o", "json").OK().Stdout + "}")
	for i, path := range paths {
		want := h.Kubectl("get", "pod/web", "-o", "jsonpath="+path).OK().Stdout
		assert.NotEmpty(t, want, path)
		assert.Equal(t, want, listed.String("outputs", fmt.Sprint(i), "value"), path)
	}
}

func TestFaultyOutputsAreRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	declaring := func(name, path string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {davit.dev/output.url: %q}}}", name, path)
	}
	assert.Regexp(t, `(?s)davit.dev/output.url.*JSONPath.*\.yaml:1`, deploy(p.Env, h.Manifest(declaring("a", "{.data["))).Exits(1).Stderr)
	assert.Contains(t, deploy(p.Env, h.Manifest(declaring("a", ".data.x"), declaring("b", ".data.y"))).Exits(1).Stderr, "repeat the output name 'url'")
	assert.Empty(t, p.Requests(harness.Writes))

	deploy(h, h.Manifest(declaring("a", ".data.x"))).OK()
	assert.Contains(t, deploy(p.Env, h.Manifest(declaring("b", ".data.y")), "--patch").Exits(1).Stderr, "repeat the output name 'url'")
	assert.Empty(t, p.Requests(harness.Writes))
	deploy(h, h.Manifest(declaring("b", ".metadata.name"))).OK()
	assert.Equal(t, "b", output(h, "url").OK().Stdout)
}

func TestAnAbsentOutputIsNamedAndLaterRefreshed(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	app := h.Manifest(`
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    davit.dev/output.url: https://{.status.loadBalancer.ingress[0].hostname}/
    davit.dev/output.port: .spec.ports[0].port
spec: {type: LoadBalancer, ports: [{port: 443}]}`)
	assert.Contains(t, deploy(h, app, "--wait=false").OK().Output(), "Output 'url' is absent")
	absent := output(h, "url").Exits(1)
	assert.Empty(t, absent.Stdout)
	assert.Contains(t, absent.Stderr, "Output 'url' is absent")
	assert.Contains(t, output(h, "other").Exits(1).Stderr, "port, url")

	h.Kubectl("patch", "service/web", "--subresource=status", "-p", `{"status": {"loadBalancer": {"ingress": [{"hostname": "lb.example.test"}]}}}`).OK()
	assert.Contains(t, deploy(h, app, "--tty").OK().Stdout, "https://lb.example.test/")
	assert.Equal(t, "https://lb.example.test/", output(h, "url", "--tty").OK().Stdout)
	assert.Equal(t, []map[string]string{
		{"name": "port", "type": "number", "sensitive": "false", "value": "443"},
		{"name": "url", "type": "string", "sensitive": "false", "value": "https://lb.example.test/"},
	}, rows(t, h, "outputs", "-a", "app"))
	assert.Equal(t, "port,url", rows(t, h, "ls", "-o", "wide")[0]["outputs"])
	assert.Len(t, rows(t, h, "app-change", "ls", "-a", "app"), 1)

	p := h.Proxy()
	deploy(p.Env, app).OK()
	assert.Empty(t, p.Requests(harness.Writes))
}

func TestOutputsFollowGeneratedAndExternalResources(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {region: north}}`)
	external := `{apiVersion: v1, kind: ConfigMap, metadata: {name: site, annotations: {kapp.k14s.io/exists: "", davit.dev/output.region: .data.region}}}`
	versioned := `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, annotations: {kapp.k14s.io/versioned: "", davit.dev/output.conf: .metadata.name}}, data: {v: "%d"}}`
	deploy(h, h.Manifest(external, fmt.Sprintf(versioned, 1))).OK()
	deploy(h, h.Manifest(external, fmt.Sprintf(versioned, 2))).OK()
	assert.Equal(t, []string{"conf-ver-2", "north"}, column(rows(t, h, "outputs", "-a", "app"), "value"))

	deploy(h, h.Manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {generateName: run-, annotations: {davit.dev/output.run: .metadata.name}}}`), "--patch").OK()
	assert.Regexp(t, `^run-\w{5}$`, output(h, "run").OK().Stdout)
	assert.Equal(t, "conf-ver-2", output(h, "conf").OK().Stdout)
}

func TestSensitiveOutputsAreOnlyEverReadLive(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const password, pin = "canary-password", "canary-pin"
	app := h.Manifest(`
apiVersion: v1
kind: Secret
metadata:
  name: db
  annotations:
    davit.dev/output.password: "{.data.password}"
    davit.dev/output.deep: "{..password}"
    davit.dev/output.dsn: "db://app:{.data.password}@db"
    davit.dev/output.whole: "{@}"
    davit.dev/output.type: "{.type}"
stringData: {password: `+password+`}`, `
apiVersion: v1
kind: ConfigMap
metadata: {name: lock, annotations: {davit.dev/output.all: "{.data}", davit.dev/output.door: "{.data.door}"}}
data: {pin: `+pin+`, door: front}`, `
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
diffMaskRules:
- path: [data, pin]
  resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}]`)

	said := deploy(h, app, "--tty", "--debug").OK().Output() + output(h, "password").Exits(1).Output() +
		h.Davit("outputs", "-a", "app", "--show-sensitive").Exits(1).Output() + h.Davit("outputs", "-a", "app", "-o", "yaml").OK().Output() +
		h.Get("configmap/app").String() + storedInventory(t, h)
	for _, canary := range []string{password, pin, base64.StdEncoding.EncodeToString([]byte(password))} {
		assert.NotContains(t, said, canary)
	}
	listed := rows(t, h, "outputs", "-a", "app")
	assert.Equal(t, []string{"all", "deep", "door", "dsn", "password", "type", "whole"}, column(listed, "name"))
	assert.Equal(t, []string{"true", "true", "false", "true", "true", "false", "true"}, column(listed, "sensitive"))

	h.Kubectl("patch", "secret/db", "-p", `{"stringData": {"password": "rotated"}}`).OK()
	assert.Equal(t, "rotated", output(h, "password", "--show-sensitive").OK().Stdout)
	assert.Equal(t, "db://app:rotated@db", output(h, "dsn", "--show-sensitive").OK().Stdout)
	viewer := h.As(harness.Rule{Verbs: "get", Resources: "configmaps"})
	assert.Equal(t, "front", output(viewer, "door").OK().Stdout)
	assert.Contains(t, output(viewer, "password", "--show-sensitive").Exits(1).Stderr, "forbidden")
}

func storedInventory(t *testing.T, h *harness.Env) string {
	t.Helper()
	packed := h.Get("configmaps", "-l", "davit.dev/inventory").String("items", "0", "binaryData", "inventory.json.gz")
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	require.NoError(t, err)
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(text)
}
