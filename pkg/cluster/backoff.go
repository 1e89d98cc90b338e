package cluster

import (
	"context"
	"time"
)

// Backoff gives the pauses between attempts: First, then twice as long each time, up to Max.
type Backoff struct {
	First, Max time.Duration

	last time.Duration
}

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.First), b.Max)
	return b.last
}

// Wait sleeps for the next pause, or returns the cause of the context's end.
func (b *Backoff) Wait(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Sleep waits for the duration, or returns the cause of the context's end.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
