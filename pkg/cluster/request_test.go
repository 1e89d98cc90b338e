package cluster

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/davit-deploy/davit/pkg/resource"
)

// script answers with one status code after another, in place of a network.
type script []int

func (s *script) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if (*s)[0] == http.StatusTooManyRequests {
		reply.Header().Set("Retry-After", "30")
	}
	reply.WriteHeader((*s)[0])
	_, _ = io.WriteString(reply, "{}")
	*s = (*s)[1:]
	return reply.Result(), nil
}

func answering(t *testing.T, codes ...int) *Client {
	t.Helper()
	client, err := Connect(Options{REST: &rest.Config{Host: "http://127.0.0.1", Transport: (*script)(&codes)}})
	require.NoError(t, err)
	return client
}

func TestAWriteIsRefusedOnlyIfNoAttemptMayHaveLanded(t *testing.T) {
	obj := resource.New(resource.Tree{}, resource.Origin{})
	for _, test := range []struct {
		codes   []int
		refused bool
	}{{[]int{403}, true}, {[]int{429, 403}, true}, {[]int{503, 403}, false}} {
		synctest.Test(t, func(t *testing.T) {
			_, err := answering(t, test.codes...).Create(t.Context(), Pods, obj, Store)
			require.Error(t, err)
			assert.Equal(t, test.refused, Refused(err), test.codes)
		})
	}
}

func TestOnlyUrgentRequestsDisregardRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		took := func(ctx context.Context) time.Duration {
			start := time.Now()
			_, err := answering(t, 429, 200).Get(ctx, Pods, "shop", "web")
			require.NoError(t, err)
			return time.Since(start)
		}
		assert.GreaterOrEqual(t, took(t.Context()), 30*time.Second)
		assert.Less(t, took(Urgent(t.Context())), time.Second)
	})
}

func TestAWatchWaitsOutABusyServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := answering(t, 429, 429, 429, 429, 429, 429, 403).Watch(t.Context(), Query{API: Pods}, "1", nil)
		status, _ := Status(err)
		assert.EqualValues(t, 403, status.Code)
	})
}
