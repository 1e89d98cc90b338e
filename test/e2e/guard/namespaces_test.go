package guard

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

func TestNamespaceStaysForWhatIsKept(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	shop := a.Namespace + "-shop"
	inShop := "namespace: " + shop
	input := documents(object("Namespace", shop), object("Secret", "input", inShop, orphan), object("Secret", "helm", inShop, helmKeep),
		object("Secret", "live", inShop), object("Secret", "stripped", inShop, orphan), object("Secret", "plain", inShop))
	a.deploy(input).OK()
	a.Kubectl("annotate", "-n", shop, "secret/live", "kapp.k14s.io/delete-strategy=orphan").OK()
	a.deploy(input).OK()
	a.Kubectl("annotate", "-n", shop, "secret/stripped", "kapp.k14s.io/delete-strategy-").OK()
	// It would have gone with the Namespace, and must not be waited for now.
	a.Apply(object("ServiceAccount", "copy", inShop, "labels: "+a.Get("namespace/"+shop).String("metadata", "labels")))

	said := a.delete(allowLoss).OK().Output()
	assert.Contains(t, said, "Keeping namespace/"+shop)
	assert.Contains(t, said, "Left behind: serviceaccount/copy")
	a.assertIntact("namespace/" + shop)
	assert.Equal(t, []string{"secret/helm", "secret/input", "secret/live", "secret/stripped"}, a.Names("secrets", "-n", shop))
	assert.False(t, a.Exists("configmap/app"))
}

func TestWhatArrivesAfterThePlanCounts(t *testing.T) {
	t.Parallel()
	for marks, code := range map[string]int{"labels: {}": 1, helmKeep: 0} {
		a := newApp(t)
		shop := a.Namespace + "-shop"
		a.deploy(documents(rest, object("Namespace", shop))).OK()
		run := a.Davit("deploy", "-a", "app", "--tty", "-f", a.Manifest(rest)).Start()
		run.WaitFor("Continue?")
		a.Apply(object("Secret", "late", "namespace: "+shop, marks))
		run.Type("y\n")
		result := run.Wait()
		assert.Equal(t, code, result.Code)
		assert.Contains(t, result.Output(), "secret/late")
		a.assertIntact("namespace/" + shop)
	}
}

func TestAdoptedNamespaceStaysForOthers(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	used := a.Namespace + "-used"
	empty := a.Namespace + "-empty"
	created := a.Namespace + "-created"
	a.Kubectl("create", "namespace", used).OK()
	a.Kubectl("create", "namespace", empty).OK()
	a.deploy(documents(object("Namespace", used), object("Namespace", empty), object("Namespace", created), object("Secret", "ours", "namespace: "+used))).OK()
	a.Apply(object("Secret", "by-hand", "namespace: "+used), object("Secret", "by-hand", "namespace: "+created))

	assert.Contains(t, a.delete(noWait).OK().Output(), "Keeping namespace/"+used)
	a.assertIntact("namespace/" + used)
	assert.Equal(t, []string{"secret/by-hand"}, a.Names("secrets", "-n", used))
	a.assertLeaving("namespace/" + empty)
	a.assertLeaving("namespace/" + created)
}

func TestAdminRoleDeletesItsOwnNamespace(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	admin := a.in(a.As(harness.Rule{Verbs: "*", Resources: "namespaces", Namespace: harness.ClusterWide}))
	a.Kubectl("create", "clusterrolebinding", a.Namespace, "--clusterrole=admin", "--group=system:serviceaccounts:"+a.Namespace).OK()
	a.Eventually("the role is in force", func() bool { return admin.Kubectl("auth", "can-i", "create", "secrets").Run().Code == 0 })
	shop := a.Namespace + "-shop"
	admin.deploy(documents(object("Namespace", shop), object("Secret", "key", "namespace: "+shop))).OK()

	blind := a.Proxy()
	blind.Inject(harness.Status(http.StatusForbidden), harness.Path("/persistentvolumeclaims"))
	assert.Contains(t, a.in(blind.Env).delete().Exits(1).Stderr, "any PersistentVolumeClaim (you may not list them)")
	assert.Contains(t, admin.delete(noWait).OK().Output(), "PodTemplate")
	a.assertLeaving("namespace/" + shop)
}

func TestRightsThatTheRunGivesUpDoNotStopIt(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	shop := a.Namespace + "-shop"
	a.deploy(object("Namespace", shop)).OK()
	p := a.Proxy()
	var writing atomic.Bool
	p.Inject(harness.Before(func() { writing.Store(true) }), harness.Writes)
	lost := p.Inject(harness.Status(http.StatusForbidden), harness.Path("/secrets"), func(harness.Request) bool { return writing.Load() })
	a.in(p.Env).delete(noWait).OK()
	assert.NotZero(t, lost.Hits())
	a.assertLeaving("namespace/" + shop)
}

func TestManyNamespacesCostNoMoreLists(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	var namespaces []string
	for i := range 12 {
		namespaces = append(namespaces, object("Namespace", fmt.Sprint(a.Namespace, "-", i)))
	}
	a.deploy(documents(append(namespaces, rest)...)).OK()
	p := a.Proxy()
	a.in(p.Env).deploy(rest, "--diff-run").OK()
	assert.Len(t, p.Requests(harness.Path("/podtemplates")), 1)
	p.Clear()
	a.in(p.Env).deploy(rest, noWait).OK()
	assert.Less(t, len(p.Requests(harness.Path("/podtemplates"))), len(namespaces)/2)
}

