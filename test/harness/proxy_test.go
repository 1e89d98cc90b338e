package harness_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestFaultsOnAWrite(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fault  harness.Fault
		code   int
		writes int
		lands  bool
	}{
		"forbidden":    {harness.Status(http.StatusForbidden), 1, 1, false},
		"throttled":    {harness.Status(http.StatusTooManyRequests), 0, 2, true},
		"reset before": {harness.ResetBefore, 1, 1, false},
		"reset after":  {harness.ResetAfter, 1, 1, true},
		"kill before":  {harness.KillBefore, -1, 1, false},
		"kill after":   {harness.KillAfter, -1, 1, true},
		"cut body":     {harness.CutBody, 1, 1, true},
		"delay":        {harness.Delay(time.Millisecond), 0, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t).Proxy()
			injection := p.Inject(test.fault, harness.Writes, harness.Nth(1))
			p.Kubectl("create", "configmap", "probe").Exits(test.code)
			assert.Equal(t, 1, injection.Hits())
			assert.Len(t, p.Requests(harness.Writes, harness.Path("/configmaps")), test.writes)
			assert.Equal(t, test.lands, p.Exists("configmap/probe"))
		})
	}
}

func TestWatchesStreamAndExpire(t *testing.T) {
	t.Parallel()
	p := harness.New(t).Proxy()
	watcher := p.Kubectl("get", "secrets", "--watch", "-o", "name").Start()
	p.Eventually("the watch begins", func() bool { return len(p.Requests(harness.Watches)) == 1 })
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: seen}}")
	watcher.WaitFor("secret/seen")
	assert.Empty(t, p.Requests(harness.Writes))

	p.Inject(harness.ExpireWatch, harness.Watches)
	event := p.JSON(p.Kubectl("get", "--raw", "/api/v1/secrets?watch=true").OK().Stdout)
	assert.Equal(t, "ERROR", event.String("type"))
	assert.Equal(t, "410", event.String("object", "code"))
}

func TestContinueTokensExpire(t *testing.T) {
	t.Parallel()
	p := harness.New(t).Proxy()
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: a}}", "{apiVersion: v1, kind: Secret, metadata: {name: b}}")
	p.Inject(harness.PageSize(1))
	assert.Equal(t, "secret/a\nsecret/b\n", p.Kubectl("get", "secrets", "-o", "name").OK().Stdout)
	require.Len(t, p.Requests(harness.LaterPages), 1)

	p.Inject(harness.Status(http.StatusGone), harness.LaterPages)
	assert.Contains(t, p.Kubectl("get", "secrets").Exits(1).Stderr, "Expired")
}

func TestAggregatedDiscoveryCanBeHidden(t *testing.T) {
	t.Parallel()
	p := harness.New(t).Proxy()
	p.Kubectl("api-resources").OK()
	assert.Empty(t, p.Requests(harness.Path("/apis/apps/v1")))

	p.Inject(harness.HideAggregatedDiscovery)
	assert.Contains(t, p.Kubectl("api-resources").OK().Stdout, "deployments")
	assert.NotEmpty(t, p.Requests(harness.Reads, harness.Path("/apis/apps/v1")))
}
