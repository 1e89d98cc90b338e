package guard

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func hookWith(policy, more string) string {
	return `annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: "` + policy + `"` + more + `}`
}

func TestAHookIsNotRecreatedPastTheGuard(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	group := a.Namespace + ".test"
	const always = "before-hook-creation,hook-succeeded"
	input := func(release, allow string) string {
		return documents(with(rest, "data: {release: "+release+"}"), claim("data", hookWith("before-hook-creation", allow)),
			object("Namespace", a.Namespace+"-shop", hookWith(always, "")), definition(group, "", hookWith(always, "")))
	}
	a.provide(a.Namespace, "data")
	a.deploy(input("one", "")).OK()
	a.awaitBound(a.Namespace, "data")
	holders := []string{"namespace/" + a.Namespace + "-shop", "crd/databases." + group}
	before := a.uids(holders)

	assert.Contains(t, a.deploy(input("two", "")).Exits(1).Stderr, "Refusing to replace persistentvolumeclaim/data")
	a.deploy(input("two", `, davit.dev/allow-data-loss: "false"`)).Exits(1)
	a.assertIntact("pvc/data")
	said := a.deploy(input("two", `, davit.dev/allow-data-loss: "true"`)).OK().Output()
	assert.Contains(t, said, "The annotation davit.dev/allow-data-loss allows this")
	assert.Equal(t, before, a.uids(holders))
}

func TestADeletePolicySparesABoundClaim(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	// The second hook holds the phase open until the claim is bound.
	gate := with(object("Pod", "gate", hookWith("hook-failed", `, helm.sh/hook-weight: "1"`)),
		`spec: {restartPolicy: Never, nodeSelector: {absent: "true"}, containers: [{name: main, image: "example.invalid/gate:1"}]}`)
	a.provide(a.Namespace, "data")
	running := a.deploy(documents(rest, claim("data", hookWith("hook-succeeded", "")), gate)).Start()
	a.awaitBound(a.Namespace, "data")
	a.Eventually("the second hook runs", func() bool { return a.Exists("pod/gate") })
	a.Kubectl("patch", "pod/gate", "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Succeeded"}}`).OK()
	assert.Contains(t, running.Wait().Output(), "against its hook delete policy")
	a.assertIntact("pvc/data")
}
