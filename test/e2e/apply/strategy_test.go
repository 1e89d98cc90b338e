package apply

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const (
	fallback = "update-strategy: fallback-on-replace"
	always   = "update-strategy: always-replace"
)

func frozen(key string, annotations ...string) string {
	return object("v1", "ConfigMap", "settings", fmt.Sprintf("immutable: true\ndata: {%q: a}", key), annotations...)
}

func TestUpdateStrategies(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		from, to string
		flags    []string
		code     int
		replaced bool
	}{
		"plain, immutable":    {from: frozen("a"), to: frozen("b"), code: 1},
		"fallback, mutable":   {from: configMap("settings", "a"), to: configMap("settings", "b", fallback)},
		"fallback, immutable": {from: frozen("a"), to: frozen("b", fallback), replaced: true},
		"fallback, invalid":   {from: frozen("a"), to: frozen("not a key", fallback), code: 1},
		"fallback by flag":    {from: frozen("a"), to: frozen("b"), flags: []string{"--apply-default-update-strategy=fallback-on-replace"}, replaced: true},
		"plain over the flag": {from: frozen("a"), to: frozen("b", `update-strategy: ""`), flags: []string{"--apply-default-update-strategy=always-replace"}, code: 1},
		"always":              {from: configMap("settings", "a"), to: configMap("settings", "b", always), replaced: true},
		"always, unchanged":   {from: frozen("a", always), to: frozen("a", always)},
		"always, invalid":     {from: frozen("a"), to: frozen("not a key", always), code: 1},
		"skip":                {from: frozen("a"), to: frozen("b", "update-strategy: skip")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, c.from).OK()
			old := uid(h, "configmap/settings")
			deploy(h, c.to, c.flags...).Exits(c.code)
			assert.Equal(t, c.replaced, uid(h, "configmap/settings") != old)
		})
	}
}

func TestAServiceIsReplacedOnlyIfItsPortsAreAllThatStandsInTheWay(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	service := func(name string, nodePort int, spec string) string {
		return object("v1", "Service", name, fmt.Sprintf("spec: {type: NodePort, ports: [{port: 80, nodePort: %d}], %s}", nodePort, spec), always)
	}
	h.Apply(service("neighbour", 30011, ""))
	deploy(h, service("web", 30010, "")).OK()
	old := h.Get("service/web")

	assert.Contains(t, deploy(h, service("web", 30011, "")).Exits(1).Stderr, "already allocated")
	assert.Contains(t, deploy(h, service("web", 30010, "sessionAffinity: Sticky")).Exits(1).Stderr, "sessionAffinity")
	assert.Equal(t, old.String("metadata", "uid"), uid(h, "service/web"))

	deploy(h, service("web", 30010, "clusterIP: "+old.String("spec", "clusterIP")+", sessionAffinity: ClientIP")).OK()
	assert.NotEqual(t, old.String("metadata", "uid"), uid(h, "service/web"))
}

func TestAPolicyThatDeniesAnUpdateIsNotGotAroundByReplacing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.NeedsKubernetes(30) // for ValidatingAdmissionPolicy
	deploy(h, configMap("settings", "a")).OK()
	h.Apply(object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "${NS}", `spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${NS}"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [settings], operations: [UPDATE]}]
  validations: [{expression: "false", message: change freeze}]`),
		object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "${NS}", `spec: {policyName: "${NS}", validationActions: [Deny]}`))
	h.Eventually("the policy is in force", func() bool {
		return h.Kubectl("label", "configmap/settings", "a=b", "--dry-run=server").Run().Code == 1
	})

	assert.Contains(t, deploy(h, configMap("settings", "b", fallback)).Exits(1).Stderr, "change freeze")
	assert.Equal(t, "a", value(h, "settings"))
}

