package faults

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestAnExpiredContinueTokenRestartsTheList(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(release{"ConfigMap/a": "a", "ConfigMap/b": "a", "ConfigMap/c": "a", "ConfigMap/d": "a"})...).OK()
	fewer := release{"ConfigMap/a": "a"}
	p := w.Proxy()

	for _, fault := range []harness.Fault{harness.Status(410), harness.Status(403)} {
		p.Clear()
		p.Inject(harness.PageSize(1), harness.Path("/configmaps"))
		p.Inject(fault, harness.LaterPages)
		p.Davit(w.deploy(fewer, "--diff-run", "--diff-exit-status")...).Exits(1)
	}

	p.Clear()
	p.Inject(harness.PageSize(1), harness.Path("/configmaps"))
	expired := p.Inject(harness.Status(410), harness.LaterPages, harness.Nth(2))
	p.Davit(w.deploy(fewer)...).OK()
	assert.Equal(t, 1, expired.Hits())
	w.checkHolds(fewer)
}

func TestTheNamespaceOfTheRecordIsDeletedLast(t *testing.T) {
	t.Parallel()
	w, command := scenario{from: housed}.begin(t)
	for _, path := range []string{"/clusterroles/" + w.home, "/namespaces/" + w.home} {
		p := w.Proxy()
		p.Inject(harness.Status(403), harness.Writes, func(r harness.Request) bool { return strings.HasSuffix(r.Path, path) })
		p.Davit(append(command, "--exit-early-on-apply-error=false")...).Exits(1)

		after := w.read()
		assert.Equal(t, "Active", after.objects["Namespace/home"].String("status", "phase"))
		assert.Empty(t, after.records[0].String("metadata", "annotations", lockAnnotation))
	}
}

func TestADeleteThatWasKilledWhileItsNamespaceWentCanBeRunAgain(t *testing.T) {
	t.Parallel()
	w, command := scenario{from: housed}.begin(t)
	p := w.Proxy()
	p.Inject(harness.KillAfter, harness.Writes, func(r harness.Request) bool { return r.Path == "/api/v1/namespaces/"+w.home })
	p.Davit(command...).Exits(-1)
	w.expireLock()

	w.Davit(command...).OK()
	w.awaitEmpty()
}

func TestDeleteRemovesANamespaceWhoseRecordWasNeverWritten(t *testing.T) {
	t.Parallel()
	w, command := scenario{to: housed}.begin(t)
	p := w.Proxy()
	p.Inject(harness.KillAfter, harness.Writes, harness.NoRevisions, harness.Nth(1))
	p.Davit(command...).Exits(-1)
	require.Equal(t, release{"Namespace/home": "a"}, w.read().release())

	assert.Contains(t, w.Davit("delete", "-a", "other", "-n", w.home, "-y").OK().Output(), "does not exist")
	w.Davit(w.delete()...).OK()
	assert.True(t, w.read().empty())
}

func TestAnObjectThatNeverHoldsStillNamesItsWriter(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	settings := func(value string) string {
		return w.Manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: ` + value + `}}`)
	}
	w.Davit("deploy", "-a", "app", "-y", "-f", settings("one")).OK()
	w.Kubectl("annotate", "configmap/settings", "beat=1", "--field-manager=restless").OK()
	p := w.Proxy()
	p.Inject(harness.Status(http.StatusConflict), harness.Method(http.MethodPut), harness.Path("/configmaps/settings"))

	assert.Contains(t, p.Davit("deploy", "-a", "app", "-y", "-f", settings("two")).Exits(1).Stderr, "It was last written by restless")
}
