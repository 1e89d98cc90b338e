package apply

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: "widgets.${NS}.example.test"}
spec:
  group: ${NS}.example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func widget(size string, annotations ...string) string {
	return widgetDefinition + object("${NS}.example.test/v1", "Widget", "one", "spec: {size: "+size+"}", annotations...)
}

func setCondition(h *harness.Env, name, status string) {
	setStatus(h, "widgets."+h.Namespace+".example.test/one", "{conditions: [{type: "+name+`, status: "`+status+`", message: from the operator}]}`)
}

func waitRule(rule string) string {
	return `---
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
waitRules:
- resourceMatchers: [{apiGroupKindMatcher: {apiGroup: "${NS}.example.test", kind: Widget}}]
  ` + rule + "\n"
}

func TestCustomResourcesAreAwaitedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, widget("1")).OK()
	setCondition(h, "Ready", "False")
	assert.Regexp(t, "Not ready: widget/one.*from the operator", deploy(h, widget("2")).OK().Output())

	run := deploy(h, widget("3"), "--wait-custom-resources").Start()
	run.WaitFor("ongoing: reconcile widget/one")
	setCondition(h, "Ready", "True")
	result := run.Wait()
	assert.Zero(t, result.Code)
	assert.NotContains(t, result.Output(), "Not ready:")

	setCondition(h, "Stalled", "True")
	assert.Contains(t, deploy(h, widget("3"), "--wait-custom-resources").Exits(1).Stderr, "from the operator")
}

func TestWaitRules(t *testing.T) {
	t.Parallel()
	conditions := waitRule(`conditionMatchers:
  - {type: Done, status: "True", success: true}
  - {type: Broken, status: "True", failure: true}
  - {type: Slow, status: "True", timeout: 200ms}
  - {type: Serving, status: "True", unblockChanges: true}`)
	script := waitRule(`ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          state = resource.status.conditions[0].type if hasattr(resource, "status") else "New"
          return {"done": state == "Done", "successful": True, "message": state, "unblockChanges": state == "Serving"}
        end`)
	for name, c := range map[string]struct {
		rule, ending string
		code         int
	}{
		"success": {conditions, "Done", 0}, "failure": {conditions, "Broken", 1}, "timeout": {conditions, "Slow", 1}, "script": {script, "Done", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			run := deploy(h, widget("1", goesFirst)+configMap("later", "a", follows)+c.rule).Start()
			run.WaitFor("ongoing: reconcile widget/one")
			assert.False(t, h.Exists("configmap/later"))

			setCondition(h, "Serving", "True")
			run.WaitFor("ok: reconcile configmap/later")
			setCondition(h, c.ending, "True")
			result := run.Wait()
			assert.Equal(t, c.code, result.Code)
			assert.Contains(t, result.Output(), c.ending)
		})
	}
}

func TestResourcesOfANewKindAreNotHeldBack(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	deploy(p.Env, widget("1")).OK()

	// The server would hold a POST for two seconds.
	assert.Empty(t, p.Requests(harness.Method("POST"), harness.Path("/widgets")))
	assert.Len(t, p.Requests(harness.Method("PATCH"), harness.Path("/widgets/one")), 1)
	deploy(h, widget("1"), "--diff-run", "--diff-exit-status").Exits(2)
	deploy(h, widget("2")).OK()
	assert.Equal(t, "2", h.Get("widgets."+h.Namespace+".example.test/one").String("spec", "size"))
}

func TestANewKindNeedsNoRightToPatch(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	p.Inject(harness.Status(403), harness.Method("PATCH"))
	deploy(p.Env, widget("1")).OK()
	assert.Equal(t, "1", h.Get("widgets."+h.Namespace+".example.test/one").String("spec", "size"))
}

func TestANewKindsResourceIsNeverMergedIntoAnother(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := h.Proxy()
	p.Inject(harness.Before(func() {
		theirs := h.Manifest(object("${NS}.example.test/v1", "Widget", "one", "spec: {colour: red}"))
		assert.Eventually(t, func() bool { return h.Kubectl("create", "-f", theirs).Run().Code == 0 }, time.Minute, 100*time.Millisecond)
	}), harness.Method("PATCH"), harness.Path("/widgets/one"), harness.Nth(1))

	assert.Contains(t, deploy(p.Env, widget("1")).Exits(1).Stderr, "already exists")
	assert.JSONEq(t, `{"colour":"red"}`, h.Get("widgets."+h.Namespace+".example.test/one").String("spec"))
}

func TestFieldsOfAnUpgradedSchemaAreNotDropped(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	revision := func(fields, spec string) string {
		schema := "properties: {spec: {type: object, properties: {" + fields + "}}}"
		return strings.Replace(widgetDefinition, "x-kubernetes-preserve-unknown-fields: true", schema, 1) +
			object("${NS}.example.test/v1", "Widget", "one", "spec: {"+spec+"}")
	}
	deploy(h, revision("size: {type: integer}", "size: 1")).OK()

	// A server that still has the old schema refuses a strict write, and would prune any other.
	p := h.Proxy()
	p.Inject(harness.Status(400), harness.Method("PUT"), harness.Path("/widgets/one"), harness.First(2))
	deploy(p.Env, revision("size: {type: integer}, colour: {type: string}", "size: 1, colour: red")).OK()

	for _, write := range p.Requests(harness.Method("PUT"), harness.Path("/widgets/one")) {
		assert.Equal(t, "Strict", write.Query.Get("fieldValidation"))
	}
	assert.Equal(t, "red", h.Get("widgets."+h.Namespace+".example.test/one").String("spec", "colour"))
}
