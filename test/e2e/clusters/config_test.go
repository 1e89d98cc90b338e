package clusters

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const configHeader = "apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n"

func TestAStrayConfigKeyIsAWarningAndTheRuleWorks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	config := h.File("config.yaml", configHeader+`rebaseRules:
- path: [data]
  type: copy
  sources: [existing, new]
  resourceMatchers: [apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap, name: other}]`)
	const warning = "config.yaml:7: rebaseRules[0].resourceMatchers[0].apiVersionKindMatcher.name: unknown key"
	assert.Contains(t, deploy(h, h.Manifest(settings("old")), "-f", config).OK().Output(), warning)
	assert.Contains(t, preview(h, h.Manifest(settings("new")), "-f", config).Exits(2).Output(), warning)
	assert.Contains(t, h.Davit("tools", "inspect", "-f", config).OK().Output(), warning)
}

func TestAReferenceWithAnEmptyPathIsAtTheTopOfItsObject(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, h.Manifest(widgets("Namespaced", "secretRef: {type: string}"), configHeader+`templateRules:
- resourceMatchers: [apiVersionKindMatcher: {apiVersion: v1, kind: Secret}]
  affectedResources: {objectReferences: [{path: [], nameKey: secretRef, resourceMatchers: [customResourceMatcher: {}]}]}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: key, annotations: {kapp.k14s.io/versioned: ""}}}`,
		`{apiVersion: "${NS}.example.test/v1", kind: Widget, metadata: {name: one}, secretRef: key}`)).OK()
	assert.Equal(t, "key-ver-1", h.Get("widgets."+h.Namespace+".example.test", "one").String("secretRef"))
}

// waitScript returns a Config whose is_done has these lines.
func waitScript(lines ...string) string {
	return configHeader + `waitRules:
- resourceMatchers: [allMatcher: {}]
  ytt:
    funcContractV1:
      resource.star: |
        def is_done(resource):
          ` + strings.Join(lines, "\n          ") + "\n        end"
}

func TestAScriptsResultMayHaveOtherKeys(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	script := waitScript(`return {"done": True, "successful": True, "message": "all is well", "reason": "Exists"}`)
	assert.Contains(t, deploy(h, h.Manifest(settings("a"), script)).OK().Stdout, "all is well")
}

func TestAScriptThatCrashesFailsItsChangeAtOnce(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	script := waitScript("l = []", "l.append(l)", "return l")
	assert.Contains(t, deploy(h, h.Manifest(settings("a"), script)).Exits(1).Stderr, "a list or map hold itself")
	assert.Equal(t, []string{"false"}, column(rows(t, h, "ls"), "last_change_successful"))
}

func TestAnEndlessScriptEndsOnSIGTERM(t *testing.T) {
	t.Parallel()
	endless := waitScript("n = 3", "while True:", "n = n * n", "end")
	for name, test := range map[string]struct {
		value string
		flags []string
	}{
		"in a dry run": {value: "old", flags: []string{"--diff-run"}},
		"in a wait":    {value: "new"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, h.Manifest(settings("old"))).OK()
			run := deploy(h, h.Manifest(settings(test.value), endless), append(test.flags, "--debug")...).Start()
			run.WaitFor("/configmaps?labelSelector=")
			run.Signal(syscall.SIGTERM)
			result := run.Wait()
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, "Interrupted")
			assert.NotContains(t, result.Output(), "aborted")
		})
	}
}
