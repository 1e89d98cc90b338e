package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// requestTimeout is above the minute after which the server gives up by itself.
const requestTimeout = 2 * time.Minute

var errNoReply = fmt.Errorf("no reply within %s: %w", requestTimeout, os.ErrDeadlineExceeded)

// attempt is one sending of a request. It travels in the context through client-go's wrappers,
// which get the credentials, to innerTransport. So a slow login is not on the request's clock.
type attempt struct {
	client  *Client
	request *request
	// loginNotice runs while client-go's wrappers have the request. It is nil without an exec plugin.
	loginNotice *time.Timer
	connected   atomic.Bool
}

type attemptKey struct{}

// send returns the reply, whatever its status.
func (a *attempt) send(ctx context.Context) (*http.Response, error) {
	message, err := a.request.message(context.WithValue(ctx, attemptKey{}, a), a.client.base)
	if err != nil {
		return nil, err
	}
	do := a.client.http.Do
	if a.client.hasExecPlugin {
		a.loginNotice = a.client.reportWaitAfter(loginNoticeDelay, "Waiting for the kubeconfig's credential plugin")
		defer a.loginNotice.Stop()
		do = a.doInBackground
	}
	response, err := do(message)
	if err == nil {
		return response, nil
	}
	if err := checkWrite(ctx, a.request); err != nil {
		return nil, err
	}
	return nil, &transportError{error: err, connected: a.connected.Load()}
}

// doInBackground is http.Client.Do that returns when the context ends. client-go waits for a
// credential plugin regardless of it.
func (a *attempt) doInBackground(message *http.Request) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	ended := message.Context().Done()
	results := make(chan result)
	go func() {
		response, err := a.client.http.Do(message)
		select {
		case results <- result{response, err}:
		case <-ended:
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case r := <-results:
		return r.response, r.err
	case <-ended:
		return nil, context.Cause(message.Context())
	}
}

// innerTransport is below client-go's wrappers, and above the connection.
type innerTransport struct{ next http.RoundTripper }

func (t innerTransport) RoundTrip(message *http.Request) (*http.Response, error) {
	a, ours := message.Context().Value(attemptKey{}).(*attempt)
	if !ours {
		return t.next.RoundTrip(message)
	}
	if a.loginNotice != nil {
		a.loginNotice.Stop()
	}
	dialed := a.client.firstDial.await(message.Context())
	defer dialed()
	if err := checkWrite(message.Context(), a.request); err != nil {
		return nil, err
	}
	ctx, finish := a.startClock(message.Context())
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		a.connected.Store(true)
		dialed()
	}})
	response, err := t.next.RoundTrip(message.WithContext(ctx))
	if err != nil {
		defer finish()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	response.Request = message
	response.Body = closeHook{ReadCloser: response.Body, after: finish}
	if response.StatusCode == http.StatusUnauthorized && a.loginNotice != nil {
		a.loginNotice.Reset(loginNoticeDelay) // client-go now runs the plugin again
	}
	return response, nil
}

// startClock limits the time until the reply has been read, and reports a slow one. A stream has no limit.
func (a *attempt) startClock(ctx context.Context) (_ context.Context, finish func()) {
	if a.request.stream {
		return ctx, func() {}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoReply)
	notice := a.client.reportWaitAfter(replyNoticeDelay, "Waiting for the API server to answer "+a.request.method+" "+a.request.path)
	return ctx, func() {
		notice.Stop()
		cancel()
	}
}

type closeHook struct {
	io.ReadCloser
	after func()
}

func (c closeHook) Close() error {
	defer c.after()
	return c.ReadCloser.Close()
}

// checkRedirect follows a redirect only if it leads to the same request at another address. Go
// would repeat a write as a GET after a 301, 302 or 303, and take the reply for the write's. A
// redirect that drops the query would turn a dry run into a write, and one to a login page could
// make an object seem to be gone.
func checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	a, ours := next.Context().Value(attemptKey{}).(*attempt)
	if !ours || len(via) >= maxRedirects || next.Method != a.request.method {
		return http.ErrUseLastResponse
	}
	if !strings.HasSuffix(strings.TrimSuffix(next.URL.EscapedPath(), "/"), a.request.path) {
		return http.ErrUseLastResponse
	}
	query := next.URL.Query()
	for name, values := range a.request.query {
		if !slices.Equal(query[name], values) {
			return http.ErrUseLastResponse
		}
	}
	return nil
}

type writeCheckKey struct{}

// WithWriteCheck returns a context whose writes fail with check's error, if it has one. It is asked
// at the last moment: after every queue, login and pause between retries, and as the body is sent.
func WithWriteCheck(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, writeCheckKey{}, check)
}

func checkWrite(ctx context.Context, r *request) error {
	check, found := ctx.Value(writeCheckKey{}).(func() error)
	if !found || r.method == http.MethodGet {
		return nil
	}
	return check()
}

// checkedBody is the body of a write. The server does nothing without all of it, so a check here
// also covers the wait for a connection.
type checkedBody struct {
	content *bytes.Reader
	check   func() error
}

func (b checkedBody) Read(buffer []byte) (int, error) {
	if err := b.check(); err != nil {
		return 0, err
	}
	return b.content.Read(buffer)
}

func (checkedBody) Close() error { return nil }
