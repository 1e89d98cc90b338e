package safety

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	allowLoss = "--dangerous-allow-data-loss"
	versioned = `annotations: {kapp.k14s.io/versioned: ""}`
	orphaned  = `annotations: {kapp.k14s.io/delete-strategy: orphan}`
)

func namespace(name string) string {
	return `{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`
}

func TestFiltersNeverPruneWhatTheInputNames(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(documents(configMap("moved", "1", "labels: {tier: old}"), configMap("rolling", "1", "labels: {tier: old}", versioned), configMap("dropped", "1", "labels: {tier: old}"))).OK()
	after := documents(configMap("moved", "2", "labels: {tier: new}"), configMap("rolling", "2", "labels: {tier: new}", versioned), configMap("added", "1", "labels: {tier: old}"))
	for _, filter := range [][]string{
		{"--filter-labels", "tier=old"}, {"--filter-labels", "tier!=new"}, {"--filter-age", "1h-"}, {"--filter-age", "0s+"},
		{"--filter-kind", "ConfigMap"}, {"--filter-ns", a.Namespace},
		{"--filter-name", "rolling-ver-1", "--filter-name", "dropped"},
		{"--filter-kind-name", "ConfigMap/rolling-ver-1", "--filter-kind-name", "ConfigMap/dropped"},
		{"--filter", `{"not":{"resource":{"labels":["tier=new"]}}}`},
		{"--diff-filter", `{"ops":["delete"]}`}, {"--diff-filter", `{"existingResource":{"labels":["tier=old"]}}`},
	} {
		var deleted []string
		for _, change := range a.changedFields(after, append(filter, "--dangerous-allow-empty-list-of-resources")...) {
			if strings.HasPrefix(change, "delete ") {
				deleted = append(deleted, change)
			}
		}
		assert.Equal(t, []string{"delete ConfigMap/dropped"}, deleted, filter)
	}
}

func TestPruningFollowsSuccessfulUpserts(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.deploy(configMap("settings", "1")).OK()
	assert.Contains(t, a.deploy(configMap("Not_A_Name", "1")).Exits(1).Stderr, "These were not deleted")
	assert.True(t, a.Exists("configmap/settings"))
}

func TestAnotherAPIVersionIsTheSameObject(t *testing.T) {
	t.Parallel()
	a := newApp(t).withWidgets()
	const widget = `{apiVersion: safety.test/%s, kind: Widget, metadata: {name: widget}, spec: {color: red}}`
	a.deploy(fmt.Sprintf(widget, "v1")).OK()
	uid := a.Get("widgets.safety.test/widget").String("metadata", "uid")
	a.deploy(fmt.Sprintf(widget, "v2")).OK()
	assert.Equal(t, uid, a.Get("widgets.safety.test/widget").String("metadata", "uid"))
	a.assertUnchanged(fmt.Sprintf(widget, "v2"))
}

func TestNamespaceTakesNothingAlong(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	shop := a.Namespace + "-shop"
	inside, outside := configMap("inside", "1", "namespace: "+shop), configMap("outside", "1")
	a.deploy(documents(namespace(shop), inside, outside)).OK()
	assert.Contains(t, a.deploy(inside, allowLoss).Exits(1).Stderr, "configmap/inside (v1) namespace: "+shop+" (in the input)")
	assert.Contains(t, a.changedFields(outside), "delete Namespace/"+shop, "what the cluster puts in every namespace is no loss")
	assert.Contains(t, a.delete("--filter-kind", "Namespace").Exits(1).Stderr, "not selected")

	a.Kubectl("create", "secret", "generic", "by-hand", "-n", shop).OK()
	assert.Contains(t, a.deploy(outside).Exits(1).Stderr, "secret/by-hand")
	assert.Contains(t, a.delete("--diff-run", "--tty").OK().Output(), "secret/by-hand")

	for _, other := range []app{a.named("other"), a.named("label:team=" + a.Namespace)} {
		other.deploy(configMap("theirs", "1", "namespace: "+shop)).OK()
		assert.Contains(t, a.delete().Exits(1).Stderr, "configmap/theirs (v1) namespace: "+shop+" (belongs to another app)")
		other.delete().OK()
	}
	assert.True(t, a.Exists("configmap/inside", "-n", shop))

	a.Kubectl("annotate", "namespace", shop, "davit.dev/allow-data-loss=").OK()
	a.deploy(outside, noWait).OK()
	assert.NotContains(t, a.Kubectl("get", "namespace", shop, "--ignore-not-found").OK().Stdout, "Active")
}

