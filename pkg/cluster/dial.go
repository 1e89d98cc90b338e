package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// firstDial lets one request make the connection that HTTP/2 then shares. Left alone, each of a
// command's first requests would make its own TLS handshake, and all but one would be thrown away.
type firstDial struct {
	begun atomic.Bool
	done  chan struct{}
}

// await returns at once for the first request, which calls the result when it has a connection or has failed.
func (d *firstDial) await(ctx context.Context) (dialed func()) {
	if d.begun.CompareAndSwap(false, true) {
		return sync.OnceFunc(func() { close(d.done) })
	}
	select {
	case <-d.done:
	case <-ctx.Done():
	case <-time.After(time.Second): // a cluster that does not answer should time out once, not twice
	}
	return func() {}
}
