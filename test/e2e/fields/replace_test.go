package fields

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const fallback = "kapp.k14s.io/update-strategy: fallback-on-replace"

func (a app) uid(object string) string { return a.Get(object).String("metadata", "uid") }

func TestAReplaceCreatesWhatWasPlanned(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	manifest := func(password, secretType, tier string) string {
		return documents(
			rules("rebaseRules: [{path: [data, password], type: copy, sources: [existing, new], resourceMatchers: [{allMatcher: {}}]}]"),
			object("v1", "Secret", "db", "annotations: {"+fallback+"}", "type: "+secretType+`, data: {issued: "", password: `+password+"}"),
			strings.ReplaceAll(workload("Deployment", "annotations: {"+fallback+"}", "", ""), "app: web", "app: "+tier),
		)
	}
	a.deploy(manifest("b25l", "Opaque", "a")).OK()
	a.patch(controller, "secret/db", "data: {issued: eA==}")
	a.patch(controller, "deployment/web", "{metadata: {labels: {theirs: x}}, spec: {replicas: 2, minReadySeconds: 1}}")
	secret, web := a.uid("secret/db"), a.uid("deployment/web")

	// The second round starts from objects whose every field is credited to the deploy.
	for _, next := range []string{manifest("dHdv", "fields.test/b", "b"), manifest("dHdv", "fields.test/c", "c")} {
		a.deploy(next).OK()
		assert.NotEqual(t, secret, a.uid("secret/db"))
		assert.NotEqual(t, web, a.uid("deployment/web"))
		assert.JSONEq(t, `{"issued": "eA==", "password": "b25l"}`, a.Get("secret/db").String("data"))
		live := a.Get("deployment/web")
		assert.Equal(t, "x 2 1", live.String("metadata", "labels", "theirs")+" "+live.String("spec", "replicas")+" "+live.String("spec", "minReadySeconds"))
		a.assertUnchanged(next)
	}
}

func TestWhatKappRunsAgainRunsAgain(t *testing.T) {
	t.Parallel()
	manifest := func(annotation string) string {
		const pod = `spec: {restartPolicy: Never, containers: [{name: main, image: "example.invalid/job:1"}]}`
		metadata := "annotations: {" + fallback + ", " + annotation + "}"
		return documents(object("batch/v1", "Job", "task", metadata, "spec: {template: {"+pod+"}}"), object("v1", "Pod", "task", metadata, pod))
	}
	for name, test := range map[string]struct {
		first, second string
		again         bool
	}{
		"nonce":     {`kapp.k14s.io/nonce: ""`, `kapp.k14s.io/nonce: ""`, true},
		"renewal":   {"kapp.k14s.io/renew-duration: 1ns", "kapp.k14s.io/renew-duration: 1ns", true},
		"checksum":  {"checksum: a", "checksum: b", true},
		"unchanged": {"checksum: a", "checksum: a", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			a.deploy(manifest(test.first), "--wait").OK()
			job, pod := a.uid("job/task"), a.uid("pod/task")
			output := a.deploy(manifest(test.second), "--wait").OK().Output()
			assert.Equal(t, test.again, job != a.uid("job/task"))
			assert.Equal(t, test.again, pod != a.uid("pod/task"))
			assert.Equal(t, test.again, strings.Contains(output, "Replacing job/task"))
		})
	}
}

func TestAServiceStopsBeingHeadlessOnlyByAReplace(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	service := func(metadata, spec string) string {
		return object("v1", "Service", "web", metadata, "spec: {ports: [{port: 80}], "+spec+"}")
	}
	a.deploy(service("", "clusterIP: None")).OK()
	assert.Contains(t, a.deploy(service("", "")).Exits(1).Output(), "spec.clusterIP cannot be changed")
	a.deploy(service("", ""), "--exit-early-on-apply-error=false").Exits(1)
	a.deploy(service("annotations: {"+fallback+"}", "")).OK()
	assert.NotEqual(t, "None", a.Get("service/web").String("spec", "clusterIP"))
}

func TestMustBeReplacedIsSaidOnlyWhenItIsSo(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	set := func(policy, claim string) string {
		return workload("StatefulSet", "", "replicas: 0, "+policy+" volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], "+claim+"}}],", "")
	}
	const gibibyte = "resources: {requests: {storage: 1Gi}}"
	a.deploy(set("podManagementPolicy: OrderedReady,", "volumeMode: Filesystem, resources: {requests: {storage: 1024Mi}}")).OK()
	for _, harmless := range []string{set("", gibibyte), set(`podManagementPolicy: "", serviceName: "",`, "volumeMode: Filesystem, "+gibibyte)} {
		assert.NotContains(t, a.deploy(newImage(harmless)).OK().Output(), "must be replaced")
	}
	for _, rejected := range []string{
		set("podManagementPolicy: Parallel,", gibibyte), set("serviceName: added,", gibibyte), set("", "resources: {requests: {storage: 2Gi}}"),
	} {
		assert.Contains(t, a.preview(rejected), "must be replaced")
	}
}