func TestDefinitionTakesNoInstancesAlong(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	group := a.Namespace + ".test"
	widget := func(name string) string {
		return fmt.Sprintf(`{apiVersion: %s/v1, kind: Widget, metadata: {name: %s}}`, group, name)
	}
	a.deploy(documents(definition(group), widget("ours"))).OK()
	assert.Contains(t, a.deploy(widget("ours"), allowLoss).Exits(1).Stderr, "(in the input)")

	a.Apply(widget("by-hand"))
	replaced := strings.Replace(documents(definition(group), widget("ours")), "metadata: {", "metadata: {annotations: {kapp.k14s.io/update-strategy: always-replace}, ", 1)
	assert.Contains(t, a.deploy(configMap("rest", "1")).Exits(1).Stderr, "widget/by-hand")
	assert.Contains(t, a.deploy(replaced).Exits(1).Stderr, "widget/by-hand")
	assert.Contains(t, a.delete().Exits(1).Stderr, "widget/by-hand")
	assert.Len(t, a.Names("widgets."+group), 2)

	a.delete(allowLoss).OK()
	assert.False(t, a.Exists("crd/widgets."+group))
}

func TestBoundVolumesAndClaims(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: "${NS}"},
  spec: {storageClassName: "${NS}", capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce, ReadOnlyMany], hostPath: {path: /data}}}`
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: "${NS}", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	a.deploy(volume).OK()
	a.deploy(documents(volume, claim)).OK()
	a.Kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "pvc/data").OK()
	a.assertUnchanged(documents(volume, claim))

	binding := "volume '" + a.Namespace + "' (reclaim policy: Retain)"
	immutable := documents(volume, strings.Replace(claim, "ReadWriteOnce", "ReadOnlyMany", 1))
	assert.Contains(t, a.deploy(volume).Exits(1).Stderr, binding)
	assert.Contains(t, a.deploy(claim).Exits(1).Stderr, binding)
	assert.Contains(t, a.deploy(immutable, "--apply-default-update-strategy=always-replace").Exits(1).Stderr, binding)
	assert.Contains(t, a.deploy(immutable, "--apply-default-update-strategy=fallback-on-replace").Exits(1).Stderr, binding)
	assert.Empty(t, a.Get("pvc/data").String("metadata", "deletionTimestamp"))

	assert.Contains(t, a.delete("--tty").OK().Output(), binding)
	assert.False(t, a.Exists("pvc/data"))
}

func TestReplacingNeedsAnAcceptableObject(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	const secret = `{apiVersion: v1, kind: Secret, type: %s, metadata: {name: login, annotations: {kapp.k14s.io/update-strategy: %s}}, stringData: {%s: x}}`
	a.deploy(fmt.Sprintf(secret, "one", `""`, "key")).OK()
	uid := a.Get("secret/login").String("metadata", "uid")
	for _, strategy := range []string{"fallback-on-replace", "always-replace"} {
		a.deploy(fmt.Sprintf(secret, "two", strategy, "not a key")).Exits(1)
	}
	a.deploy(fmt.Sprintf(secret, "two", "skip", "key")).OK()
	a.deploy(fmt.Sprintf(secret, "one", "fallback-on-replace", "other")).OK()
	assert.Equal(t, uid, a.Get("secret/login").String("metadata", "uid"))

	a.deploy(fmt.Sprintf(secret, "two", "fallback-on-replace", "key")).OK()
	assert.Equal(t, "two", a.Get("secret/login").String("type"))
}

func TestOrphansStayAndCanBeAdopted(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"app", "label:team=orphans"} {
		a := newApp(t).named(name)
		kept := configMap("kept", "1", orphaned)
		a.deploy(documents(kept, configMap("gone", "1"))).OK()
		a.delete().OK()
		assert.False(t, a.Exists("configmap/gone"))
		assert.Contains(t, a.Get("configmap/kept").Field("metadata", "labels"), "kapp.k14s.io/orphaned")

		a = a.named("heir")
		a.deploy(kept, "--adopt=false").Exits(1)
		assert.Contains(t, a.deploy(kept, "--tty").OK().Output(), "Adopting configmap/kept")
		assert.NotContains(t, a.Get("configmap/kept").Field("metadata", "labels"), "kapp.k14s.io/orphaned")
	}
}
