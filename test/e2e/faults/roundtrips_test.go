package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

// serviceTemplate has ten resources, which the default order writes in three waves.
const serviceTemplate = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: NAME}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: NAME}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {revision: REVISION}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME-flags}}
---
{apiVersion: v1, kind: Secret, metadata: {name: NAME}, stringData: {password: swordfish}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {selector: {app: NAME}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: NAME}, spec: {podSelector: {}}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: NAME}, spec: {defaultBackend: {service: {name: NAME, port: {number: 80}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec: {containers: [{name: server, image: "server:REVISION"}]}
`

// deployServices deploys 30 resources, of which a ConfigMap and a Deployment have the revision.
func (w world) deployServices(revision string) []string {
	var documents []string
	for i, revision := range []string{revision, "a", "a"} {
		documents = append(documents, strings.NewReplacer("NAME", fmt.Sprint("web-", i), "REVISION", revision).Replace(serviceTemplate))
	}
	return []string{"deploy", "-a", "app", "-y", "-f", w.Manifest(documents...)}
}

// Connecting takes two more round trips.
func TestRoundTrips(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name     string
		deployed bool
		command  func(world) []string
		rounds   string
	}{
		{"first deploy", false, func(w world) []string { return w.deployServices("a") }, "record lists lock wave wave wave closing"},
		{"no-op", true, func(w world) []string { return w.deployServices("a") }, "record lists"},
		{"update", true, func(w world) []string { return w.deployServices("b") }, "record lists lock wave wave closing"},
		{"delete", true, func(w world) []string { return w.delete() }, "record lists lock deletes check closing"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			want := len(strings.Fields(test.rounds))
			var rounds [][]string
			// On a busy machine a round needs longer to come to rest.
			for _, quiet := range []time.Duration{400 * time.Millisecond, time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second} {
				w := newWorld(t)
				p := w.Proxy()
				if test.deployed {
					p.Davit(w.deployServices("a")...).OK()
				}
				lockstep := &harness.Lockstep{Quiet: quiet, Settled: w.settled}
				p.Inject(lockstep.Fault, exceptRenewals())
				p.Davit(test.command(w)...).OK()
				rounds = lockstep.Rounds()
				if len(rounds) <= want {
					break
				}
			}
			assert.Len(t, rounds, want, "expected: %s", test.rounds)
		})
	}
}

// settled reports whether the controllers have caught up: each Deployment has rolled out its one Pod,
// and each Service has its one EndpointSlice.
func (w world) settled() bool {
	type item struct {
		Metadata struct{ Generation int }
		Status   struct{ ObservedGeneration, Replicas, UpdatedReplicas, AvailableReplicas int }
	}
	list := func(api, resource string) []item {
		var list struct{ Items []item }
		reply, _ := w.Cluster.Do(w.t.Context(), http.MethodGet, api+"/namespaces/"+w.home+"/"+resource, "")
		_ = json.Unmarshal(reply, &list) // a failure only ends the round early
		return list.Items
	}
	deployments := list("/apis/apps/v1", "deployments")
	for _, d := range deployments {
		s := d.Status
		if s.ObservedGeneration < d.Metadata.Generation || s.Replicas != 1 || s.UpdatedReplicas != 1 || s.AvailableReplicas != 1 {
			return false
		}
	}
	hasSlices := len(list("/apis/discovery.k8s.io/v1", "endpointslices")) == len(list("/api/v1", "services"))
	return hasSlices && len(list("/api/v1", "pods")) == len(deployments)
}

// exceptRenewals leaves out the writes of the lock after the first, which nothing waits for.
func exceptRenewals() harness.Match {
	first := harness.Nth(1)
	return func(r harness.Request) bool { return !strings.Contains(r.Body, lockAnnotation) || first(r) }
}
