package cluster

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

var web = resource.New(resource.Tree{"metadata": resource.Tree{"namespace": "shop", "name": "web"}}, resource.Origin{})

// withSlowLogin delays each request where client-go runs a credential plugin.
func withSlowLogin(client *Client, delay time.Duration) *Client {
	inner := client.http.Transport
	client.http.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		time.Sleep(delay)
		return inner.RoundTrip(r)
	})
	client.hasExecPlugin = true
	return client
}

func TestTheClockOfARequestStartsAfterTheLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		said := make(chan string, 100)
		client := serving(t, Options{OnWait: func(text string) { said <- text }}, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
		_, err := withSlowLogin(client, time.Hour).Get(t.Context(), Pods, "shop", "web")
		require.NoError(t, err)
		assert.Equal(t, "Waiting for the kubeconfig's credential plugin", <-said)

		start := time.Now()
		silent := serving(t, Options{}, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		_, err = withSlowLogin(silent, time.Hour).Get(t.Context(), Pods, "shop", "web")
		require.ErrorContains(t, err, "no reply within 2m0s")
		assert.Equal(t, time.Hour+requestTimeout, time.Since(start))
	})
}

func TestARedirectIsFollowedOnlyToTheSameRequest(t *testing.T) {
	moved := func(r *http.Request) string { return "/new" + r.URL.RequestURI() }
	for name, test := range map[string]struct {
		code        int
		location    func(*http.Request) string
		read, write bool
	}{
		"301":               {code: 301, location: moved, read: true},
		"302":               {code: 302, location: moved, read: true},
		"303":               {code: 303, location: moved, read: true},
		"307":               {code: 307, location: moved, read: true, write: true},
		"308":               {code: 308, location: moved, read: true, write: true},
		"without the query": {code: 307, location: func(r *http.Request) string { return "/new" + r.URL.Path }, read: true},
		"to a login page":   {code: 307, location: func(*http.Request) string { return "/new/login?token=canary" }},
		"in a circle":       {code: 307, location: func(r *http.Request) string { return r.URL.RequestURI() }},
	} {
		t.Run(name, func(t *testing.T) {
			var arrived []string
			client := serving(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasPrefix(r.URL.Path, "/new/") {
					http.Redirect(w, r, test.location(r), test.code)
					return
				}
				arrived = append(arrived, r.Method)
				if r.Method == http.MethodGet {
					_, _ = io.WriteString(w, "{}")
				} else {
					_, _ = io.Copy(w, r.Body)
				}
			})
			_, err := client.Get(t.Context(), Pods, "shop", "web")
			assert.Equal(t, test.read, err == nil, err)

			arrived = nil
			stored, err := client.Update(t.Context(), Pods, web, DryRun)
			if test.write {
				require.NoError(t, err)
				assert.Equal(t, "web", stored.Name())
				return
			}
			require.ErrorContains(t, err, "was redirected")
			assert.NotContains(t, err.Error(), "canary")
			assert.True(t, Refused(err))
			assert.Empty(t, arrived)
		})
	}
}

func TestNoWriteIsSentOnceItsCheckFails(t *testing.T) {
	errLost := errors.New("lost")
	const lostAfter = 1500 * time.Millisecond
	for name, test := range map[string]struct {
		options Options
		login   time.Duration
		// dial passes before the body is read, and work after it.
		dial, work time.Duration
		code       int
	}{
		"behind the rate limit": {options: Options{QPS: 1}, code: 200},
		"waiting for a slot":    {work: time.Minute, code: 200},
		"between retries":       {code: 429},
		"during a login":        {login: time.Minute, code: 200},
		"during a dial":         {dial: time.Minute, code: 200},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var late, refused atomic.Int32
			client := withSlowLogin(serving(t, test.options, func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodGet {
					time.Sleep(test.dial)
					if _, err := io.ReadAll(r.Body); err != nil {
						w.WriteHeader(http.StatusServiceUnavailable)
						return
					}
					if time.Since(start) > lostAfter {
						late.Add(1)
					}
					time.Sleep(test.work)
					w.WriteHeader(test.code)
				}
				_, _ = io.WriteString(w, "{}")
			}), test.login)
			ctx := WithWriteCheck(t.Context(), func() error {
				if time.Since(start) > lostAfter {
					return errLost
				}
				return nil
			})
			var writes sync.WaitGroup
			for range 2 * maxRequests {
				writes.Go(func() {
					if _, err := client.Create(ctx, Pods, web, Store); errors.Is(err, errLost) {
						refused.Add(1)
					}
				})
			}
			writes.Wait()
			assert.Zero(t, late.Load(), name)
			assert.GreaterOrEqual(t, int(refused.Load()), maxRequests, name)
			_, err := client.Get(ctx, Pods, "shop", "web")
			assert.NoError(t, err, "reads go on")
		})
	}
}
