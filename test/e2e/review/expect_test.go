package review

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestExpectPlanLetsTheReviewedPlanThrough(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for revision := range 2 {
		manifest := reviewedApp(h, revision)
		reviewed := h.File("plan.json", previewAs(h, "json", manifest))
		if revision > 0 {
			// Both move the resource version, and neither changes what the plan does.
			h.Kubectl("scale", "deployment/web", "--replicas", "2").OK()
			h.Kubectl("scale", "deployment/web", "--replicas", "1").OK()
		}
		h.Davit("deploy", "-a", "app", "-f", manifest, "-y", "--expect-plan", reviewed, "--diff-mask=false").OK()
	}
	assert.Equal(t, "1", h.Get("configmap/settings").String("data", "level"))

	reviewed := h.File("plan.json", h.Davit("delete", "-a", "app", "--diff-run", "-o", "json").OK().Stdout)
	h.Davit("delete", "-a", "app", "-y", "--expect-plan", reviewed).OK()
	assert.False(t, h.Exists("configmap/settings"))
}

func TestExpectPlanStopsAnyOtherPlan(t *testing.T) {
	t.Parallel()
	secret := func(entries string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {` + entries + `}}`
	}
	settings := func(level string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: ` + level + `}}`
	}
	reviewed := []string{settings("high"), secret("user: canary-a, password: canary-new")}
	for name, test := range map[string]struct {
		meanwhile func(h *harness.Env)
		input     []string
		flags     []string
		want      string
	}{
		"another value":   {input: []string{settings("top"), reviewed[1]}, want: "update differs in data.level"},
		"another secret":  {input: []string{reviewed[0], secret("user: canary-b, password: canary-new")}, want: "update differs in data.user"},
		"one more change": {input: append([]string{reviewedConfigMap("extra")}, reviewed...), want: "create was not expected"},
		"one change less": {input: []string{settings("low"), reviewed[1]}, want: "update is no longer planned"},
		"a delete":        {input: reviewed[1:], want: "update was expected, and delete is planned"},
		"a strategy":      {input: reviewed, flags: []string{"--apply-default-update-strategy=always-replace"}, want: "update (strategy: always-replace) is planned"},
		"another app":     {input: []string{reviewedConfigMap("extra")}, flags: []string{"-a", "other"}, want: "is now to deploy app 'other'"},
		"an edit by hand": {
			meanwhile: func(h *harness.Env) {
				h.Kubectl("patch", "configmap/settings", "-p", `{"data": {"level": "edited"}}`).OK()
			},
			input: reviewed, want: "update differs in data.level",
		},
		"a new object of the same name": {
			meanwhile: func(h *harness.Env) {
				h.Kubectl("replace", "--force", "-f", "-").Stdin(h.Get("configmap/old").String()).OK()
			},
			input: reviewed, want: "deleted and created again",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(settings("low"), secret("user: canary-a, password: canary-old"), reviewedConfigMap("old"))).OK()
			file := h.File("plan.json", previewAs(h, "json", h.Manifest(reviewed...)))
			if test.meanwhile != nil {
				test.meanwhile(h)
			}

			p := h.Proxy()
			result := p.Davit(append([]string{"deploy", "-a", "app", "-y", "-f", h.Manifest(test.input...), "--expect-plan", file}, test.flags...)...).Exits(1)

			assert.Contains(t, result.Stderr, test.want)
			assertNoReviewCanary(t, result.Output())
			assert.Empty(t, p.Requests(harness.Writes))
		})
	}
}

func TestExpectPlanHoldsWhenTheAppChangesAtThePrompt(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedConfigMap("a"))).OK()
	manifest := h.Manifest(reviewedConfigMap("a"), reviewedConfigMap("b"))
	run := h.Davit("deploy", "-a", "app", "-f", manifest, "--tty", "--expect-plan", h.File("plan.json", previewAs(h, "json", manifest))).Start()
	run.WaitFor("Continue?")

	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedConfigMap("a"), reviewedConfigMap("c"))).OK()
	run.Type("y\n")

	assert.Equal(t, 1, run.Wait().Code)
	assert.False(t, h.Exists("configmap/b"))
	assert.True(t, h.Exists("configmap/c"))
}

func TestPlanFileDoesNotDependOnSecrets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	manifest := func(password string) string {
		return h.Manifest(
			`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: `+password+`}}`,
			`{apiVersion: v1, kind: Secret, metadata: {name: key, annotations: {kapp.k14s.io/versioned: ""}}, stringData: {key: `+password+`}}`)
	}
	assert.Equal(t, previewAs(h, "json", manifest("canary-1")), previewAs(h, "json", manifest("canary-22")))
	h.Davit("deploy", "-a", "app", "-y", "-f", manifest("canary-0")).OK()
	assert.Equal(t, previewAs(h, "json", manifest("canary-1")), previewAs(h, "json", manifest("canary-22")))

	unmasked := h.File("plan.json", previewAs(h, "json", manifest("canary-1"), "--diff-mask=false"))
	assert.Contains(t, h.Davit("deploy", "-a", "app", "-y", "-f", manifest("canary-1"), "--expect-plan", unmasked).Exits(1).Stderr, "may hold secrets")
}
