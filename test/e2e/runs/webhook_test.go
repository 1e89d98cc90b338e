package runs

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

// webhook checks the given resources of the test's namespace. It never answers, as the sandbox's Services have no endpoints.
func webhook(resources, objectSelector string) string {
	return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "${NS}", `webhooks:
- name: ${NS}.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 1
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${NS}"}}
  objectSelector: {`+objectSelector+`}
  clientConfig: {service: {name: hook, namespace: "${NS}"}}
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [`+resources+`]}]`)
}

func server(image string) string {
	return workload("Deployment", "hook", "image: "+image+", envFrom: [{secretRef: {name: "+image+"}}]") + secret(image) +
		object("v1", "Service", "hook", "spec: {selector: {run: hook}, ports: [{port: 443}]}")
}

func secret(name string) string { return object("v1", "Secret", name, "") }

// register deploys the webhook beside the rest, and returns once it refuses Secrets.
func register(h *harness.Env, registration, rest string) {
	deploy(h, rest+configMap("anchor")).OK()
	h.Apply(registration)
	h.Eventually("the webhook is called", func() bool { return !admitsSecrets(h) })
}

func admitsSecrets(h *harness.Env) bool {
	return h.Kubectl("create", "secret", "generic", "probe", "--dry-run=server").Run().Code == 0
}

func objectSelector(h *harness.Env) string {
	return h.Get("validatingwebhookconfiguration/"+h.Namespace).String("webhooks", "0", "objectSelector")
}

func TestAWebhookThatIsDownDoesNotBlockItsOwnServer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ resources, before string }{
		"install":          {resources: "secrets, deployments, services"},
		"repair":           {resources: "secrets, deployments", before: server("one")},
		"its Pods":         {resources: "secrets, pods", before: server("one") + secret("two")},
		"the app's record": {resources: "secrets, configmaps", before: server("one")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			registration := webhook(c.resources, "")
			register(h, registration, c.before)

			assert.Contains(t, deploy(h, registration+server("two")).OK().Output(), "are exempt from it")
			assert.Equal(t, "two", h.Get("deployment/hook").String("spec", "template", "spec", "containers", "0", "image"))
			assert.Equal(t, "{}", objectSelector(h))
			deploy(h, registration+server("two"), "--diff-run", "--diff-exit-status").Exits(2)
		})
	}
}

func TestANewWebhookDoesNotBlockItsInstall(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, webhook("secrets, deployments, pods", "")+server("one")+secret("unrelated")).OK()
	assert.True(t, h.Exists("secret/unrelated"))
	assert.Equal(t, "{}", objectSelector(h))
}

func TestAWebhookThatIsDownKeepsRefusingAllElse(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	registration := webhook("secrets", "")
	register(h, registration, "")
	input := registration + server("one") + secret("checked") + workload("Deployment", "web", "image: one, envFrom: [{secretRef: {name: checked}}]")

	run := deploy(h, input).Start()
	run.WaitFor("ok: reconcile deployment/hook")
	assert.False(t, admitsSecrets(h))
	assert.False(t, h.Exists("secret/checked"))
	assert.False(t, h.Exists("deployment/web"), "it uses what is refused")
	run.Signal(os.Interrupt)
	assert.Equal(t, 1, run.Wait().Code)
	assert.Equal(t, "{}", objectSelector(h))
}

func TestTheNextDeployEndsTheExemptionOfARunThatWasKilled(t *testing.T) {
	t.Parallel()
	for name, selector := range map[string]string{"none": "", "its own": "matchExpressions: [{key: unchecked, operator: DoesNotExist}]"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			registration := webhook("secrets", selector)
			register(h, registration, "")
			before := objectSelector(h)

			run := deploy(h, registration+server("one")+secret("checked")).Start()
			run.WaitFor("ok: reconcile deployment/hook")
			run.Signal(os.Kill)
			run.Wait()
			assert.Contains(t, objectSelector(h), "NotIn")
			deploy(h, registration+server("one")).OK()
			assert.Equal(t, before, objectSelector(h))
		})
	}
}

func TestAWebhookThatIsToBePrunedGoesFirstIfItIsDown(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	registration := webhook("secrets", "")
	register(h, registration, "")
	deploy(h, registration).OK()

	assert.Contains(t, deploy(h, secret("new")).OK().Output(), "first: it has the unreachable webhook")
	assert.True(t, h.Exists("secret/new"))
}

const (
	secondVersion    = "- {name: v2, served: true, storage: false, schema: *any}\n"
	brokenConversion = `  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: hook, namespace: "${NS}"}}}`
)

// widgetV2 cannot be read or written without a conversion.
func widgetV2(size string) string {
	return object("${NS}.example.test/v2", "Widget", "one", "spec: {size: "+size+"}")
}

// awaitBrokenConversion returns the widget's name for kubectl. It mends the kind after the test, as it would stall the garbage collector.
func awaitBrokenConversion(t *testing.T, h *harness.Env) string {
	t.Helper()
	t.Cleanup(func() {
		patch(h, "crd/widgets."+h.Namespace+".example.test", "spec: {conversion: {strategy: None, webhook: null}}")
	})
	one := "widgets.v2." + h.Namespace + ".example.test/one"
	h.Eventually("conversion fails", func() bool { return h.Kubectl("get", one).Run().Code != 0 })
	return one
}

func TestAConversionWebhookThatIsDownDoesNotBlockItsRemoval(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	sound := definition("widgets", secondVersion)
	deploy(h, sound+widgetV2("1")).OK()
	deploy(h, definition("widgets", secondVersion+brokenConversion)+widgetV2("1"), "--wait=false").OK()
	one := awaitBrokenConversion(t, h)

	assert.Contains(t, deploy(h, sound+widgetV2("2")).OK().Output(), "whose conversion webhook is down")
	assert.Equal(t, "2", h.Get(one).String("spec", "size"))
	deploy(h, sound+widgetV2("2"), "--diff-run", "--diff-exit-status").Exits(2)
}

func TestAConversionWebhookThatIsDownDoesNotBlockItsServer(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	sound := definition("widgets", secondVersion)
	h.Apply(sound)
	h.Eventually("widgets are served", func() bool { return h.Kubectl("get", "widgets.v2."+h.Namespace+".example.test").Run().Code == 0 })
	deploy(h, server("one")+widgetV2("1")).OK()
	h.Apply(definition("widgets", secondVersion+brokenConversion))
	one := awaitBrokenConversion(t, h)

	assert.Contains(t, deploy(h, widgetV2("1")).Exits(1).Stderr, "conversion webhook", "this input cannot repair it")
	run := deploy(h, server("two")+widgetV2("2")).Start()
	run.WaitFor("ok: reconcile deployment/hook")
	patch(h, "crd/widgets."+h.Namespace+".example.test", "spec: {conversion: {strategy: None, webhook: null}}") // as if it answered now
	assert.Zero(t, run.Wait().Code)
	assert.Equal(t, "2", h.Get(one).String("spec", "size"))
}
