package cluster

import (
	"context"
	"sync"
	"time"
)

const (
	// MaxInFlight is the most requests that one step, such as writing a plan's changes, has under way.
	MaxInFlight = 64
	// maxRequests is that of a whole client. It lets a list of every built-in kind go out at once, and
	// stays below the 100 streams that an API server allows on one connection, leaving room for watches.
	maxRequests = 88
)

// throttle limits the requests in flight. The limit halves when the server answers 429, and grows
// by one each time that four times the limit have been served.
type throttle struct {
	slots chan struct{}

	mu sync.Mutex
	// disabled counts the slots that are kept filled, to lower the limit.
	disabled int
	// toDisable counts the slots that will be disabled as their requests end.
	toDisable int
	// served counts the requests served since the limit last changed.
	served     int
	lastHalved time.Time
}

func newThrottle() *throttle { return &throttle{slots: make(chan struct{}, maxRequests)} }

// acquire takes a slot and returns the time at which it did.
func (t *throttle) acquire(ctx context.Context) (time.Time, error) {
	select {
	case t.slots <- struct{}{}:
		return time.Now(), nil
	case <-ctx.Done():
		return time.Time{}, context.Cause(ctx)
	}
}

// release gives back a slot. Overloaded says that its request was answered with 429.
func (t *throttle) release(acquired time.Time, overloaded bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	limit := maxRequests - t.disabled - t.toDisable
	switch {
	// A request sent before the last halving says nothing about the present limit.
	case overloaded && acquired.After(t.lastHalved):
		t.toDisable += limit / 2
		t.lastHalved = time.Now()
		t.served = 0
	case !overloaded && t.disabled > 0 && t.toDisable == 0:
		t.served++
		if t.served >= 4*limit {
			t.served = 0
			t.disabled--
			<-t.slots
		}
	}
	if t.toDisable > 0 {
		t.toDisable--
		t.disabled++
		return
	}
	<-t.slots
}
