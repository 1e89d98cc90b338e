package hooks

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/pkg/resource"
)

// hook takes "Kind name events [weight [policy]]".
func hook(text string) *resource.Object {
	words := append(strings.Fields(text), "", "")
	apiVersion := map[string]string{"Job": "batch/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1"}[words[0]]
	if apiVersion == "" {
		apiVersion = "v1"
	}
	annotations := resource.Tree{resource.AnnotationHelmHook: words[2], resource.AnnotationHelmHookWeight: words[3], annotationDeletePolicy: words[4]}
	metadata := resource.Tree{"name": words[1], "annotations": annotations}
	return resource.New(resource.Tree{"apiVersion": apiVersion, "kind": words[0], "metadata": metadata}, resource.Origin{})
}

func TestOrderDoesNotDependOnTheInputs(t *testing.T) {
	want := []*resource.Object{
		hook("Job z pre-install -5"),
		hook("Job a pre-install heavy"),
		hook("ServiceAccount b PRE-INSTALL,post-delete"),
		hook("Job b pre-install 0"),
		hook("Secret needed pre-install 99"),
		hook("Job c pre-install 2").With([]any{resource.Tree{"secret": resource.Tree{"secretName": "needed"}}}, "spec", "template", "spec", "volumes"),
		hook("Job a2 pre-install 10"),
	}
	input := append(slices.Clone(want), hook("Job later post-install"), hook("Job other pre-upgrade"))
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		random.Shuffle(len(input), func(i, j int) { input[i], input[j] = input[j], input[i] })
		assert.Equal(t, want, State{}.Select(input, Install, Pre))
	}
}

func TestDeletePolicies(t *testing.T) {
	exists := Existing{Exists: true}
	for _, test := range []struct {
		kind, policy string
		existing     Existing
		want         Run
	}{
		{"Job", "", exists, Run{Replace: true}},
		{"Job", "hook-succeeded", exists, Run{Replace: true, DeleteOnSuccess: true}},
		{"Job", "hook-failed", exists, Run{DeleteOnFailure: true}},
		{"Job", "hook-failed", Existing{Exists: true, Failed: true}, Run{Replace: true, DeleteOnFailure: true}},
		{"Job", "hook-succeeded", Existing{Keep: true}, Run{Replace: true}},
		{"Secret", "", exists, Run{Replace: true}},
		{"Secret", "before-hook-creation,hook-succeeded", Existing{Keep: true}, Run{}},
		{"Namespace", "before-hook-creation", exists, Run{}},
		{"CustomResourceDefinition", "hook-succeeded", Existing{}, Run{}},
		{"PersistentVolumeClaim", "", Existing{}, Run{}},
		{"PersistentVolumeClaim", "hook-succeeded", Existing{}, Run{DeleteOnSuccess: true}},
		{"PersistentVolumeClaim", "hook-succeeded", exists, Run{}},
		{"PersistentVolumeClaim", "before-hook-creation", exists, Run{Replace: true}},
	} {
		test.want.Event = "pre-upgrade"
		test.want.Phase = Pre
		assert.Equal(t, &test.want, NewRun(hook(test.kind+" a pre-upgrade 0 "+test.policy), Upgrade, Pre, test.existing), "%+v", test)
	}
}

func TestTransitions(t *testing.T) {
	all := Progress{PreHooks: true, PostHooks: true, Applied: true}
	before := State{Digest: "old"}
	for name, test := range map[string]struct {
		transition Transition
		progress   Progress
		want       State
	}{
		"install":              {State{}.Begin(Install, "new", nil), all, State{Digest: "new"}},
		"failed pre-install":   {State{}.Begin(Install, "new", nil), Progress{PostHooks: true}, State{Unfinished: Install}},
		"failed write":         {State{}.Begin(Install, "new", nil), Progress{PreHooks: true, PostHooks: true}, State{Unfinished: Install, PreInstalled: true}},
		"filtered pre-install": {State{}.Begin(Install, "new", []Phase{Pre}), all, State{Unfinished: Install}},
		"failed post-upgrade":  {before.Begin(Upgrade, "new", nil), Progress{PreHooks: true, Applied: true}, State{Unfinished: Upgrade, Digest: "old"}},
		"untouched":            {State{Unfinished: Install}.Untouched(), all, State{Unfinished: Install}},
		"dropped":              {before.Dropped(), all, State{}},
	} {
		assert.Equal(t, test.want, test.transition.After(test.progress), name)
	}
}

func TestDigestCoversUpgradeHooksOnly(t *testing.T) {
	digest := func(salt string, input ...*resource.Object) string {
		return Digest(input, salt, func(obj *resource.Object) bool { return obj.GroupKind() == resource.Secret })
	}
	a := hook("Job a pre-upgrade")
	b := hook("Secret b post-upgrade")
	assert.Equal(t, digest("x", a, b), digest("x", b, hook("Job c pre-install"), a))
	assert.NotEqual(t, digest("x", a, b), digest("x", a, b.With("v", "data", "k")))
	assert.NotEqual(t, digest("x", a, b), digest("y", a, b))
}

func TestWhichObjectsMayShareAKey(t *testing.T) {
	ordinary := hook("Job a crd-install")
	assert.False(t, Is(ordinary))
	assert.False(t, Distinct(ordinary, ordinary))
	assert.True(t, Distinct(ordinary, hook("Job a test")))
	assert.True(t, Distinct(hook("Job a pre-install"), hook("Job a pre-upgrade,post-install")))
	assert.False(t, Distinct(hook("Job a pre-install"), hook("Job a pre-upgrade,pre-install")))
}

func TestLeftOut(t *testing.T) {
	for events, want := range map[string]string{
		"pre-delete": "pre-delete", "Test,post-rollback": "test,post-rollback", "pre-delete,pre-install": "", "crd-install": "",
	} {
		got, leftOut := LeftOut(hook("Job a " + events))
		assert.Equal(t, want, got, events)
		assert.Equal(t, want != "", leftOut, events)
	}
}
