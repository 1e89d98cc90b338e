package clusters

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func settings(value string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: "` + value + `"}}`
}

// moved redirects each request to a path under /moved, and serves it there.
func moved(code int) harness.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/moved/") {
			http.StripPrefix("/moved", next).ServeHTTP(w, r)
		} else {
			http.Redirect(w, r, "/moved"+r.URL.RequestURI(), code)
		}
	}
}

func TestARedirectNeverTurnsAWriteIntoARead(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, h.Manifest(settings("old"))).OK()
	p := h.Proxy()
	p.Inject(moved(http.StatusMovedPermanently))
	preview(p.Env, h.Manifest(settings("new"))).Exits(3)
	assert.Contains(t, deploy(p.Env, h.Manifest(settings("new"))).Exits(1).Stderr, "redirected")
	assert.Contains(t, p.Davit("delete", "-a", "app", "-y").Exits(1).Stderr, "redirected")
	assert.Equal(t, "old", h.Get("configmap/settings").String("data", "value"))

	p.Clear()
	p.Inject(moved(http.StatusPermanentRedirect))
	deploy(p.Env, h.Manifest(settings("new"))).OK()
	assert.Equal(t, "new", h.Get("configmap/settings").String("data", "value"))
}

func TestAServerThatIsStartingIsAwaitedAloud(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	p.Inject(harness.Unavailable(2), harness.Path("/configmaps/app.apps"), harness.First(4))
	result := p.Davit("deploy", "-a", "app", "-y", "--json", "-f", h.Manifest(settings("new"))).OK()
	assert.Contains(t, result.Stderr, "Retrying GET /api/v1/namespaces/"+h.Namespace+"/configmaps/app.apps.k14s.io: the API server answered 503")
	assert.NotEmpty(t, h.JSON(result.Stdout).Field("Lines"))
	assert.True(t, h.Exists("configmap/settings"))
}

func TestASlowLoginIsNamedAndCanBeInterrupted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	kubeconfig, _ := reconfigured(t, h, `exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [plugin.sh]}`)
	h.File("plugin.sh", "exec 2>&-; while kill -0 $PPID; do sleep 0.2; done")
	run := h.Davit("ls", "--kubeconfig", h.File("kubeconfig", kubeconfig)).Start()
	run.WaitFor("Waiting for the kubeconfig's credential plugin")
	run.Signal(syscall.SIGTERM)
	result := run.Wait()
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "Interrupted")
}

func TestTextReachesTheServerUnchangedOnEveryWritePath(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const written = `a\u0085b \u2028 c \u2029 \u007f\u0080\ufeff\uffff\u00a0 \U0001F600 \t\r\n #: `
	const want = "a\u0085b \u2028 c \u2029 \u007f\u0080\ufeff\uffff\u00a0 \U0001F600 \t\r\n #: "
	crd := widgets("Namespaced", "spec: {type: object, x-kubernetes-preserve-unknown-fields: true}")
	p := h.Proxy()
	for _, step := range []struct{ name, strategy, method string }{
		{"one", "", http.MethodPatch}, // its CRD is new
		{"one", "fallback-on-replace", http.MethodPut},
		{"one", "always-replace", http.MethodPost},
		{"two", "", http.MethodPost},
	} {
		p.Clear()
		deploy(p.Env, h.Manifest(crd, `{apiVersion: "${NS}.example.test/v1", kind: Widget, spec: {"`+written+`": "`+written+`"},
  metadata: {name: `+step.name+`, annotations: {kapp.k14s.io/update-strategy: "`+step.strategy+`"}}}`)).OK()
		assert.Equal(t, step.method, p.Requests(harness.Path("/v1/namespaces/"+h.Namespace+"/widgets"), func(r harness.Request) bool {
			return strings.Contains(r.Body, `"spec"`)
		})[0].Method)
		assert.Equal(t, map[string]any{want: want}, h.Get("widgets."+h.Namespace+".example.test", step.name).Field("spec"), step)
	}
}
