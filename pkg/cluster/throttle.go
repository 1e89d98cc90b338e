package cluster

import (
	"context"
	"sync"
	"time"
)

// MaxInFlight is the most requests that a client has under way. It stays below the 100 streams
// that an API server allows on one connection, leaving room for watches.
const MaxInFlight = 64

// throttle bounds the requests in flight. The bound halves when the server sheds load, and grows
// again by one for every four rounds of requests that it serves.
type throttle struct {
	slots chan struct{}

	mu sync.Mutex
	// withheld slots are kept out of use; owed more will be as they come free.
	withheld, owed int
	served         int
	lastCut        time.Time
}

func newThrottle() *throttle { return &throttle{slots: make(chan struct{}, MaxInFlight)} }

// acquire takes a slot and returns the time at which it did.
func (t *throttle) acquire(ctx context.Context) (time.Time, error) {
	select {
	case t.slots <- struct{}{}:
		return time.Now(), nil
	case <-ctx.Done():
		return time.Time{}, context.Cause(ctx)
	}
}

func (t *throttle) release(acquired time.Time, shed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	bound := MaxInFlight - t.withheld - t.owed
	switch {
	// Requests sent before the last cut say nothing about the bound that it set.
	case shed && acquired.After(t.lastCut):
		t.owed += bound / 2
		t.lastCut, t.served = time.Now(), 0
	case !shed && t.withheld > 0 && t.owed == 0:
		if t.served++; t.served >= 4*bound {
			t.served = 0
			t.withheld--
			<-t.slots
		}
	}
	if t.owed > 0 {
		t.owed--
		t.withheld++
		return
	}
	<-t.slots
}
