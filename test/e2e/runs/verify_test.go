package runs

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestTheInputIsReadAgainAfterAWait(t *testing.T) {
	t.Parallel()
	change := func(name, fields string, flags ...string) []string {
		return append([]string{"patch", "configmap/" + name, "--type=merge", "-p", fields}, flags...)
	}
	for name, c := range map[string]struct {
		edit    []string
		failure string
	}{
		"deleted":               {[]string{"delete", "configmap/written"}, "(?s)configmap/written .*it was deleted"},
		"unchanged and deleted": {[]string{"delete", "configmap/unchanged"}, "(?s)configmap/unchanged .*it was deleted"},
		"edited":                {change("written", "data: {key: other}"), "kubectl-patch changed data.key"},
		"key removed":           {change("unchanged", "data: {key: null}"), "someone changed data.key"},
		"label removed":         {edit: []string{"label", "configmap/written", "kapp.k14s.io/association-"}},
		"annotation edited":     {[]string{"annotate", "--overwrite", "configmap/written", "kapp.k14s.io/change-group=other"}, "changed metadata.annotations"},
		"key added":             {edit: change("written", "data: {more: value}")},
		"by a controller":       {edit: change("written", "data: {key: other}", "--field-manager=operator")},
		"not awaited":           {edit: []string{"delete", "configmap/fleeting"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, configMap("unchanged")+configMap("old")).OK()
			input := configMap("unchanged") + configMap("written", goesFirst) + configMap("fleeting", `disable-wait: ""`)
			run := deploy(h, input+workload("ReplicaSet", "slow", "image: missing")).Start()
			pod := awaitFailedPull(h)
			h.Kubectl(c.edit...).OK()
			makeReady(h, pod)

			result := run.Wait()
			assert.Equal(t, c.failure != "", result.Code == 1, result.Output())
			assert.Regexp(t, c.failure, result.Stderr)
			assert.Equal(t, c.failure != "", h.Exists("configmap/old"))
		})
	}
}

func TestACustomResourceThatWasReadyHasToStaySo(t *testing.T) {
	t.Parallel()
	condition := func(name string) string { return `status: {conditions: [{type: ` + name + `, status: "True"}]}` }
	rule := waitRule(`conditionMatchers: [{type: Ready, status: "True", success: true}, {type: Failed, status: "True", failure: true}]`)
	for name, c := range map[string]struct {
		edit, failure string
		silentWatch   bool
	}{
		"edited":         {edit: "spec: {size: 9}", failure: "changed spec.size"},
		"failed":         {edit: condition("Failed"), failure: "Encountered failure condition Failed"},
		"failed, unseen": {edit: condition("Failed"), failure: "has failed since", silentWatch: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			one := installWidgets(h) + "/one"
			runner := h
			if c.silentWatch {
				proxy := h.Proxy()
				proxy.Inject(harness.SilentWatch, harness.Watches)
				runner = proxy.Env
			}
			run := deploy(runner, rule+widget("spec: {size: 1}")+workload("ReplicaSet", "slow", "image: missing")).Start()
			pod := awaitFailedPull(h)
			run.WaitFor("waiting for Ready == True")
			patch(h, one, condition("Ready"))
			run.WaitFor("ok: reconcile widget/one")
			patch(h, one, c.edit)
			makeReady(h, pod)

			result := run.Wait()
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, c.failure)
		})
	}
}