func TestChildAppIsJudgedInItsTurn(t *testing.T) {
	t.Parallel()
	for name, removesChild := range map[string]bool{"removed": true, "left": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			shop := a.Namespace + "-shop"
			a.deploy(documents(object("Namespace", shop), object("Role", "install", "finalizers: [example.test/child]"))).OK()
			a.named("child").deploy(object("Secret", "key"), "-n", shop).OK()

			run := a.delete(noWait).Start()
			run.WaitFor("may remove more: example.test/child")
			a.Eventually("the finalizer is due", func() bool { return a.Get("role/install").String("metadata", "deletionTimestamp") != "" })
			a.assertIntact("namespace/" + shop)
			if removesChild {
				a.named("child").delete("-n", shop).OK()
			}
			a.Kubectl("patch", "role/install", "--type=merge", "-p", "metadata: {finalizers: null}").OK()
			result := run.Wait()
			if removesChild {
				assert.Zero(t, result.Code)
				a.assertLeaving("namespace/" + shop)
				return
			}
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, "the record of another app")
			a.assertIntact("namespace/" + shop)
		})
	}
}

// An API that is down holds up every Namespace, so this test runs alone.
func TestAPIThatIsDown(t *testing.T) {
	a := newApp(t)
	shop := a.Namespace + "-shop"
	apiService := func(group string) string {
		return fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.%s}, spec: {group: %[1]s, version: v1,
  groupPriorityMinimum: 200, versionPriority: 10, insecureSkipTLSVerify: true, service: {name: absent, namespace: "${NS}"}}}`, group)
	}
	group := a.Namespace + ".test"
	broken := a.named("broken")
	broken.deploy(apiService("external.metrics.k8s.io"), noWait).OK()
	a.deploy(documents(rest, object("Namespace", shop))).OK()
	a.deploy(rest, "--diff-run").OK()

	broken.deploy(apiService(group), noWait).OK()
	broken.deploy(documents(apiService(group), definition(group, ""), object("Namespace", shop+"-own")), noWait).OK()
	a.Eventually("the prune is refused", func() bool {
		return strings.Contains(a.deploy(rest, "--diff-run").Run().Stderr, "any object of the API "+group)
	})
	assert.Contains(t, broken.delete(noWait).OK().Output(), "checked again")
	a.assertLeaving("crd/databases." + group)
	a.assertLeaving("namespace/" + shop + "-own")
}

func TestNamespaceWithoutAccess(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	east := a.NewNamespace()
	both := documents(rest, object("Secret", "key", "namespace: "+east))
	a.deploy(both).OK()
	home := harness.Rule{Verbs: "*", Resources: "*"}
	viewer := a.in(a.As(home, harness.Rule{Verbs: "list", Resources: "configmaps", Namespace: east}))
	assert.Contains(t, viewer.deploy(rest).Exits(1).Stderr, "Cannot list Secret")

	user := a.in(a.As(home))
	user.deploy(both).Exits(1)
	for _, input := range []string{rest, documents(rest, object("Role", "new"))} {
		assert.Contains(t, user.deploy(input).OK().Output(), east)
		assert.Contains(t, a.JSON(a.Get("configmap/app").String("data", "spec")).Field("lastChange", "namespaces"), east)
	}
	assert.Contains(t, a.deploy(rest, "--diff-run").OK().Output(), "key", "whoever has access still prunes it")

	const giveUp = "--dangerous-scope-to-fallback-allowed-namespaces"
	assert.Contains(t, user.delete().Exits(1).Stderr, giveUp)
	assert.Contains(t, user.delete(giveUp).OK().Output(), "Giving up namespace '"+east+"'")
	assert.False(t, a.Exists("configmap/app"))
	a.assertIntact("secret/key", "-n", east)
}

func TestCopiedRecordLeavesTheOriginalAlone(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	const web = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "example.invalid/web:1"}]}}}}`
	input := documents(object("Secret", "key"), object("Role", "reader"), web)
	a.deploy(input).OK()
	restore := func() string {
		namespace := a.NewNamespace()
		saved := a.Kubectl("get", "configmap/app", "secret/key", "role/reader", "deployment/web", "-o", "json").OK().Stdout
		saved += a.Kubectl("get", "configmaps", "-l", "kapp.k14s.io/is-app-change", "-o", "json").OK().Stdout
		saved = strings.ReplaceAll(saved, `"namespace": "`+a.Namespace, `"namespace": "`+namespace)
		a.Kubectl("create", "--validate=false", "-f", "-").Stdin(strings.ReplaceAll(saved, `"resourceVersion"`, `"generateName"`)).OK()
		return namespace
	}
	deployed := restore()
	assert.Contains(t, a.deploy(input, "-n", deployed).OK().Output(), "is a copy of")
	a.deploy(object("Secret", "key"), "-n", deployed).OK()
	assert.Empty(t, a.Names("roles,deployments", "-n", deployed))

	deleted := restore()
	a.delete("-n", deleted).OK()
	assert.Empty(t, a.Names("secrets,roles,deployments", "-n", deleted))
	assert.False(t, a.Exists("configmap/app", "-n", deleted))
	for namespace, changes := range map[string]int{deleted: 0, deployed: 2, a.Namespace: 1} {
		assert.Len(t, a.Names("configmaps", "-n", namespace, "-l", "kapp.k14s.io/is-app-change"), changes, namespace)
	}

	hidden := restore()
	// An account that cannot see the original's record may still be able to delete its resources.
	blind := a.in(a.As(harness.Rule{Verbs: "*", Resources: "secrets,roles,deployments", Namespace: harness.ClusterWide},
		harness.Rule{Verbs: "*", Resources: "configmaps", Namespace: hidden}))
	blind.deploy(object("Secret", "key"), "-n", hidden).OK()

	a.deploy(input, "--diff-run", "--diff-exit-status").Exits(2)
	a.delete().OK()
	a.assertIntact("secret/key", "-n", deployed)
}
