package harness

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// Proxy is an Env whose commands reach the API server through a relay that records requests and injects faults.
//
//	p := h.Proxy()
//	p.Inject(harness.Status(503), harness.Writes, harness.Nth(3))
//	p.Davit("deploy", ...).OK()
//	assert.Len(t, p.Requests(harness.Writes), 5)
type Proxy struct {
	*Env

	upstream   http.Handler
	mu         sync.Mutex
	requests   []Request
	injections []*Injection
}

// Request is one request that a client sent.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Header http.Header
	Body   string
}

// String returns the method, path and query.
func (r Request) String() string {
	return strings.TrimSuffix(r.Method+" "+r.Path+"?"+r.Query.Encode(), "?")
}

// Injection is a fault in waiting.
type Injection struct {
	fault Fault
	when  []Match
	hits  atomic.Int64
}

// Hits returns how many requests have met the fault.
func (i *Injection) Hits() int { return int(i.hits.Load()) }

// Proxy starts a proxy with this Env's rights. It speaks TLS and HTTP/2, and streams watches and logs.
func (h *Env) Proxy() *Proxy {
	h.t.Helper()
	target, err := url.Parse(h.Cluster.Server)
	require.NoError(h.t, err)
	transport := &http.Transport{TLSClientConfig: h.Cluster.TLS(), ForceAttemptHTTP2: true, DisableCompression: true}
	quiet := log.New(io.Discard, "", 0) // broken connections are the point
	p := &Proxy{upstream: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}

	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.EnableHTTP2, server.TLS, server.Config.ErrorLog = true, h.Cluster.TLS(), quiet
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, peerKey{}, peer{conn, p})
	}
	access := h.access
	access.Server = "https://" + server.Listener.Addr().String()
	p.Env = h.with(access)
	server.StartTLS()
	h.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// Inject applies a fault to each request that passes all the matches. They are tried from left to right, so
// (Writes, Nth(3)) is the third write. A request meets faults in the order of their injection.
func (p *Proxy) Inject(fault Fault, when ...Match) *Injection {
	p.mu.Lock()
	defer p.mu.Unlock()
	injection := &Injection{fault: fault, when: when}
	p.injections = append(p.injections, injection)
	return injection
}

// Requests returns the requests so far that pass all the matches, in order of arrival.
func (p *Proxy) Requests(matches ...Match) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r Request) bool { return !matchAll(matches, r) })
}

// Clear forgets the requests and removes the faults.
func (p *Proxy) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests, p.injections = nil, nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	handler := p.upstream
	for _, fault := range slices.Backward(p.record(Request{r.Method, r.URL.Path, r.URL.Query(), r.Header.Clone(), string(body)})) {
		next := handler
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault(w, r, next) })
	}
	handler.ServeHTTP(w, r)
}

// record notes a request and returns the faults that it is to meet.
func (p *Proxy) record(request Request) []Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, request)
	var faults []Fault
	for _, injection := range p.injections {
		if matchAll(injection.when, request) {
			injection.hits.Add(1)
			faults = append(faults, injection.fault)
		}
	}
	return faults
}

// peer is what a fault needs to reach the client behind a request.
type peer struct {
	conn  net.Conn
	proxy *Proxy
}

type peerKey struct{}

func peerOf(r *http.Request) peer { return r.Context().Value(peerKey{}).(peer) }
