package history

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func status(h *harness.Env, code int) harness.Object {
	document := h.JSON(h.Davit("status", "-a", "app", "-o", "json").Exits(code).Stdout)
	return document.Field("apps", "0").(map[string]any)
}

// drifted returns each drift as "name field change by".
func drifted(app harness.Object) []string {
	var lines []string
	for _, item := range app.Field("drift").([]any) {
		drift := harness.Object(item.(map[string]any))
		lines = append(lines, strings.Join(strings.Fields(drift.String("name")+" "+drift.String("field")+" "+drift.String("change")+" "+drift.String("by")), " "))
	}
	return lines
}

func TestStatusGivesTheCauseOfWhatIsUnhealthy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	assert.Contains(t, h.Davit("status", "-a", "app").Exits(1).Stderr, "does not exist")
	deploy(h, []string{web("web:1"), settings("one")}).OK()
	p := h.Proxy()
	assert.Regexp(t, `app\s+healthy\s+2/2\s+none\s+succeeded`, p.Davit("status", "-a", "app").OK().Stdout)
	assert.Empty(t, p.Requests(harness.Writes))

	deploy(h, []string{web("missing:2"), settings("one")}, giveUp).Exits(1)
	app := status(h, 3)
	assert.Equal(t, "unhealthy", app.String("health"))
	assert.Equal(t, "failed", app.String("lastDeploy", "result"))
	assert.Equal(t, "web", app.String("notReady", "0", "name"))
	assert.Regexp(t, `image missing:2.*ImagePullBackOff`, app.String("notReady", "0", "causes"))
	assert.Contains(t, h.Davit("status").Exits(3).Stdout, "ImagePullBackOff")
}

func TestStatusFindsDriftAndOnlyDrift(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const keepsTuned = `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, rebaseRules: [
      {path: [data, name], type: copy, sources: [existing, new], resourceMatchers: [{allMatcher: {}}]}]}`
	expiring := strings.Replace(job("migrate", "one"), "backoffLimit: 0", "ttlSecondsAfterFinished: 3600", 1)
	release := []string{keepsTuned, web("web:1"), login("first-canary"), settings("one"), configMap("tuned"), configMap("doomed"), expiring}
	deploy(h, release).OK()

	h.Kubectl("annotate", "configmap/settings", "owner=someone").OK()
	h.Kubectl("patch", "configmap/tuned", "-p", `{"data": {"name": "tuned by hand"}}`).OK()
	h.Kubectl("autoscale", "deployment/web", "--min=1", "--max=3").OK()
	h.Kubectl("patch", "deployment/web", "--subresource=scale", "--field-manager=autoscaler", "-p", `{"spec": {"replicas": 2}}`).OK()
	h.Kubectl("rollout", "status", "deployment/web").OK()
	h.Kubectl("delete", "job/migrate").OK()
	assert.Empty(t, drifted(status(h, 0)), "a deploy would leave all that alone")

	h.Kubectl("set", "image", "deployment/web", "main=web:by-hand").OK()
	h.Kubectl("patch", "secret/login", "-p", `{"stringData": {"password": "second-canary"}}`).OK()
	h.Kubectl("delete", "configmap/doomed").OK()
	app := status(h, 3)
	assert.ElementsMatch(t, []string{
		"web spec.template.spec.containers[main].image changed kubectl-set",
		"login data.password changed kubectl-patch",
		"doomed deleted",
	}, drifted(app))
	assert.NotEmpty(t, app.String("drift", "0", "time"))
	assert.NotContains(t, app.String(), "canary")

	deploy(h, release).OK()
	status(h, 0)
}

