package safety

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// injectSidecars has a webhook treat the namespace's Deployments as a service mesh and a registry mirror would.
func injectSidecars(a app) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		review, _ := io.ReadAll(r.Body)
		// The object comes before the old object, and has its annotations' JSON in escaped quotes.
		object, _, _ := strings.Cut(string(review), `"oldObject"`)
		image := regexp.MustCompile(`"image":"(?:mirror/)?([^"]+)"`).FindStringSubmatch(object)[1]
		patch := `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mirror/` + image + `"}`
		if !strings.Contains(object, `"name":"sidecar"`) {
			patch += `, {"op":"add","path":"/spec/template/spec/containers/-","value":{"name":"sidecar","image":"mesh"}},
				{"op":"add","path":"/metadata/labels/meshed","value":"true"}`
		}
		patch += `]`
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{%s,"allowed":true,"patchType":"JSONPatch","patch":%q}}`,
			regexp.MustCompile(`"uid":"[^"]+"`).Find(review), base64.StdEncoding.EncodeToString([]byte(patch)))
	}))
	server.TLS = a.Cluster.TLS()
	server.StartTLS()
	a.t.Cleanup(server.Close)
	a.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: "${NS}"}
webhooks:
- name: mesh.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${NS}"}}
  rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]`, server.URL, a.Cluster.CABundle()))
	a.Eventually("the webhook is in force", func() bool {
		return strings.Contains(a.Kubectl("create", "deployment", "probe", "--image=probe", "--dry-run=server", "-o", "json").Run().Stdout, "sidecar")
	})
}

func meshedDeployment(image string) string {
	return `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {run: web}}
  template: {metadata: {labels: {run: web}}, spec: {containers: [{name: main, image: "` + image + `"}]}}`
}

func TestWhatAWebhookDoesIsNoChange(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"app", "label:meshed-app=yes"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t).named(name)
			injectSidecars(a)
			a.deploy(meshedDeployment("web:1")).OK()
			assert.Equal(t, "mirror/web:1", a.Get("deployment/web").String("spec", "template", "spec", "containers", "0", "image"))
			a.assertUnchanged(meshedDeployment("web:1"))

			assert.Equal(t, []string{"Deployment/web: spec.template.spec.containers[0].image"}, a.changedFields(meshedDeployment("web:2")))
			a.deploy(meshedDeployment("web:2")).OK()
			a.assertUnchanged(meshedDeployment("web:2"))

			a.Kubectl("set", "image", "deployment/web", "main=by-hand").OK()
			assert.NotEmpty(t, a.changedFields(meshedDeployment("web:2")))
			a.deploy(meshedDeployment("web:2")).OK()
			assert.Equal(t, "mirror/web:2", a.Get("deployment/web").String("spec", "template", "spec", "containers", "0", "image"))
		})
	}
}

// Events are the one kind that current clusters serve in two groups.
func TestAResourceThatMovesToAnotherGroupIsNotPruned(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	const fields = `kind: Event, metadata: {name: moved}, type: Normal, reason: Moved, action: Move, eventTime: "2030-01-01T00:00:00.000000Z", reportingInstance: one`
	const subject = `{kind: Pod, name: web, namespace: "${NS}"}`
	a.deploy(`{apiVersion: v1, ` + fields + `, reportingComponent: example.test/mover, involvedObject: ` + subject + `}`).OK()
	before := a.Get("event/moved").String("metadata", "uid")

	moved := `{apiVersion: events.k8s.io/v1, ` + fields + `, reportingController: example.test/mover, regarding: ` + subject + `}`
	assert.Contains(t, a.deploy(moved).OK().Stdout, "0 create, 0 delete, 1 update")
	assert.Equal(t, before, a.Get("event/moved").String("metadata", "uid"))
	a.assertUnchanged(moved)
	assert.Len(t, a.JSON(a.Davit("inventory", "-a", a.name, "-o", "json").OK().Stdout)["resources"], 1)
}
