package readiness

import "time"

// Timers remember, from one call of Judge.State to the next, since when something has been seen to
// hold. They go by the local clock alone: a timestamp in a status is optional, and its clock may be off.
// The zero value is ready for use, for one object.
type Timers struct {
	previous, current map[string]time.Time
}

// nextRound stops the timers that the last call did not ask for.
func (t *Timers) nextRound() {
	t.previous = t.current
	t.current = nil
}

// deadline returns when the named thing will have held for that long without a break.
// It is zero at plan time.
func (c Context) deadline(name string, timeout time.Duration) time.Time {
	if c.Timers == nil {
		return time.Time{}
	}
	since, running := c.Timers.previous[name]
	if !running {
		since = c.Now
	}
	if c.Timers.current == nil {
		c.Timers.current = map[string]time.Time{}
	}
	c.Timers.current[name] = since
	return since.Add(timeout)
}

// earliest returns the earlier of two times, of which a zero one is never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
