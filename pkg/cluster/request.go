package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	// requestTimeout is above the minute after which the server gives up by itself.
	requestTimeout = 2 * time.Minute
	// faultPatience bounds the retries after a server fault, overloadPatience those after a 429.
	faultPatience    = 5 * time.Second
	overloadPatience = 5 * time.Minute
	// cachePatience bounds the wait for the server's cache of a kind that the caller can do without.
	cachePatience = 2 * time.Second
)

type request struct {
	method, path string
	query        url.Values
	accept       string
	contentType  string
	body         []byte
	// header is sent in addition, and replyHeader is that of a successful reply.
	header, replyHeader http.Header
	// once turns off retries after server faults.
	once bool
	// decode reads a successful reply. The bytes are reused after it returns.
	decode func(reply []byte) error
	// uncertain is set once an attempt has failed in a way that leaves open whether it was carried out.
	uncertain bool
}

type urgentKey struct{}

// Urgent returns a context whose requests do not queue behind the client's others, nor pause for
// as long as a busy server asks. Renewing a lock must not wait for thousands of writes.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func urgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

// do sends a request, and sends it again while it fails for a reason that passes.
func (c *Client) do(ctx context.Context, r *request) error {
	err := c.retry(ctx, r, func() error { return c.attempt(ctx, r) })
	if err != nil && r.uncertain && r.method != http.MethodGet {
		return &uncertainError{err}
	}
	return err
}

func (c *Client) retry(ctx context.Context, r *request, attempt func() error) error {
	var firstFault time.Time
	start := time.Now()
	backoff := Backoff{First: 20 * time.Millisecond, Max: time.Second}
	mayRenew := c.hasExecPlugin
	for {
		err := attempt()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case apierrors.IsUnauthorized(err) && mayRenew:
			mayRenew = false
		case cacheInitializing(err) && r.once && time.Since(start) > cachePatience:
			return err
		case apierrors.IsTooManyRequests(err) && time.Since(start) < overloadPatience:
		case !r.once && transient(err) && c.clockOffset.Load() != nil || brokenConnection(err):
			r.uncertain = true
			if firstFault.IsZero() {
				firstFault = time.Now()
			} else if time.Since(firstFault) > faultPatience {
				return err
			}
		default:
			return err
		}
		delay := backoff.Next()
		if !urgent(ctx) && !cacheInitializing(err) {
			delay = max(delay, retryAfter(err))
		}
		if err := Sleep(ctx, delay+rand.N(delay/4)); err != nil {
			return err
		}
	}
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (c *Client) attempt(ctx context.Context, r *request) error {
	reply, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(reply)
	reply.Reset()
	if err := c.exchange(ctx, r, reply); err != nil || r.decode == nil {
		return err
	}
	if err := r.decode(reply.Bytes()); err != nil {
		return &transportError{fmt.Errorf("the reply to %s %s is incomplete or is not JSON", r.method, r.path), true}
	}
	return nil
}

// exchange holds one of the throttle's slots for as long as the server is at work.
func (c *Client) exchange(ctx context.Context, r *request, reply *bytes.Buffer) (err error) {
	if !urgent(ctx) {
		var acquired time.Time
		if acquired, err = c.throttle.acquire(ctx); err != nil {
			return err
		}
		defer func() { c.throttle.release(acquired, overloaded(err)) }()
		if err := c.rate.Wait(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if _, err := reply.ReadFrom(body); err != nil {
		return &transportError{fmt.Errorf("reading the reply to %s %s: %w", r.method, r.path, err), true}
	}
	return nil
}

// openStream is open for watches and logs, which take no slot. It waits out a busy server, and
// leaves server faults to the caller.
func (c *Client) openStream(ctx context.Context, r *request) (body io.ReadCloser, err error) {
	r.once = true
	err = c.retry(ctx, r, func() (err error) {
		body, err = c.open(ctx, r)
		return err
	})
	return body, err
}

// open sends a request once and returns the body of a successful reply.
func (c *Client) open(ctx context.Context, r *request) (io.ReadCloser, error) {
	target := r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	dialed := c.firstDial.await(ctx)
	defer dialed()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		connected.Store(true)
		dialed()
	}})
	message, err := http.NewRequestWithContext(ctx, r.method, c.base+target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	maps.Copy(message.Header, r.header)
	message.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.body != nil {
		message.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	}
	start := time.Now()
	response, err := c.http.Do(message)
	if err != nil {
		return nil, &transportError{err, connected.Load()}
	}
	c.note(response, r.method != http.MethodGet)
	if c.options.OnRequest != nil {
		c.options.OnRequest(fmt.Sprintf("%s %s %d (%s)", r.method, target, response.StatusCode, time.Since(start).Round(time.Microsecond)))
	}
	if response.StatusCode < http.StatusMultipleChoices {
		r.replyHeader = response.Header
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status code is the answer even without it
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return nil, statusError(response.StatusCode, r.method, body, seconds)
}

// note takes the server's time and warnings from a reply.
func (c *Client) note(response *http.Response, write bool) {
	var offset time.Duration
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		offset = time.Until(date) + time.Second/2
	}
	c.clockOffset.Store(&offset)
	if !write || c.options.OnWarning == nil {
		return
	}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		if _, repeated := c.warned.LoadOrStore(warning.Text, true); !repeated {
			c.options.OnWarning(warning.Text)
		}
	}
}
