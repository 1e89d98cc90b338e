package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestAnUnrelatedEditSinceThePlanIsKept(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, workload("Deployment", "one", "replicas: 1")).OK()

	result := approveAfter(h, workload("Deployment", "two", "replicas: 1"), func() {
		h.Kubectl("annotate", "deployment/web", "example.test/seen=yes").OK()
		h.Kubectl("scale", "deployment/web", "--replicas=2").OK()
	})
	assert.Zero(t, result.Code)
	web := h.Get("deployment/web")
	assert.Equal(t, "two", web.String("spec", "template", "spec", "containers", "0", "image"))
	assert.Equal(t, "yes", web.String("metadata", "annotations", "example.test/seen"))
	assert.Equal(t, "2", web.String("spec", "replicas"))
}

func setValue(h *harness.Env, to string) {
	h.Kubectl("patch", "configmap/settings", "--field-manager=colleague", "-p", "data: {key: "+to+"}").OK()
}

func takeOver(h *harness.Env) {
	deploy(h, configMap("settings", "theirs"), "-a", "other", "--dangerous-override-ownership-of-existing-resources").OK()
}

func TestAnUpdateMeetsWhatHappenedSinceThePlan(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile    func(*harness.Env)
		code         int
		says, leaves string
	}{
		"the same change": {func(h *harness.Env) { setValue(h, "new") }, 0, "Succeeded", "new"},
		"another change":  {func(h *harness.Env) { setValue(h, "theirs") }, 1, `data\.key.*colleague`, "theirs"},
		"a deletion":      {func(h *harness.Env) { h.Kubectl("delete", "configmap/settings").OK() }, 0, "Succeeded", "new"},
		"a takeover":      {takeOver, 1, "different", "theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, configMap("settings", "old")).OK()

			result := approveAfter(h, configMap("settings", "new"), func() { c.meanwhile(h) })
			assert.Equal(t, c.code, result.Code)
			assert.Regexp(t, c.says, result.Output())
			assert.Equal(t, c.leaves, value(h, "settings"))
		})
	}
}

func TestAPruneSparesWhatIsNoLongerTheObjectInThePlan(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*harness.Env){
		"taken over": takeOver,
		"created anew": func(h *harness.Env) {
			h.Kubectl("delete", "configmap/settings").OK()
			h.Apply(configMap("settings", "theirs"))
		},
		"marked to be kept": func(h *harness.Env) {
			h.Kubectl("annotate", "configmap/settings", "kapp.k14s.io/delete-strategy=orphan").OK()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			deploy(h, configMap("settings", "old")+configMap("kept", "a")).OK()
			assert.Zero(t, approveAfter(h, configMap("kept", "a"), func() { meanwhile(h) }).Code)
			assert.True(t, h.Exists("configmap/settings"))
		})
	}
}

func TestASparedObjectThatHasTheAppsLabelStaysTracked(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deploy(h, object("v1", "Secret", "old", "")+configMap("kept", "a")).OK()

	result := approveAfter(h, configMap("kept", "a"), func() {
		h.Kubectl("replace", "--force", "-f", "-").Stdin(h.Get("secret/old").String()).OK()
	})
	assert.Contains(t, result.Output(), "Leaving secret/old")
	assert.True(t, h.Exists("secret/old"))
	deploy(h, configMap("kept", "a")).OK()
	assert.False(t, h.Exists("secret/old"))
}

func TestCreateStrategies(t *testing.T) {
	t.Parallel()
	const noopRule = `---
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        metadata:
          annotations:
            #@overlay/match missing_ok=True
            kapp.k14s.io/noop: ""
`
	for strategy, c := range map[string]struct {
		config string
		code   int
		leaves string
	}{
		`""`:                         {"", 1, "theirs"},
		"fallback-on-update":         {"", 0, "ours"},
		"fallback-on-update-or-noop": {noopRule, 0, "theirs"},
	} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			result := approveAfter(h, configMap("settings", "ours", "create-strategy: "+strategy)+c.config, func() { h.Apply(configMap("settings", "theirs")) })
			assert.Equal(t, c.code, result.Code)
			assert.Equal(t, c.leaves, value(h, "settings"))
		})
	}
}

func TestFallingBackToAnUpdateTakesNothingFromAnotherApp(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	assert.Equal(t, 1, approveAfter(h, configMap("settings", "ours", "create-strategy: fallback-on-update"), func() { takeOver(h) }).Code)
	assert.Equal(t, "theirs", value(h, "settings"))
}
