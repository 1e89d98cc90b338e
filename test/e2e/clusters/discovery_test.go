package clusters

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func withoutAggregatedDiscovery(h *harness.Env) *harness.Proxy {
	p := h.Proxy()
	p.Inject(harness.HideAggregatedDiscovery)
	return p
}

func TestAServerWithoutAggregatedDiscovery(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := withoutAggregatedDiscovery(h)
	app := h.Manifest(widgets("Namespaced", ""), widget, web)
	deploy(p.Env, app).OK()
	assert.NotEmpty(t, p.Requests(func(r harness.Request) bool { return r.Path == "/apis/apps/v1" }))
	preview(p.Env, app).Exits(2)
	assert.Len(t, inventory(p.Env).Field("resources"), 3)
	p.Davit("delete", "-a", "app", "-y").OK()
	assert.False(t, h.Exists("deployment/web"))
}

func TestDiscoveryThatLagsBehindACRD(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	outdated := httptest.NewRecorder()
	var capture sync.Once
	p := h.Proxy()
	p.Inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		capture.Do(func() { next.ServeHTTP(outdated, r) })
		_, _ = w.Write(outdated.Body.Bytes())
	}, func(r harness.Request) bool { return r.Path == "/apis" })
	app := h.Manifest(widgets("Namespaced", ""), widget)
	preview(p.Env, app).Exits(3)
	deploy(h, app).OK()

	preview(p.Env, app).Exits(2)
	assert.Contains(t, deploy(p.Env, h.Manifest(widgets("Namespaced", ""))).OK().Stdout, "delete widget/one")
}

// While an APIService is broken no namespace can be deleted, so this runs before the parallel tests start.
func TestABrokenAPIService(t *testing.T) { //nolint:paralleltest // see above
	h, bystander := harness.New(t), harness.New(t)
	group, settings := h.Namespace+".example.test", h.Manifest(object("ConfigMap", "", "settings"))
	h.Davit("deploy", "-a", "api", "-y", "-f", h.Manifest(widgets("Namespaced", ""), `{apiVersion: v1, kind: Service, metadata: {name: down}, spec: {ports: [{port: 443}]}}`)).OK()
	h.Eventually("widgets are served", func() bool { return deploy(h, h.Manifest(widget)).Run().Code == 0 })

	// Without its APIService, the group goes back to the CRD.
	mend := func() {
		_, _ = h.Cluster.Do(context.Background(), http.MethodDelete, "/apis/apiregistration.k8s.io/v1/apiservices/v1."+group, "")
	}
	t.Cleanup(mend)
	h.Kubectl("patch", "apiservice/v1."+group, "--type=merge", "-p",
		"metadata: {labels: null}\nspec: {insecureSkipTLSVerify: true, service: {name: down, namespace: "+h.Namespace+"}}").OK()
	incomplete := "unable to retrieve the complete list of server APIs: " + group
	h.Eventually("the API is down", func() bool { return strings.Contains(h.Davit("tools", "list-labels").Run().Stderr, incomplete) })

	users := []*harness.Process{
		preview(h, settings).Start(), preview(bystander, h.Manifest(widget)).Start(), withoutAggregatedDiscovery(h).Davit("delete", "-a", "app", "-y").Start(),
	}
	for _, env := range []*harness.Env{bystander, withoutAggregatedDiscovery(bystander).Env} {
		assert.Empty(t, deploy(env, settings).OK().Stderr)
		assert.Len(t, rows(t, env, "inspect", "-a", "app"), 1)
		env.Davit("delete", "-a", "app", "-y").OK()
	}
	for _, user := range users {
		result := user.Wait()
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, incomplete)
	}
	deploy(h, settings, "--dangerous-ignore-failing-api-services").OK()

	mend()
	h.Eventually("the widgets are back", func() bool { return preview(h, settings).Run().Code == 3 })
	assert.Contains(t, deploy(h, settings).OK().Stdout, "delete widget/one")
}

// While a kind cannot be listed no namespace can be deleted, so this runs before the parallel tests start.
func TestAKindWhoseConversionWebhookIsDown(t *testing.T) { //nolint:paralleltest // see above
	h := harness.New(t)
	webhook := httptest.NewUnstartedServer(http.NotFoundHandler())
	webhook.TLS = h.Cluster.TLS()
	webhook.StartTLS()
	defer webhook.Close()
	h.Davit("deploy", "-a", "api", "-y", "-f", h.Manifest(widgets("Namespaced", ""), widget)).OK()
	deploy(h, h.Manifest(object("ConfigMap", "", "settings"))).OK()

	crd := "crd/widgets." + h.Namespace + ".example.test"
	h.Kubectl("patch", crd, "--type=merge", "-p", fmt.Sprintf(`spec:
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %q}}}
  versions:
  - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}`, webhook.URL, h.Cluster.CABundle())).OK()
	defer func() {
		h.Kubectl("patch", crd, "--type=merge", "-p", "spec: {conversion: {strategy: None, webhook: null}}").OK()
	}()
	h.Eventually("the kind is down", func() bool { return h.Kubectl("get", "widgets."+h.Namespace+".example.test").Run().Code != 0 })

	assert.Contains(t, h.Davit("delete", "-a", "app", "-y").OK().Output(), "Passing over Widget")
}
