package guard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestPruneFollowsOwners(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(documents(rest, object("Role", "top"))).OK()
	assert.Contains(t, a.deploy(rest, "--diff-run").OK().Output(), "Nothing that holds data goes along")

	a.Apply(object("ServiceAccount", "middle", a.ownedBy("role/top")))
	a.Apply(object("Secret", "key", a.ownedBy("sa/middle")))
	assert.Contains(t, a.deploy(rest, "--diff-run").OK().Output(), "takes with it:\n- secret/key")

	a.bind("data", a.ownedBy("sa/middle"))
	for _, flags := range [][]string{nil, {"--diff-run"}} {
		said := a.deploy(rest, flags...).Exits(1).Stderr
		assert.Contains(t, said, "persistentvolumeclaim/data")
		assert.Contains(t, said, "davit.dev/allow-data-loss")
	}
	a.assertIntact("role/top")

	plan := a.JSON(a.delete("--diff-run", "-o", "json").OK().Stdout)
	assert.Equal(t, "top", plan.String("changes", "1", "name"))
	assert.Equal(t, a.Namespace+"-data", plan.String("changes", "1", "takesAlong", "0", "volume"))

	a.Kubectl("annotate", "role/top", "davit.dev/allow-data-loss=").OK()
	a.deploy(rest).OK()
	a.Eventually("the claim goes", func() bool { return !a.Exists("pvc/data") })
}

func TestInputIsNeverTakenAlong(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(documents(object("Role", "top", mayLose), object("Role", "below"))).OK()
	a.Kubectl("patch", "role/below", "--type=merge", "-p", "metadata: {"+a.ownedBy("role/top")+"}").OK()
	assert.Contains(t, a.deploy(object("Role", "below"), allowLoss).Exits(1).Stderr, "(in the input)")
	a.assertIntact("role/top")
}

func TestKeptDependentOutlivesItsOwner(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(documents(rest, object("Role", "top"))).OK()
	a.bind("data", a.ownedBy("role/top"), helmKeep)
	a.Apply(object("Secret", "key", a.ownedBy("role/top")))

	assert.Contains(t, a.deploy(rest).OK().Output(), "Keeping persistentvolumeclaim/data")
	a.Eventually("the garbage collector has been there", func() bool { return !a.Exists("secret/key") })
	a.assertIntact("pvc/data")
	assert.Empty(t, a.Get("pvc/data").String("metadata", "ownerReferences"))
}

func TestOwnerStaysWhileAControllerHoldsOnToWhatIsKept(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(documents(rest, object("Role", "top"))).OK()
	owned := object("Secret", "key", strings.Replace(a.ownedBy("role/top"), "{", "{controller: true, ", 1), orphan)
	a.Apply(owned)
	p := a.Proxy()
	p.Inject(harness.Before(func() {
		_, err := a.Cluster.Do(t.Context(), http.MethodPatch, "/api/v1/namespaces/"+a.Namespace+"/secrets/key", owned)
		assert.NoError(t, err)
	}), harness.Reads, harness.Path("/secrets/key"), harness.Nth(2))

	assert.Contains(t, a.in(p.Env).deploy(rest).Exits(1).Stderr, "a controller")
	a.assertIntact("role/top")
}

func TestRejectedUpdateIsTheCauseOfARefusal(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	const class = `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "${NS}", ` + replacing + `}, value: %d}`
	a.deploy(fmt.Sprintf(class, 1)).OK()
	a.bind("data", a.ownedBy("priorityclass/"+a.Namespace))
	said := a.deploy(fmt.Sprintf(class, 2)).Exits(1).Stderr
	assert.Contains(t, said, "persistentvolumeclaim/data")
	assert.Contains(t, said, "may not be changed in an update")
	assert.Equal(t, "1", a.Get("priorityclass/"+a.Namespace).String("value"))
}

