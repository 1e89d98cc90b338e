package clusters

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

// withRole returns a user who has a built-in role in the test's namespace.
func withRole(h *harness.Env, role string) *harness.Env {
	user := h.As()
	name := user.Kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").OK().Stdout
	h.Kubectl("create", "rolebinding", role, "--clusterrole", role, "--user", name).OK()
	h.Eventually("the role is in force", func() bool { return user.Kubectl("auth", "can-i", "list", "pods").Run().Code == 0 })
	return user
}

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: example.test/web}]}`

func TestLimitedUsersRunAnAppsWholeLife(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]func(*harness.Env) *harness.Env{
		"edit":  func(h *harness.Env) *harness.Env { return withRole(h, "edit") },
		"admin": func(h *harness.Env) *harness.Env { return withRole(h, "admin") },
		"only its kinds and no watch": func(h *harness.Env) *harness.Env {
			return h.As(harness.Rule{Verbs: "get,list,create,update,delete", Resources: "configmaps,secrets,deployments"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			user, app := limit(h), h.Manifest(web, object("Secret", "", "key"))
			assert.Empty(t, deploy(user, app).OK().Stderr)
			assert.Equal(t, "1", h.Get("deployment/web").String("status", "availableReplicas"))
			preview(user, app).Exits(2)
			assert.Subset(t, column(rows(t, user, "inspect", "-a", "app"), "kind"), []string{"Deployment", "Secret"})
			deploy(user, h.Manifest(web)).OK()
			assert.Len(t, inventory(user).Field("resources"), 1)
			user.Davit("delete", "-a", "app", "-y").OK()
			assert.Empty(t, h.Names("deployments,secrets,configmaps", "--field-selector", "metadata.name!=kube-root-ca.crt"))
		})
	}
}

func TestAUserOfSomeNamespacesFindsThemAll(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	east, west := h.NewNamespace(), h.NewNamespace()
	user := h.As(harness.Rule{Verbs: "*", Resources: "*"}, harness.Rule{Verbs: "*", Resources: "secrets", Namespace: east}, harness.Rule{Verbs: "*", Resources: "configmaps", Namespace: west})
	deploy(user, h.Manifest(object("Secret", east, "key"), object("ConfigMap", west, "settings"))).OK()
	deploy(user, h.Manifest(object("Secret", east, "other")), "--patch").OK()
	assert.Len(t, rows(t, user, "inspect", "-a", "app"), 3)

	homebound := h.As(harness.Rule{Verbs: "*", Resources: "*"})
	assert.Contains(t, homebound.Davit("delete", "-a", "app", "-y").Exits(1).Stderr, "Cannot list")
	user.Davit("delete", "-a", "app", "-y").OK()
	assert.False(t, h.Exists("-n", west, "configmap/settings"))
}

func TestAKindThatCannotBeListedIsNeverTakenForEmpty(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	settings := object("ConfigMap", "", "settings")
	deploy(h, h.Manifest(settings, object("Secret", "", "key"))).OK()

	for _, user := range []*harness.Env{withRole(h, "view"), h.As(harness.Rule{Verbs: "*", Resources: "configmaps"})} {
		for _, command := range []*harness.Command{preview(user, h.Manifest(settings)), user.Davit("delete", "-a", "app", "-y"), user.Davit("inspect", "-a", "app")} {
			assert.Contains(t, command.Exits(1).Stderr, "Cannot list Secret")
		}
		assert.Equal(t, inventory(h), inventory(user), "the stored inventory knows the Secret")
	}
	assert.Len(t, h.Names("configmap/app", "configmap/settings", "secret/key"), 3)
}

func TestAReadOnlyUserPreviewsANewApp(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	p := withRole(h, "view").Proxy()
	assert.Contains(t, preview(p.Env, h.Manifest(web), "--inventory-file", "planned.json").Exits(3).Stdout, "create")
	assert.Empty(t, p.Requests(harness.Writes))
	assert.Equal(t, "web", h.JSON(read(t, h.Dir, "planned.json")).String("resources", "0", "name"))
	assert.Contains(t, deploy(p.Env, h.Manifest(web)).Exits(1).Stderr, "forbidden")
}
