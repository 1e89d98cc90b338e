package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

type request struct {
	method, path string
	query        url.Values
	accept       string
	contentType  string
	// header holds any further headers to send.
	header http.Header
	body   []byte
	// once turns off retries after a server fault, unless the server says when to come back.
	once bool
	// stream says that the reply may go on for ever.
	stream bool
	// decode reads a successful reply. The bytes are reused after it returns.
	decode func(reply []byte) error
	// decodeStream takes the place of decode for a reply that may be too large to hold.
	decodeStream func(reply io.Reader) error

	// replyHeader is set by a successful reply.
	replyHeader http.Header
	// uncertain is set once an attempt has failed in a way that leaves open whether it was carried out.
	uncertain bool
}

// target returns the path and the query.
func (r *request) target() string {
	if len(r.query) == 0 {
		return r.path
	}
	return r.path + "?" + r.query.Encode()
}

func (r *request) message(ctx context.Context, base string) (*http.Request, error) {
	message, err := http.NewRequestWithContext(ctx, r.method, base+r.target(), nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(message.Header, r.header)
	message.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.body == nil {
		return message, nil
	}
	message.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	message.ContentLength = int64(len(r.body))
	message.GetBody = func() (io.ReadCloser, error) {
		return checkedBody{content: bytes.NewReader(r.body), check: func() error { return checkWrite(ctx, r) }}, nil
	}
	message.Body, err = message.GetBody()
	return message, err
}

type urgentKey struct{}

// Urgent returns a context whose requests do not queue behind the client's others, nor pause for
// as long as a busy server asks. Renewing a lock must not wait for thousands of writes.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func urgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

// do sends a request, and sends it again while it fails for a reason that passes.
func (c *Client) do(ctx context.Context, r *request) error {
	err := c.retry(ctx, r, func() error { return c.doOnce(ctx, r) })
	if err != nil && r.uncertain && r.method != http.MethodGet {
		return &uncertainError{err}
	}
	return err
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (c *Client) doOnce(ctx context.Context, r *request) error {
	if r.decodeStream != nil {
		return c.streamOnce(ctx, r)
	}
	reply, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(reply)
	reply.Reset()
	err := c.readReply(ctx, r, func(body io.Reader) error {
		_, err := reply.ReadFrom(body)
		return err
	})
	if err != nil || r.decode == nil {
		return err
	}
	if err := r.decode(reply.Bytes()); err != nil {
		return r.undecodable()
	}
	return nil
}

func (c *Client) streamOnce(ctx context.Context, r *request) error {
	var decodeErr error
	err := c.readReply(ctx, r, func(body io.Reader) error {
		decodeErr = r.decodeStream(bufio.NewReaderSize(body, 32<<10))
		// Reading to the end frees the connection, and tells a broken one from bad JSON.
		_, err := io.Copy(io.Discard, body)
		return err
	})
	if err == nil && decodeErr != nil {
		return r.undecodable()
	}
	return err
}

func (r *request) undecodable() error {
	return &transportError{error: fmt.Errorf("the reply to %s %s is incomplete or is not JSON", r.method, r.path), connected: true}
}

// readReply sends a request once, and holds one of the throttle's slots until the reply has been read.
func (c *Client) readReply(ctx context.Context, r *request, read func(body io.Reader) error) (err error) {
	if !urgent(ctx) {
		acquired, acquireErr := c.throttle.acquire(ctx)
		if acquireErr != nil {
			return acquireErr
		}
		defer func() { c.throttle.release(acquired, overloaded(err)) }()
		if err := c.rate.Wait(ctx); err != nil {
			return err
		}
	}
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if err := read(body); err != nil {
		return &transportError{error: fmt.Errorf("reading the reply to %s %s: %w", r.method, r.path, err), connected: true}
	}
	return nil
}

// openStream is open for watches and logs, which take no slot. It waits out a busy server, and
// leaves server faults to the caller.
func (c *Client) openStream(ctx context.Context, r *request) (body io.ReadCloser, err error) {
	r.once = true
	r.stream = true
	err = c.retry(ctx, r, func() (err error) {
		body, err = c.open(ctx, r)
		return err
	})
	return body, err
}

// open sends a request once and returns the body of a successful reply.
func (c *Client) open(ctx context.Context, r *request) (io.ReadCloser, error) {
	start := time.Now()
	response, err := (&attempt{client: c, request: r}).send(ctx)
	if err != nil {
		return nil, err
	}
	c.recordClock(response)
	c.recordRoundTrip(time.Since(start))
	if r.method != http.MethodGet {
		c.reportWarnings(response)
	}
	if c.options.OnRequest != nil {
		c.options.OnRequest(fmt.Sprintf("%s %s %d (%s)", r.method, r.target(), response.StatusCode, time.Since(start).Round(time.Microsecond)))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, replyError(response)
	}
	r.replyHeader = response.Header
	return response.Body, nil
}

func (c *Client) recordClock(response *http.Response) {
	var offset time.Duration
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		offset = time.Until(date) + time.Second/2 // Date is rounded down to a second
	}
	c.clockOffset.Store(&offset)
}

// recordRoundTrip may lose one of two replies that come at once, which the next ones make up for.
func (c *Client) recordRoundTrip(took time.Duration) {
	if shortest := c.RoundTrip(); shortest == 0 || took < shortest {
		c.roundTrip.Store(int64(took))
	}
}

// RoundTrip returns the shortest time in which the server has answered, or zero if it has not yet.
func (c *Client) RoundTrip() time.Duration { return time.Duration(c.roundTrip.Load()) }

func (c *Client) reportWarnings(response *http.Response) {
	if c.options.OnWarning == nil {
		return
	}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		if _, repeated := c.warned.LoadOrStore(warning.Text, true); !repeated {
			c.options.OnWarning(warning.Text)
		}
	}
}
