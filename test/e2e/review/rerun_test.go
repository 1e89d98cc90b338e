package review

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestExpectPlanOutlivesAnAutoscalersMove(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(reviewedDeployment("web:1"))).OK()
	next := h.Manifest(reviewedDeployment("web:2"))
	reviewed := h.File("plan.json", previewAs(h, "json", next))
	h.Kubectl("scale", "deployment/web", "--replicas", "3").OK()
	h.Kubectl("annotate", "deployment/web", "example.com/seen=yes").OK()

	h.Davit("deploy", "-a", "app", "-y", "-f", next, "--expect-plan", reviewed).OK()

	assert.Equal(t, "3", h.Get("deployment/web").String("spec", "replicas"))
}

func TestExpectPlanLetsAJobThatWasCutShortFinish(t *testing.T) {
	t.Parallel()
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {kapp.k14s.io/nonce: "", kapp.k14s.io/update-strategy: always-replace}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "example.invalid/migrate:%d"}]}}}}`
	const versioned = `{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, annotations: {kapp.k14s.io/versioned: ""}}, data: {a: r%d}}`
	const generated = `{apiVersion: v1, kind: ConfigMap, metadata: {generateName: once-}}`
	const hook = `{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "example.invalid/hook:%d"}]}}}}`
	for name, cut := range map[string][]harness.Match{
		"before a Job is created": {harness.Method("POST"), harness.Path("/jobs")},
		"at the Deployment":       {harness.Writes, harness.Path("/deployments")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			for revision := range 2 {
				manifest := reviewedApp(h, revision, fmt.Sprintf(job, revision), fmt.Sprintf(hook, revision),
					fmt.Sprintf(versioned, revision), generated, reviewedConfigMap(fmt.Sprint("only-", revision)))
				args := []string{"deploy", "-a", "app", "-y", "-f", manifest, "--expect-plan", h.File("plan.json", previewAs(h, "json", manifest))}
				assert.Regexp(t, `\+ job/hook +runs as a Helm hook`, previewAs(h, "summary", manifest))
				p := h.Proxy()
				fault := p.Inject(harness.Status(400), cut...)
				p.Davit(args...).Exits(1)
				require.Positive(t, fault.Hits())

				h.Davit(args...).OK()
				h.Davit(args...).OK()

				assert.Equal(t, fmt.Sprint("example.invalid/web:", revision), h.Get("deployment/web").String("spec", "template", "spec", "containers", "0", "image"))
			}
			assert.False(t, h.Exists("configmap/only-0"))
			args := []string{"delete", "-a", "app", "-y", "--expect-plan", h.File("plan.json", h.Davit("delete", "-a", "app", "--diff-run", "-o", "json").OK().Stdout)}
			h.Kubectl("delete", "configmap/settings").OK()
			h.Davit(args...).OK()
			h.Davit(args...).OK()
		})
	}
}

func TestExpectPlanDoesNotTakeAnUndoneSecretForDone(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	secret := func(password string) string {
		return h.Manifest(`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: ` + password + `}}`)
	}
	h.Davit("deploy", "-a", "app", "-y", "-f", secret("old")).OK()
	reviewed := h.File("plan.json", previewAs(h, "json", secret("new")))

	assert.Contains(t, h.Davit("deploy", "-a", "app", "-y", "-f", secret("old"), "--expect-plan", reviewed).Exits(1).Stderr, "no longer planned")
}

// edited returns a plan after a change to its JSON.
func edited(t *testing.T, h *harness.Env, text string, edit func(harness.Object)) string {
	t.Helper()
	plan := h.JSON(text)
	edit(plan)
	content, err := json.Marshal(plan)
	require.NoError(t, err)
	return h.File("plan.json", string(content))
}

func TestExpectPlanRefusesAnotherCluster(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for revision, differences := range [][]params{
		{{"namespaceUID": "other"}, {"namespaceUID": "", "server": "https://other.invalid"}, {"namespaceUID": "", "authority": "other"}},
		{{"appUID": "other"}},
	} {
		manifest := h.Manifest(reviewedConfigMap(fmt.Sprint("item-", revision)))
		text := previewAs(h, "json", manifest)
		deploy := func(differences params) *harness.Command {
			return h.Davit("deploy", "-a", "app", "-y", "-f", manifest, "--expect-plan", edited(t, h, text, func(plan harness.Object) {
				for key, value := range differences {
					plan["cluster"].(map[string]any)[key] = value
				}
			}))
		}
		for _, different := range differences {
			assert.Contains(t, deploy(different).Exits(1).Stderr, "another cluster", different)
		}
		assert.False(t, h.Exists(fmt.Sprint("configmap/item-", revision)))
		deploy(params{"server": "https://another-way-in.invalid", "context": "ci"}).OK()
	}
}

// asFirstRelease takes out of a plan all that has been added to the format since.
func asFirstRelease(plan harness.Object) {
	delete(plan, "cluster")
	for _, change := range plan["changes"].([]any) {
		for _, key := range []string{"namedFields", "consequences", "takesAlong", "erases", "unread"} {
			delete(change.(map[string]any), key)
		}
	}
}

func TestExpectPlanRefusesWhatIsNewlyDestroyed(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	data := h.Namespace + "-data"
	h.Davit("deploy", "-a", "app", "-y", "-f", h.Manifest(`{apiVersion: v1, kind: Namespace, metadata: {name: `+data+`}}`)).OK()
	bindClaim(t, h, data, "reviewed")
	text := h.Davit("delete", "-a", "app", "--diff-run", "-o", "json").OK().Stdout
	forms := []func(harness.Object){func(harness.Object) {}, asFirstRelease}
	for _, form := range forms {
		h.Davit("delete", "-a", "app", "--diff-run", "--expect-plan", edited(t, h, text, form)).OK()
	}

	bindClaim(t, h, data, "later")

	for _, form := range forms {
		refusal := h.Davit("delete", "-a", "app", "-y", "--expect-plan", edited(t, h, text, form)).Exits(1).Stderr
		assert.Contains(t, strings.Join(strings.Fields(refusal), " "), "now also destroys persistentvolumeclaim/later")
		assert.NotContains(t, refusal, "destroys persistentvolumeclaim/reviewed")
	}
	assert.Empty(t, h.Get("namespace/"+data).String("metadata", "deletionTimestamp"))
}
