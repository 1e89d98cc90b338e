package clusters

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

// withRules returns a user who has these rules, written as in a Role, in the test's namespace.
func withRules(h *harness.Env, rules string) *harness.Env {
	h.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "${NS}"}, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}, ` + rules + `]}`)
	return withRole(h, h.Namespace)
}

func TestBookkeepingNeedsNoRightThatKappDoesNot(t *testing.T) {
	t.Parallel()
	const configMaps = `{apiGroups: [""], resources: [configmaps], `
	const onlyTheRecord = configMaps + `resourceNames: [app, app.apps.k14s.io], verbs: ["*"]}, `
	for name, rules := range map[string]string{
		"may delete only the record": onlyTheRecord + configMaps + `verbs: [get, list, create, update]}`,
		"may touch only the record":  onlyTheRecord + configMaps + `verbs: [list, create]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			user := withRules(h, rules+`, {apiGroups: [""], resources: [secrets], verbs: ["*"]}`)
			for _, secret := range []string{"first", "second", "second"} {
				deploy(user, h.Manifest(object("Secret", "", secret)), "--app-changes-max-to-keep=0").OK()
				assert.Equal(t, []string{"secret/" + secret}, h.Names("secrets"))
			}
			user.Davit("delete", "-a", "app", "-y").OK()
			h.Eventually("the garbage collector has removed the rest", func() bool { return len(h.Names("configmaps,secrets")) == 1 })
		})
	}
}

func TestAUserWhoMayNotListDeploysAndPrunes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	user := h.As(harness.Rule{Verbs: "get,create,update,delete", Resources: "configmaps,secrets"})
	deploy(user, h.Manifest(object("Secret", "", "first"), settings("old"))).OK()
	second := h.Manifest(object("Secret", "", "second"), settings("new"))
	assert.Contains(t, deploy(user, second).OK().Output(), "The history was not trimmed")
	preview(user, second).Exits(2)
	assert.Equal(t, []string{"secret/second"}, h.Names("secrets", "-l", "kapp.k14s.io/app"))
	assert.Equal(t, "new", h.Get("configmap/settings").String("data", "value"))
}

func TestAUserWhoMayNotListPodsGetsKappsNotice(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	east := h.NewNamespace()
	user := h.As(harness.Rule{Verbs: "*", Resources: "configmaps"}, harness.Rule{Verbs: "*", Resources: "configmaps", Namespace: east})
	input := func(name string) string {
		return h.Manifest(object("ConfigMap", "", name), object("ConfigMap", east, name))
	}
	notice := fmt.Sprintf(`Pod watching error: pods is forbidden: User cannot list resource "pods" in API group "" in the namespace(s) %q, %q`+"\n", h.Namespace, east)

	assert.Contains(t, deploy(user, input("a")).OK().Stdout, notice)
	assert.Contains(t, deploy(user, input("b"), "--logs-all").OK().Stdout, notice)
	assert.NotContains(t, deploy(user, input("b")).OK().Output(), "Pod watching", "without changes")
	assert.NotContains(t, deploy(user, input("c"), "--logs=false").OK().Output(), "Pod watching")
	assert.NotContains(t, deploy(withRole(h, "edit"), h.Manifest(settings("a")), "-a", "other").OK().Output(), "Pod watching")
}
