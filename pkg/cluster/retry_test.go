package cluster

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// roundTripper stands in for a network, or for one of client-go's wrappers.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func serving(t *testing.T, options Options, handler http.HandlerFunc) *Client {
	t.Helper()
	options.REST = &rest.Config{Host: "http://127.0.0.1", Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		reply := httptest.NewRecorder()
		handler(reply, r)
		return reply.Result(), r.Context().Err()
	})}
	client, err := Connect(options)
	require.NoError(t, err)
	return client
}

func TestRetryAfterOnAServerFaultIsFollowedTenTimes(t *testing.T) {
	const detailed = `{"kind": "Status", "code": 503, "details": {"kind": "pods"}}`
	for _, test := range []struct {
		name, retryAfter, body string
		code                   int
		pause                  time.Duration
	}{
		{name: "seconds", code: 503, retryAfter: "5", pause: 5 * time.Second},
		{name: "another 5xx", code: 504, retryAfter: "2", pause: 2 * time.Second},
		{name: "a status with details", code: 503, retryAfter: "5", body: detailed, pause: 5 * time.Second},
		{name: "a distant date", code: 503, retryAfter: "Fri, 01 Jan 2100 00:00:00 GMT", pause: time.Minute},
		{name: "a day", code: 429, retryAfter: "86400", pause: time.Minute},
	} {
		for _, once := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				var sent []time.Time
				client := serving(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
					sent = append(sent, time.Now())
					w.Header().Set("Retry-After", test.retryAfter)
					w.WriteHeader(test.code)
					_, _ = io.WriteString(w, test.body)
				})
				_, err := client.List(t.Context(), Query{API: Pods, Once: once})
				require.Error(t, err)
				require.Len(t, sent, 11, test.name)
				assert.WithinRange(t, sent[1], sent[0].Add(test.pause), sent[0].Add(test.pause*5/4), test.name)
			})
		}
	}
}

func TestLongWaitsSayWhatTheyAreFor(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"Retrying GET /api/v1/namespaces/shop/pods/web: the API server answered 500 Internal Server Error": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "may quote a secret", http.StatusInternalServerError)
		},
		"Waiting for the API server to answer GET /api/v1/namespaces/shop/pods/web": func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Minute)
			_, _ = io.WriteString(w, "{}")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			said := make(chan string, 100)
			_, _ = serving(t, Options{OnWait: func(text string) { said <- text }}, handler).Get(t.Context(), Pods, "shop", "web")
			require.Len(t, said, 1)
			assert.Equal(t, want, <-said)
		})
	}
}

func TestACacheThatAConversionWebhookBlocksIsNotAwaited(t *testing.T) {
	requests := 0
	client := serving(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
		requests++
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"kind": "Status", "reason": "TooManyRequests", "message": "storage is (re)initializing: conversion webhook for a/v1 failed"}`)
	})
	_, err := client.List(t.Context(), Query{API: Pods})
	assert.True(t, WebhookUnreachable(err))
	assert.Equal(t, 1, requests)
}