func TestAFullQuotaAllowsOnlyAReplacementThatAsksNoMore(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	pod := func(image, memory string) string {
		return object("v1", "Pod", "web", fmt.Sprintf("spec: {containers: [{name: main, image: %s, resources: {requests: {memory: %s}}}]}", image, memory), always)
	}
	h.Apply(object("v1", "ResourceQuota", "memory", "spec: {hard: {requests.memory: 1Gi}}"))
	deploy(h, pod("one", "1Gi")).OK()
	h.Eventually("the quota is full", func() bool { return h.Get("quota/memory").String("status", "used", "requests.memory") == "1Gi" })
	old := uid(h, "pod/web")

	assert.Contains(t, deploy(h, pod("two", "2Gi")).Exits(1).Stderr, "exceeded quota")
	assert.Equal(t, old, uid(h, "pod/web"))
	deploy(h, pod("two", "1Gi")).OK()
	assert.NotEqual(t, old, uid(h, "pod/web"))
}

func TestFixingAFailedJobSaysHow(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.AppendLog("main", "no such table\n")
	failure := deploy(h, job("exit 1", "")).Exits(1).Stderr
	assert.Regexp(t, `Pod task-\w+, container main \(image shell\): Error, exit code 1`, failure)
	assert.Contains(t, failure, "Log: no such table")

	assert.Regexp(t, "must be replaced.*fallback-on-replace", deploy(h, job("true", ""), "--diff-run").OK().Output())
	failure = deploy(h, job("true", "")).Exits(1).Stderr
	assert.Contains(t, failure, "fallback-on-replace")
	assert.Less(t, len(failure), 1000, "the Pod's spec is dumped")

	deploy(h, job("true", "", fallback)).OK()
	assert.Equal(t, "1", h.Get("job/task").String("status", "succeeded"))
}

func TestAnOrphanOutlivesItsApp(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, configMap("settings", "a", "delete-strategy: orphan")).OK()
	h.Davit("delete", "-a", "app", "-y").OK()

	labels := h.Get("configmap/settings").String("metadata", "labels")
	assert.Contains(t, labels, "kapp.k14s.io/orphaned")
	assert.NotContains(t, labels, `"kapp.k14s.io/app"`)
}

// webhook guards the namespace's Secrets. It is down until verdict holds "true" or "false".
func webhook(t *testing.T, h *harness.Env) (verdict *atomic.Value) {
	verdict = &atomic.Value{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		review, _ := io.ReadAll(r.Body)
		if verdict.Load() == nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{%s,"allowed":%s}}`,
			regexp.MustCompile(`"uid":"[^"]+"`).Find(review), verdict.Load())
	}))
	server.TLS = h.Cluster.TLS()
	server.StartTLS()
	t.Cleanup(server.Close)
	h.Apply(object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "${NS}", fmt.Sprintf(`webhooks:
- name: guard.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${NS}"}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]`, server.URL, h.Cluster.CABundle())))
	h.Eventually("the webhook is in force", func() bool {
		return h.Kubectl("create", "secret", "generic", "probe", "--dry-run=server").Run().Code == 1
	})
	return verdict
}

func TestAWebhookThatIsDownIsRetriedAndADenialIsNot(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	verdict, secret := webhook(t, h), object("v1", "Secret", "guarded", "")

	assert.Regexp(t, `(?s)Timed out waiting after 500ms:\s+Last error: create secret/guarded.*failed calling webhook`,
		deploy(h, secret, "--apply-timeout=500ms").Exits(1).Stderr)

	run := deploy(h, secret).Start()
	run.WaitFor("failed calling webhook")
	verdict.Store("true")
	assert.Zero(t, run.Wait().Code)
	assert.True(t, h.Exists("secret/guarded"))

	verdict.Store("false")
	p := h.Proxy()
	assert.Contains(t, deploy(p.Env, object("v1", "Secret", "denied", "")).Exits(1).Stderr, "denied the request")
	assert.Len(t, p.Requests(harness.Writes, harness.Path("/secrets"), harness.NoRevisions), 1)
}

func TestAResourceThatMustExistIsAwaitedAndNeverWritten(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := configMap("external", "ours", `exists: ""`, goesFirst) + configMap("later", "a", follows)
	assert.Contains(t, deploy(h, manifest, "--apply-timeout=200ms").Exits(1).Stderr, "Timed out waiting after 200ms")
	assert.False(t, h.Exists("configmap/later"))

	run := deploy(h, manifest).Start()
	run.WaitFor("External resource")
	h.Apply(configMap("external", "theirs"))
	assert.Zero(t, run.Wait().Code)
	assert.Equal(t, "theirs", value(h, "external"))
	assert.True(t, h.Exists("configmap/later"))
}
