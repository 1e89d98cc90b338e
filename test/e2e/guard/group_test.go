package guard

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func (a app) deployGroup(folder string, flags ...string) *harness.Command {
	return a.Davit(append([]string{"app-group", "deploy", "-g", "g", "-y", "--tty", "-d", folder, noWait}, flags...)...)
}

func (a app) uids(names []string) []string {
	var uids []string
	for _, name := range names {
		uids = append(uids, a.Get(name).String("metadata", "uid"))
	}
	return uids
}

var operations = regexp.MustCompile(`(?m)^Op: .*`)

func TestAMoveWithinAGroupIsAHandover(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	group := a.Namespace + ".test"
	shop := a.Namespace + "-shop"
	moving := func(setting string) string {
		return documents(
			object("Secret", "key"), claim("data"), object("Namespace", shop), definition(group, oneField), database(group, "db", "size: 1"),
			object("Role", "replaced", "annotations: {kapp.k14s.io/update-strategy: always-replace}"),
			with(object("ConfigMap", "settings", `annotations: {kapp.k14s.io/versioned: ""}`), "data: {key: "+setting+"}"),
			`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata:
  {labels: {app: web}}, spec: {containers: [{name: web, image: "example.invalid/web:1", envFrom: [{configMapRef: {name: settings}}]}]}}}}`)
	}
	a.provide(a.Namespace, "data")
	for _, setting := range []string{"one", "two"} {
		a.File("start/a/app.yaml", documents(rest, moving(setting)))
		a.deployGroup("start").OK()
	}
	a.awaitBound(a.Namespace, "data")
	a.Kubectl("patch", "secret/key", "-p", `{"stringData":{"added":"x"}}`).OK()
	a.Apply(object("Secret", "owned", a.ownedBy("databases."+group+"/db")))
	moved := []string{"secret/key", "pvc/data", "namespace/" + shop, "databases." + group + "/db", "role/replaced", "configmap/settings-ver-2", "deployment/web"}
	before := a.uids(moved)
	template := func() string {
		return a.Kubectl("get", "deployment/web", "-o", "jsonpath={.spec.template}").OK().Stdout
	}
	pods := template()

	other := object("ConfigMap", "other")
	a.File("later/a/app.yaml", rest)
	a.File("later/b/app.yaml", documents(other, moving("two")))
	a.File("earlier/a/app.yaml", documents(rest, moving("two")))
	a.File("earlier/b/app.yaml", other)
	a.File("renamed/c/app.yaml", documents(rest, other, moving("two")))
	for _, step := range []struct{ folder, owner string }{{"later", "g-b"}, {"earlier", "g-a"}, {"renamed", "g-c"}} {
		planned := a.deployGroup(step.folder, "--diff-run").OK().Stdout
		done := a.deployGroup(step.folder).OK().Stdout
		assert.Equal(t, operations.FindAllString(planned, -1), operations.FindAllString(done, -1), step.folder)
		assert.Equal(t, before, a.uids(moved), step.folder)
		assert.Equal(t, pods, template(), step.folder)
		label := a.JSON(a.Get("configmap/"+step.owner).String("data", "spec")).String("labelValue")
		assert.Len(t, a.Names("secrets,pvc,roles,deployments", "-l", "kapp.k14s.io/app="+label), 4, step.folder)
		a.deployGroup(step.folder, "--diff-run", "--diff-exit-status").Exits(2)
	}
	assert.Equal(t, "eA==", a.Get("secret/key").String("data", "added"))
	a.assertIntact("secret/owned")
	assert.False(t, a.Exists("configmap/g-a"))
}

func TestAGroupTakesOnlyWhatItsAppsGiveUp(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	key := object("Secret", "key")
	a.deploy(rest).OK()
	a.File("twice/a/app.yaml", key)
	a.File("twice/b/app.yaml", key)
	assert.Contains(t, a.deployGroup("twice").Exits(1).Stderr, "Ownership errors")
	a.File("foreign/a/app.yaml", documents(key, rest))
	assert.Contains(t, a.deployGroup("foreign").Exits(1).Stderr, "Ownership errors")

	a.File("named/b/app.yaml", object("Secret", "key", `annotations: {kapp.k14s.io/exists: ""}`))
	a.deployGroup("named").OK()
	a.assertIntact("secret/key")
	assert.False(t, a.Exists("configmap/g-a"))
}
