package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestPruningFollowsSuccessfulUpserts(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, configMap("settings", "a")).OK()

	for _, flag := range []string{"--wait=true", "--wait=false", "--exit-early-on-apply-error=false"} {
		failure := deploy(h, configMap("Not_A_Name", "a"), flag).Exits(1).Stderr
		assert.Contains(t, failure, "These were not deleted")
		assert.True(t, h.Exists("configmap/settings"), flag)
	}
	assert.Contains(t, deploy(h, workload("Deployment", "missing", ""), "--wait-timeout=1s").Exits(1).Stderr, "configmap/settings")
	assert.True(t, h.Exists("configmap/settings"))

	deploy(h, configMap("Not_A_Name", "a"), "--prune=first").Exits(1)
	assert.False(t, h.Exists("configmap/settings"))
}

func TestAPrerequisiteBlocksOnARetryToo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ job, timeout, says string }{
		"failed":     {job("exit 1", "", goesFirst), "1m", "Finished unsuccessfully"},
		"unfinished": {job("true", "suspend: true", goesFirst), "1s", "Timed out waiting after 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			for range 2 {
				assert.Contains(t, deploy(h, c.job+configMap("later", "a", follows), "--wait-timeout", c.timeout).Exits(1).Stderr, c.says)
				assert.False(t, h.Exists("configmap/later"))
			}
		})
	}
}

func TestGoingOnAfterErrorsFinishesWhatDoesNotDependOnThem(t *testing.T) {
	t.Parallel()
	independent := configMap("one", "a", "change-group: other") + configMap("two", "a", "change-rule: upsert after upserting other")
	for flag, c := range map[string]struct{ failing, says string }{
		"--exit-early-on-apply-error=false": {configMap("Bad_One", "a", goesFirst) + configMap("Bad_Two", "a"), "(?s)Bad_One.*Bad_Two|Bad_Two.*Bad_One"},
		"--exit-early-on-wait-error=false":  {job("exit 1", "", goesFirst), "job/task"},
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			assert.Regexp(t, c.says, deploy(h, c.failing+configMap("later", "a", follows)+independent, flag).Exits(1).Stderr)
			assert.True(t, h.Exists("configmap/two"))
			assert.False(t, h.Exists("configmap/later"))
		})
	}
}

func TestAnAppMakesTheNamespaceOfItsRecordAndNeverPrunesIt(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	home := h.Namespace + "-home"
	whole := object("v1", "Namespace", home, "") + configMap("settings", "a")

	assert.Contains(t, deploy(h, configMap("settings", "a"), "-n", home).Exits(1).Stderr, "not found")
	deploy(h, whole, "-n", home, "--diff-run").OK()
	assert.False(t, h.Exists("namespace/"+home))
	deploy(h, whole, "-n", home).OK()
	deploy(h, whole, "-n", home, "--diff-run", "--diff-exit-status").Exits(2)

	deploy(h, configMap("settings", "b"), "-n", home).Run()
	assert.Equal(t, "Active", h.Get("namespace/"+home).String("status", "phase"))
	assert.True(t, h.Exists("configmap/app", "-n", home))
}

func TestWorkloadsGoLastInTheirBatch(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	service := object("v1", "Service", "web", "spec: {selector: {run: web}, ports: [{port: 80}]}")
	output := deploy(h, workload("Deployment", "web", "")+service, "--apply-concurrency=1", "--wait=false").OK().Stdout
	assert.Regexp(t, `(?s)applying 2 changes.*create service/web.*create deployment/web`, output)
}
