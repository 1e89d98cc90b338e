package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// release gives each of an app's objects, as "Kind/name", a revision.
type release map[string]string

type kind struct{ group, apiVersion, collection, body string }

var kinds = map[string]kind{
	"ConfigMap": {"", "v1", "/api/v1/namespaces/${HOME}/configmaps", "data: {revision: ${REV}}"},
	"Secret":    {"", "v1", "/api/v1/namespaces/${HOME}/secrets", "stringData: {password: swordfish-${REV}}"},
	"Namespace": {"", "v1", "/api/v1/namespaces?fieldSelector=metadata.name=${HOME}", ""},
	"Role":      {"rbac.authorization.k8s.io", "rbac.authorization.k8s.io/v1", "/apis/rbac.authorization.k8s.io/v1/namespaces/${HOME}/roles", ""},
	"ClusterRole": {"rbac.authorization.k8s.io", "rbac.authorization.k8s.io/v1",
		"/apis/rbac.authorization.k8s.io/v1/clusterroles?fieldSelector=metadata.name=${HOME}", ""},
	"Deployment": {"apps", "apps/v1", "/apis/apps/v1/namespaces/${HOME}/deployments",
		"spec: {selector: {matchLabels: {run: web}}, template: {metadata: {labels: {run: web}}, spec: {containers: [{name: web, image: 'web:${REV}'}]}}}"},
}

// An object with one of these names has that update strategy, and cannot be updated in place.
var replaced = map[string]bool{"ConfigMap/fallback-on-replace": true, "ConfigMap/always-replace": true}

// world is one app's corner of the cluster. It is read without davit. An object named "home" has the namespace's name.
type world struct {
	*harness.Env
	t    *testing.T
	home string
}

func newWorld(t *testing.T) world {
	h := harness.New(t)
	return world{Env: h, t: t, home: h.Namespace}
}

func (w world) manifest(r release) string {
	var documents []string
	for id, revision := range r {
		kindName, name, _ := strings.Cut(id, "/")
		annotations, body := "revision: ${REV}", kinds[kindName].body
		if replaced[id] {
			annotations, body = annotations+", kapp.k14s.io/update-strategy: "+name, body+"\nimmutable: true"
		}
		if name == "home" {
			name = w.home
		}
		document := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, annotations: {%s}}\n%s", kinds[kindName].apiVersion, kindName, name, annotations, body)
		documents = append(documents, strings.ReplaceAll(document, "${REV}", revision))
	}
	return w.Manifest(documents...)
}

func (w world) deploy(r release, flags ...string) []string {
	return append([]string{"deploy", "-a", "app", "-n", w.home, "-y", "-f", w.manifest(r)}, flags...)
}

func (w world) delete(flags ...string) []string {
	return append([]string{"delete", "-a", "app", "-n", w.home, "-y"}, flags...)
}

// state is what the cluster holds.
type state struct {
	objects map[string]harness.Object
	records []harness.Object
	// bookkeeping names the history, the inventory and the revisions.
	bookkeeping []string
}

func (w world) read() state {
	s := state{objects: map[string]harness.Object{}}
	for kindName, k := range kinds {
		for _, obj := range w.List(strings.ReplaceAll(k.collection, "${HOME}", w.home)) {
			switch name := obj.String("metadata", "name"); {
			case obj.Field("metadata", "annotations", "revision") != nil:
				s.objects[kindName+"/"+strings.ReplaceAll(name, w.home, "home")] = obj
			case obj.Field("metadata", "labels", "kapp.k14s.io/is-app") != nil:
				s.records = append(s.records, obj)
			case kindName == "ConfigMap" && name != "kube-root-ca.crt", kindName == "Secret":
				s.bookkeeping = append(s.bookkeeping, name)
			}
		}
	}
	return s
}

func (s state) release() release {
	r := release{}
	for id, obj := range s.objects {
		r[id] = obj.String("metadata", "annotations", "revision")
	}
	return r
}

func (s state) empty() bool { return len(s.objects)+len(s.records)+len(s.bookkeeping) == 0 }

// checkTracked requires a record through which a later run finds each object.
func (w world) checkTracked(s state) {
	for id, obj := range s.objects {
		kindName, _, _ := strings.Cut(id, "/")
		if kindName == "Namespace" && len(s.records) == 0 {
			// It comes before the record, and goes after it.
			assert.Equal(w.t, "app", obj.String("metadata", "annotations", "davit.dev/created-for"))
			continue
		}
		require.NotEmpty(w.t, s.records, "%s has no record", id)
		spec := w.JSON(s.records[0].String("data", "spec"))
		assert.Equal(w.t, spec.String("labelValue"), obj.String("metadata", "labels", "kapp.k14s.io/app"), id)
		assert.Contains(w.t, spec.String("usedGKs"), fmt.Sprintf(`{"Group":%q,"Kind":%q}`, kinds[kindName].group, kindName), id)
	}
}

// checkHolds requires exactly this release, under one record that is closed and unlocked.
func (w world) checkHolds(want release) {
	s := w.read()
	require.Equal(w.t, want, s.release())
	require.Len(w.t, s.records, 1)
	w.checkTracked(s)
	assert.Empty(w.t, s.records[0].String("metadata", "annotations", lockAnnotation))
	assert.Equal(w.t, "true", w.JSON(s.records[0].String("data", "spec")).String("lastChange", "successful"))
}

func (w world) awaitEmpty() {
	var last state
	defer func() {
		assert.True(w.t, last.empty(), "left: %v %v, and %d records", last.release(), last.bookkeeping, len(last.records))
	}()
	w.Eventually("nothing is left", func() bool {
		last = w.read()
		// Only a namespace that is on its way out, and the garbage collector, are worth waiting for.
		return last.empty() || len(last.objects) > 0 && last.objects["Namespace/home"].Field("metadata", "deletionTimestamp") == nil
	})
}

const lockAnnotation = "davit.dev/lock"

// editLocks rewrites the lock of each record that has one.
func (w world) editLocks(edit func(lock string) string) {
	w.Eventually("the lock is edited", func() bool {
		for _, record := range w.List("/api/v1/namespaces/" + w.home + "/configmaps?labelSelector=kapp.k14s.io/is-app") {
			annotations, _ := record.Field("metadata", "annotations").(map[string]any)
			lock, locked := annotations[lockAnnotation].(string)
			if !locked {
				continue
			}
			annotations[lockAnnotation] = edit(lock)
			body, err := json.Marshal(record)
			require.NoError(w.t, err)
			path := "/api/v1/namespaces/" + w.home + "/configmaps/" + record.String("metadata", "name")
			if _, err := w.Cluster.Do(w.t.Context(), http.MethodPut, path, string(body)); err != nil {
				return false
			}
		}
		return true
	})
}

var expiry = regexp.MustCompile(`"expires":"\d{4}`)

// expireLock spares a test the wait for a dead run's lock.
func (w world) expireLock() {
	w.editLocks(func(lock string) string { return expiry.ReplaceAllString(lock, `"expires":"2001`) })
}
