package cluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// round takes every free slot, gives them all back, and returns how many there were.
func round(limit *throttle, shed bool) int {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var taken []time.Time
	for at, err := limit.acquire(ctx); err == nil; at, err = limit.acquire(ctx) {
		taken = append(taken, at)
	}
	for _, at := range taken {
		limit.release(at, shed)
	}
	time.Sleep(time.Second)
	return len(taken)
}

func TestTheThrottleHalvesOnceARoundAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := newThrottle()
		for _, want := range []int{88, 44, 22, 11, 6, 3, 2, 1, 1} {
			assert.Equal(t, want, round(limit, true))
		}
		bound := 1
		for range 5 * maxRequests {
			next := round(limit, false)
			assert.Contains(t, []int{bound, bound + 1}, next)
			bound = next
		}
		assert.Equal(t, maxRequests, bound)
	})
}
