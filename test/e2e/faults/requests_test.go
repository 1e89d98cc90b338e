package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func many(kindName string, count int) release {
	r := release{}
	for i := range count {
		r[fmt.Sprintf("%s/item-%d", kindName, i)] = "a"
	}
	return r
}

// requestsOf runs a command through a proxy of its own.
func (w world) requestsOf(command []string) *harness.Proxy {
	p := w.Proxy()
	p.Davit(command...).OK()
	return p
}

func TestRequestsDoNotGrowWithTheApp(t *testing.T) {
	t.Parallel()
	for _, size := range []int{20, 100} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			input := many("Secret", size)
			secrets := func(r harness.Request) bool {
				return strings.Contains(r.Path, "/secrets") && harness.NoRevisions(r)
			}
			// A slow run renews its lock, so requests for the record itself are left out.
			notRecord := func(r harness.Request) bool { return !strings.HasSuffix(r.Path, "/configmaps/app") }
			checkWrites := func(p *harness.Proxy, changed, bookkeeping int) {
				assert.Len(t, p.Requests(harness.Writes, secrets), changed)
				assert.Len(t, p.Requests(harness.Writes, notRecord), changed+bookkeeping)
				assert.Empty(t, p.Requests(harness.Watches))
				assert.LessOrEqual(t, len(p.Requests(harness.Reads, notRecord)), 11)
			}
			// The history's entry and the index of revisions are written twice, the inventory once, and the
			// server is asked for the user's name. A first deploy also creates the record.
			const bookkeeping = 6
			firstPart := size / 100 // a large app's manifests get a Secret of their own

			preview := w.requestsOf(w.deploy(input, "--diff-run"))
			assert.Len(t, preview.Requests(), len(preview.Requests(harness.Reads)))
			checkWrites(w.requestsOf(w.deploy(input)), size, bookkeeping+1+firstPart)

			// Discovery twice, the nodes for the heading, the record under its two names, the inventory and one list.
			const reads = 7
			noop := w.requestsOf(w.deploy(input))
			assert.Len(t, noop.Requests(), reads)
			assert.Len(t, noop.Requests(harness.Reads), reads)

			input["Secret/item-1"] = "b"
			delete(input, "Secret/item-2")
			preview = w.requestsOf(w.deploy(input, "--diff-run"))
			assert.Len(t, preview.Requests(), reads+3, "a prune also lists the claims, Secrets and records that it could take along")
			assert.Empty(t, preview.Requests(harness.Writes))
			checkWrites(w.requestsOf(w.deploy(input)), 2, bookkeeping)

			assert.Len(t, w.requestsOf(w.delete()).Requests(harness.Writes, secrets), size-1)
		})
	}
}

func TestRolloutsShareOneWatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.requestsOf(w.deploy(many("Deployment", 10)))

	assert.Len(t, p.Requests(harness.Writes, harness.Path("/deployments")), 10)
	assert.Len(t, p.Requests(harness.Watches), 1)
	assert.Empty(t, p.Requests(harness.Reads, harness.Path("/deployments/")))
	for id, obj := range w.read().objects {
		assert.Equal(t, "1", obj.String("metadata", "generation"), id)
		assert.Equal(t, "1", obj.String("status", "availableReplicas"), id)
	}
}

// countingWriter adds up the size of replies.
type countingWriter struct {
	http.ResponseWriter
	total *atomic.Int64
}

func (c countingWriter) Write(data []byte) (int, error) {
	c.total.Add(int64(len(data)))
	return c.ResponseWriter.Write(data)
}

func TestASmallAppDoesNotReadItsNeighbours(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Davit(w.deploy(many("Secret", 200), "-a", "neighbour")...).OK()
	p := w.Proxy()
	var received atomic.Int64
	p.Inject(func(writer http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("Accept-Encoding")
		next.ServeHTTP(countingWriter{writer, &received}, r)
	}, harness.Reads, harness.Path("/secrets"))

	small := release{"Secret/one": "a", "Secret/two": "a"}
	p.Davit(w.deploy(small)...).OK()
	p.Davit(w.deploy(small)...).OK()
	assert.Less(t, received.Load(), int64(8<<10))
}

const tightLimit = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: "${NS}"}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: "${NS}"}
spec:
  matchingPrecedence: 100
  priorityLevelConfiguration: {name: "${NS}"}
  rules:
  - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: "${NS}", name: "*"}}]
    resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
`

// rejections counts the server's 429s.
type rejections struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (r rejections) WriteHeader(code int) {
	if code == http.StatusTooManyRequests {
		r.count.Add(1)
	}
	r.ResponseWriter.WriteHeader(code)
}

func TestALargeDeployYieldsToPriorityAndFairness(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Apply(tightLimit)
	w.Eventually("the limit is in force", func() bool {
		return w.Get("flowschema/"+w.Namespace).String("status", "conditions", "0", "status") == "False"
	})
	p := w.As(harness.Rule{Verbs: "*", Resources: "*", Namespace: harness.ClusterWide}).Proxy()
	var rejected atomic.Int64
	p.Inject(func(writer http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(rejections{writer, &rejected}, r)
	})

	const size = 500
	input := many("Secret", size)
	result := p.Davit(w.deploy(input)...).OK()
	t.Logf("%d requests were rejected", rejected.Load())
	assert.Empty(t, regexp.MustCompile(`(?m)^Retrying .* 429 .*\n`).ReplaceAllString(result.Stderr, ""), "only a long retry is told")
	require.Positive(t, rejected.Load(), "the limit was never reached")
	assert.Less(t, rejected.Load(), int64(2*size), "it did not slow down")
	w.checkHolds(input)
}
