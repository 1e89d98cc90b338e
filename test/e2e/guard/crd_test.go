package guard

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	oneField  = "size: {type: integer}"
	twoFields = oneField + ", backup: {type: string}"
)

func TestAFixedFieldOfACRDStopsThePlan(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	crd := definition(a.Namespace+".test", oneField)
	a.deploy(crd).OK()
	for field, changed := range map[string]string{
		"spec.scope":      strings.Replace(crd, "Namespaced", "Cluster", 1),
		"spec.names.kind": strings.Replace(crd, "kind: Database", "kind: Store", 1),
	} {
		assert.Contains(t, a.deploy(documents(rest, changed)).Exits(1).Stderr, field+" cannot be changed")
	}
	assert.False(t, a.Exists("configmap/rest"))

	clashing := strings.ReplaceAll(crd, "databases", "stores")
	a.named("second").deploy(clashing, noWait).OK()
	a.named("second").deploy(strings.Replace(clashing, "kind: Database", "kind: Store", 1)).OK()
}

func TestCRDUpdateErasesNothing(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	group := a.Namespace + ".test"
	a.deploy(documents(definition(group, twoFields), database(group, "ours", "size: 1, backup: a"))).OK()
	a.named("tenant").deploy(database(group, "theirs", "size: 1, backup: b")).OK()

	older := documents(definition(group, oneField), database(group, "ours", "size: 1"))
	for _, flags := range [][]string{nil, {"--diff-run"}} {
		said := a.deploy(older, flags...).Exits(1).Stderr
		assert.Contains(t, said, "the field spec.backup of database/theirs")
		assert.NotContains(t, said, "database/ours")
	}
	permitted := documents(definition(group, oneField, mayLose), database(group, "ours", "size: 1"))
	assert.Contains(t, a.deploy(permitted, "--diff-run").OK().Output(), "the field spec.backup of database/theirs")
	assert.Equal(t, "b", a.Get("databases."+group+"/theirs").String("spec", "backup"))

	a.named("tenant").deploy(database(group, "theirs", "size: 1")).OK()
	a.deploy(older).OK()
}

func TestCRDKeepsItsStoredVersion(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	group := a.Namespace + ".test"
	next := func(input ...string) string {
		return strings.NewReplacer("name: v1", "name: v2", group+"/v1", group+"/v2").Replace(documents(input...))
	}
	ours := database(group, "ours", "size: 1")
	a.deploy(documents(definition(group, oneField), ours)).OK()
	assert.Contains(t, a.deploy(next(definition(group, oneField), ours), "--diff-run", allowLoss).Exits(1).Stderr, "status.storedVersions")
	assert.Contains(t, a.deploy(next(definition(group, oneField, replacing), ours), "--diff-run", allowLoss).Exits(1).Stderr, "(in the input)")

	a.deploy(definition(group, oneField)).OK()
	a.deploy(next(definition(group, oneField, replacing))).OK()
	assert.Equal(t, `["v2"]`, a.Get("crd/databases."+group).String("status", "storedVersions"))
}

func TestCRDStaysForAKeptObjectAndIsRefusedForAnOwnedOne(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	group := a.Namespace + ".test"
	a.deploy(documents(rest, definition(group, oneField))).OK()
	a.Apply(database(group, "orders", "", a.ownedBy("configmap/rest")))
	assert.Contains(t, a.deploy(rest).Exits(1).Stderr, "database/orders")

	a.Kubectl("annotate", "databases."+group+"/orders", "helm.sh/resource-policy=keep").OK()
	a.delete().OK()
	a.assertIntact("crd/databases." + group)
	assert.Empty(t, a.Get("databases."+group+"/orders").String("metadata", "ownerReferences"))
}