func TestStatusGoesByWaitRulesAndConditions(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const rule = `{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, waitRules: [{resourceMatchers: [{hasAnnotationMatcher: {keys: [ruled]}}],
      conditionMatchers: [{type: Broken, status: "True", failure: true}, {type: Broken, status: "False", success: true}]}]}`
	widget := func(metadata string) string {
		return `{apiVersion: "${NS}.example.test/v1", kind: Widget, metadata: {` + metadata + `}}`
	}
	report := func(name, condition string) {
		h.Kubectl("patch", "widgets."+h.Namespace+".example.test/"+name, "--subresource=status", "--type=merge", "-p", `{"status": {"conditions": [`+condition+`]}}`).OK()
	}
	deploy(h, []string{widgets("")}).OK()
	deploy(h, []string{rule, widgets(""), widget("name: ruled, annotations: {ruled: x}"), widget("name: standard")}, "--wait=false").OK()
	report("ruled", `{"type": "Broken", "status": "False"}`)
	status(h, 0)

	report("ruled", `{"type": "Broken", "status": "True", "reason": "Cracked"}`)
	report("standard", `{"type": "Ready", "status": "False", "reason": "NoQuota"}`)
	app := status(h, 3)
	assert.Contains(t, app.String("notReady", "0", "causes"), "Cracked")
	assert.Contains(t, app.String("notReady", "1", "causes"), "Ready=False: NoQuota")
	assert.Contains(t, h.Davit("inspect", "-a", "app").OK().Stdout, "Ready=False: NoQuota")
}

func TestStatusWorksWithTheViewRole(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{web("web:1"), login("first-canary"), settings("one")}).OK()
	viewer := h.As()
	account := h.JSON(viewer.Kubectl("auth", "whoami", "-o", "json").OK().Stdout).String("status", "userInfo", "username")
	h.Kubectl("create", "rolebinding", "view", "--clusterrole=view", "--user="+account).OK()
	h.Eventually("the role is in force", func() bool { return viewer.Kubectl("get", "deployments").Run().Code == 0 })

	assert.JSONEq(t, `["Secret, which you may not list"]`, status(viewer, 0).String("unchecked"))
	h.Kubectl("delete", "configmap/settings").OK()
	assert.Equal(t, []string{"settings deleted"}, drifted(status(viewer, 3)))
	assert.Contains(t, viewer.Davit("status").Exits(3).Stdout, "configmap/settings")
}

func TestStatusOfManyAppsListsEachKindOnce(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for _, name := range []string{"a", "b", "c"} {
		deploy(h, []string{workload("Deployment", name, "image: web"), `{apiVersion: v1, kind: ServiceAccount, metadata: {name: ` + name + `}}`}, "-a", name).OK()
	}
	h.Kubectl("delete", "serviceaccount/b").OK()

	p := h.Proxy()
	document := h.JSON(p.Davit("status", "-o", "json").Exits(3).Stdout)
	require.Len(t, document.Field("apps"), 3)
	assert.Equal(t, []string{"true", "false", "true"}, []string{document.String("apps", "0", "ok"), document.String("apps", "1", "ok"), document.String("apps", "2", "ok")})
	assert.Len(t, p.Requests(harness.Path("/deployments")), 1)
	assert.Len(t, p.Requests(harness.Path("/serviceaccounts")), 1)
	assert.Len(t, p.Requests(harness.Path("/configmaps")), 2, "the records and the inventories")
	assert.Regexp(t, h.Namespace+`\s+b\s+healthy\s+1/1\s+1\s`, h.Davit("status", "-A").Exits(3).Stdout)
}

func TestStatusDoesNotCallHealthyWhatItMayNotSee(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{web("missing"), settings("a")}, "--wait=false").OK()

	app := status(h.As(harness.Rule{Verbs: "get,list", Resources: "configmaps"}), 3)
	assert.Equal(t, "unknown", app.String("health"))
	assert.Contains(t, app.String("unchecked"), "Deployment")
}

func TestAnAppWhoseWorkloadIsGoneIsUnhealthy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, []string{web("web:1"), settings("a")}).OK()
	h.Kubectl("delete", "deployment/web").OK()

	app := status(h, 3)
	assert.Equal(t, "unhealthy", app.String("health"))
	assert.Equal(t, "web", app.String("notReady", "0", "name"))
	assert.Regexp(t, `unhealthy\s+1/2\s`, h.Davit("status", "-a", "app").Exits(3).Stdout)
}