func statefulSet(policy string, replicas int, metadata ...string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {%s}, spec: {serviceName: db, replicas: %d, podManagementPolicy: Parallel,
  persistentVolumeClaimRetentionPolicy: {%s: Delete}, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "example.invalid/db:1"}]}},
  volumeClaimTemplates: [{metadata: {name: data}, %s}]}}`, strings.Join(append(metadata, "name: db"), ", "), replicas, policy, claimSpec)
}

func TestStatefulSetIsReplacedWithoutItsClaims(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.provide(a.Namespace, "data-db-0")
	set := statefulSet("whenDeleted", 1, replacing)
	a.deploy(set).OK()
	uid := func(name string) string { return a.Get(name).String("metadata", "uid") }
	claimUID := uid("pvc/data-db-0")
	podUID := uid("pod/db-0")
	setUID := uid("sts/db")
	assert.Contains(t, a.deploy(rest).Exits(1).Stderr, "persistentvolumeclaim/data-db-0")

	set = strings.Replace(set, "1Gi", "2Gi", 1)
	assert.Contains(t, a.deploy(set).OK().Output(), "without its claims")
	assert.NotEqual(t, setUID, uid("sts/db"))
	assert.Equal(t, podUID, uid("pod/db-0"))
	assert.Equal(t, uid("sts/db"), a.Get("pod/db-0").String("metadata", "ownerReferences", "0", "uid"))

	// Pods that the new set cannot take over would be in its way for good.
	a.provide(a.Namespace, "logs-db-0")
	for _, edit := range [][2]string{{"app: db", "app: store"}, {"volumeClaimTemplates: [", "volumeClaimTemplates: [{metadata: {name: logs}, " + claimSpec + "}, "}} {
		set = strings.ReplaceAll(set, edit[0], edit[1])
		a.deploy(set).OK()
		assert.NotEqual(t, podUID, uid("pod/db-0"))
		podUID = uid("pod/db-0")
	}
	assert.Equal(t, claimUID, uid("pvc/data-db-0"))
	a.assertIntact("pvc/data-db-0")
}

func TestScalingDownDeletesNoClaimUnasked(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.provide(a.Namespace, "data-db-0")
	a.provide(a.Namespace, "data-db-1")
	a.deploy(statefulSet("whenScaled", 2)).OK()
	said := a.deploy(statefulSet("whenScaled", 1)).Exits(1).Stderr
	assert.Contains(t, said, "data-db-1")
	assert.NotContains(t, said, "data-db-0")
	a.deploy(statefulSet("whenScaled", 1, mayLose)).OK()
	a.Eventually("the claim goes", func() bool { return !a.Exists("pvc/data-db-1") })
}

func TestOrdinaryPruneCostsAFewLists(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	roles := []string{rest}
	for i := range 20 {
		roles = append(roles, object("Role", fmt.Sprint("r", i)))
	}
	a.deploy(documents(roles...)).OK()
	p := a.Proxy()
	a.in(p.Env).deploy(documents(roles...), "--diff-run").OK()
	unchanged := len(p.Requests())
	p.Clear()
	a.in(p.Env).deploy(rest, "--diff-run").OK()
	require.Len(t, p.Requests(), unchanged+3)

	limited := a.in(a.As(harness.Rule{Verbs: "*", Resources: "configmaps,roles"}))
	assert.Contains(t, limited.deploy(rest, "--tty=false").OK().Stderr, "cannot be listed: PersistentVolumeClaim, Secret")
	assert.Empty(t, a.Names("role/r0", "--ignore-not-found"))
}

func TestGroupDeployIsADeploy(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	shop := a.Namespace + "-shop"
	group := func(folder string, flags ...string) *harness.Command {
		return a.Davit(append([]string{"app-group", "deploy", "-g", "g", "-y", "-d", folder, noWait}, flags...)...)
	}
	a.provide(a.Namespace, "data")
	a.File("all/db/app.yaml", claim("data"))
	a.File("all/base/app.yaml", documents(rest, object("Namespace", shop)))
	for _, folder := range []string{"all", "no-db", "no-base", "no-namespace"} {
		a.File(folder+"/web/app.yaml", object("Secret", "key", "namespace: "+shop))
	}
	a.File("no-db/base/app.yaml", documents(rest, object("Namespace", shop)))
	a.File("no-namespace/base/app.yaml", rest)
	group("all").OK()
	a.awaitBound(a.Namespace, "data")

	assert.Contains(t, group("no-db").Exits(1).Stderr, "persistentvolumeclaim/data")
	a.assertIntact("pvc/data")
	for _, folder := range []string{"no-base", "no-namespace"} {
		assert.Contains(t, group(folder, allowLoss).Exits(1).Stderr, "(in the input)")
	}
	a.assertIntact("namespace/" + shop)
	group("no-db", allowLoss).OK()
	a.assertLeaving("pvc/data")
}
