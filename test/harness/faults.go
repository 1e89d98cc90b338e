package harness

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

// Fault handles a request in the proxy. Calling next sends it on to the API server.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

var statusReasons = map[int]string{
	http.StatusUnauthorized:        "Unauthorized",
	http.StatusForbidden:           "Forbidden",
	http.StatusNotFound:            "NotFound",
	http.StatusConflict:            "Conflict",
	http.StatusGone:                "Expired",
	http.StatusTooManyRequests:     "TooManyRequests",
	http.StatusInternalServerError: "InternalError",
	http.StatusServiceUnavailable:  "ServiceUnavailable",
	http.StatusGatewayTimeout:      "Timeout",
}

func statusBody(code int) string {
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message":"injected fault: %s","reason":%q,"code":%d}`,
		http.StatusText(code), statusReasons[code], code)
}

// Status answers with an API error in the server's place. A 429 asks for a retry after one second.
// Status(410) on LaterPages is an expired continue token.
func Status(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(code)
		fmt.Fprint(w, statusBody(code))
	}
}

// ExpireWatch answers a watch with the 410 event that says its resource version is too old.
func ExpireWatch(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"type":"ERROR","object":%s}`+"\n", statusBody(http.StatusGone))
}

// ResetBefore resets the connection, with every request on it, and this one never reaches the server.
func ResetBefore(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	conn := peerOf(r).conn.(*tls.Conn).NetConn().(*net.TCPConn)
	_ = conn.SetLinger(0) // it may be closed already
	_ = conn.Close()
}

// ResetAfter lets the server carry the request out, then resets the connection in place of the reply.
func ResetAfter(w http.ResponseWriter, r *http.Request, next http.Handler) {
	afterLanding(w, r, next, ResetBefore)
}

// KillBefore sends SIGKILL to the proxy's running commands, and the request never reaches the server.
func KillBefore(w http.ResponseWriter, r *http.Request, next http.Handler) {
	peerOf(r).proxy.clients.signal(os.Kill)
	ResetBefore(w, r, next)
}

// KillAfter lets the server carry the request out, then sends SIGKILL in place of the reply.
func KillAfter(w http.ResponseWriter, r *http.Request, next http.Handler) {
	afterLanding(w, r, next, KillBefore)
}

// Signal sends a signal to the proxy's running commands, and then passes the request on.
func Signal(signal os.Signal) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		peerOf(r).proxy.clients.signal(signal)
		next.ServeHTTP(w, r)
	}
}

func afterLanding(w http.ResponseWriter, r *http.Request, next http.Handler, then Fault) {
	next.ServeHTTP(&lostReply{header: http.Header{}, landed: func() { then(w, r, next) }}, r)
}

// lostReply calls landed when the server answers, and passes nothing on.
type lostReply struct {
	header http.Header
	landed func()
}

func (l *lostReply) Header() http.Header       { return l.header }
func (l *lostReply) WriteHeader(int)           { l.landed() }
func (l *lostReply) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

// CutBody passes on the status and the start of the body, then breaks the reply off.
func CutBody(w http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(cutReply{w}, r)
}

// cutReply fails its first write halfway, at which the relay aborts the stream.
type cutReply struct{ http.ResponseWriter }

func (c cutReply) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c cutReply) Write(data []byte) (int, error) {
	n, err := c.ResponseWriter.Write(data[:len(data)/2])
	return n, cmp.Or(err, http.NewResponseController(c.ResponseWriter).Flush(), io.ErrShortWrite)
}

// Delay adds a round-trip time.
func Delay(roundTrip time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-time.After(roundTrip):
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Before runs an action while the request is held back, to stage a race or to pause a client.
// The action is not on the test's goroutine, so it checks with assert, not require.
func Before(action func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		action()
		next.ServeHTTP(w, r)
	}
}

// PageSize shrinks the pages of lists that ask for pages, so that a few objects need continue tokens.
func PageSize(items int) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if query := r.URL.Query(); query.Has("limit") {
			query.Set("limit", strconv.Itoa(items))
			r.URL.RawQuery = query.Encode()
		}
		next.ServeHTTP(w, r)
	}
}

// HideAggregatedDiscovery makes the server answer /api and /apis as one without aggregated discovery does.
func HideAggregatedDiscovery(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if r.URL.Path == "/api" || r.URL.Path == "/apis" {
		r.Header.Set("Accept", "application/json")
	}
	next.ServeHTTP(w, r)
}
