package faults

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// closingWrites matches the writes of an update that go beside the release of its lock.
func closingWrites() harness.Match {
	secondOfIndex := harness.Nth(2)
	return func(r harness.Request) bool {
		return r.Method == http.MethodPut && (strings.Contains(r.Path, "/davit-inventory-") || strings.Contains(r.Path, "/app-change-") ||
			strings.Contains(r.Path, "/davit-revisions-") && secondOfIndex(r))
	}
}

// holdClosing starts an update, and returns once it has released its lock, with its other closing writes held back.
func (w world) holdClosing(command []string, then harness.Fault) (run *harness.Process, resume func()) {
	p := w.Proxy()
	gate := make(chan struct{})
	held := p.Inject(func(writer http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-gate:
			then(writer, r, next)
		case <-w.t.Context().Done():
		}
	}, closingWrites(), harness.First(3))
	run = p.Davit(command...).Start()
	w.Eventually("the lock is released", func() bool {
		return held.Hits() == 3 && w.read().records[0].String("metadata", "annotations", lockAnnotation) == ""
	})
	return run, func() { close(gate) }
}

func passOn(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

// stored returns the versions of the inventory and the revisions.
func (w world) stored() (versions []string) {
	for _, path := range []string{"/configmaps?labelSelector=davit.dev/inventory", "/secrets?labelSelector=davit.dev/revisions"} {
		for _, obj := range w.List("/api/v1/namespaces/" + w.home + path) {
			versions = append(versions, obj.String("metadata", "resourceVersion"))
		}
	}
	return versions
}

// results returns what the entries of the history say of their success.
func (w world) results() (results []string) {
	for _, entry := range w.List("/api/v1/namespaces/" + w.home + "/configmaps?labelSelector=kapp.k14s.io/is-app-change") {
		results = append(results, w.JSON(entry.String("data", "spec")).String("successful"))
	}
	return results
}

func TestALateClosingWriteLeavesALaterRunsStateAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base)...).OK()
	late, resume := w.holdClosing(w.deploy(left), passOn)
	w.Davit(w.deploy(right)...).OK()
	before := w.stored()

	resume()
	assert.Zero(t, late.Wait().Code)
	assert.Equal(t, before, w.stored())
	assert.Equal(t, []string{"true", "true", "true"}, w.results())
	assert.Equal(t, 3, strings.Count(w.Davit("history", "-a", "app").OK().Stdout, "succeeded"))
	w.checkHolds(right)
}

func TestALateClosingWriteLeavesNothingOfADeletedApp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base)...).OK()
	late, resume := w.holdClosing(w.deploy(left), passOn)
	w.Davit(w.delete()...).OK()

	resume()
	assert.Zero(t, late.Wait().Code)
	assert.True(t, w.read().empty())
}

func TestALateClosingWriteDoesNotCostTheNextRunItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base)...).OK()
	late, resumeLate := w.holdClosing(w.deploy(right), passOn)
	next, resumeNext := w.hold(w.deploy(both))
	resumeLate()
	require.Zero(t, late.Wait().Code)

	resumeNext()
	assert.NotContains(t, next.Wait().Output(), "stored")
	assert.Equal(t, 3, strings.Count(w.Davit("history", "-a", "app").OK().Stdout, "succeeded"))
	assert.Empty(t, w.requestsOf(w.deploy(both)).Requests(harness.Writes), "the inventory is current")
}

func TestWhatARunLeftOutOfItsClosingWritesIsMadeGood(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base)...).OK()
	killed, resume := w.holdClosing(w.deploy(left), harness.KillBefore)
	resume()
	require.Equal(t, -1, killed.Wait().Code)

	assert.Equal(t, 2, strings.Count(w.Davit("history", "-a", "app").OK().Stdout, "succeeded"))
	assert.Equal(t, 2, strings.Count(w.Davit("app-change", "ls", "-a", "app").OK().Stdout, "true"))
	assert.Len(t, w.requestsOf(w.deploy(left)).Requests(harness.Writes, harness.Path("/davit-inventory-")), 1)
	assert.Empty(t, w.requestsOf(w.deploy(left)).Requests(harness.Writes))
	w.Davit(w.deploy(right)...).OK()
	assert.Equal(t, []string{"true", "true", "true"}, w.results())
}

func TestARunThatNeverClosedItsRecordIsAbandonedEverywhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base)...).OK()
	history := func() string { return w.Davit("history", "-a", "app").OK().Stdout }
	p := w.Proxy()
	p.Inject(func(http.ResponseWriter, *http.Request, http.Handler) { <-w.t.Context().Done() }, func(r harness.Request) bool {
		return r.Method == http.MethodPut && strings.HasSuffix(r.Path, "/configmaps/app") && !strings.Contains(r.Body, lockAnnotation)
	})
	run := p.Davit(w.deploy(left)...).Start()
	w.Eventually("the other closing writes have landed", func() bool {
		return slices.Equal(w.results(), []string{"true", "true"}) && strings.Count(history(), "succeeded") == 2
	})
	run.Signal(os.Kill)
	run.Wait()
	w.expireLock()

	assert.Contains(t, history(), "abandoned")
	assert.Contains(t, w.Davit("app-change", "ls", "-a", "app", "--json").OK().Stdout, "(abandoned)")
	assert.Contains(t, w.Davit("status", "-a", "app").Exits(3).Stdout, "abandoned")
}

func TestADeleteThatFindsSomethingLeftKeepsTheHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(base)...).OK()
	w.Davit(w.deploy(left)...).OK()
	label := w.Get("configmap/base").String("metadata", "labels", "kapp.k14s.io/app")
	run, resume := w.hold(w.delete())
	w.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: late, labels: {kapp.k14s.io/app: "` + label + `"},
  annotations: {kapp.k14s.io/identity: "v1;${NS}//ConfigMap/late;v1"}}}`)

	resume()
	assert.Contains(t, run.Wait().Stderr, "Expected all resources to be gone, but found: configmap/late")
	assert.Equal(t, []string{"true", "true"}, w.results())
	assert.Equal(t, 2, strings.Count(w.Davit("history", "-a", "app").OK().Stdout, "succeeded"))
}
