package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// How long a request is retried.
const (
	// faultTimeout is for a 5xx or a broken connection.
	faultTimeout = 5 * time.Second
	// overloadTimeout is for a 429.
	overloadTimeout = 5 * time.Minute
	// cacheTimeout is for a kind whose cache the server is filling, if the caller can do without it.
	cacheTimeout = 2 * time.Second
	// retryAfterCount is how many times a Retry-After is followed at least, as in client-go.
	retryAfterCount = 10
	// maxRetryAfter caps one pause, so that a run ends whatever a proxy asks for.
	maxRetryAfter = time.Minute
)

// retryState is what the earlier attempts of a request have used up.
type retryState struct {
	// firstFailure is when retrying began. A queue or a login before the first attempt does not count.
	firstFailure time.Time
	// firstFault is the start of the present series of faults without a Retry-After.
	firstFault time.Time
	// paused is the sum of the pauses, without their jitter.
	paused       time.Duration
	loginRenewed bool
}

// retry repeats an attempt for as long as it fails for a reason that passes.
func (c *Client) retry(ctx context.Context, r *request, attempt func() error) error {
	var state retryState
	backoff := Backoff{First: 20 * time.Millisecond, Max: time.Second}
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if state.firstFailure.IsZero() {
			state.firstFailure = time.Now()
		}
		again := c.shouldRetry(r, &state, err)
		if !again && time.Since(state.firstFailure) <= faultTimeout {
			again = remedied(ctx, r, err)
		}
		if !again {
			return err
		}
		pause := backoff.Next()
		if !urgent(ctx) && !cacheInitializing(err) {
			pause = max(pause, retryAfter(err))
		}
		state.paused += pause
		if time.Since(state.firstFailure)+pause > retryNoticeDelay {
			c.ReportWait(fmt.Sprintf("Retrying %s %s: %s", r.method, r.path, retryReason(err)))
		}
		if err := Sleep(ctx, pause+rand.N(pause/4)); err != nil {
			return err
		}
	}
}

// shouldRetry decides after a failed attempt. It updates the state, and marks a request that may have been carried out.
func (c *Client) shouldRetry(r *request, state *retryState, err error) bool {
	retrying := time.Since(state.firstFailure)
	withinRetryAfter := state.paused < retryAfterCount*retryAfter(err)
	switch {
	case apierrors.IsUnauthorized(err):
		renew := c.hasExecPlugin && !state.loginRenewed
		state.loginRenewed = true
		return renew
	case WebhookUnreachable(err):
		return false // the caller knows whether this run is about to repair the webhook
	case cacheInitializing(err) && r.once:
		return retrying <= cacheTimeout
	case apierrors.IsTooManyRequests(err):
		return retrying < overloadTimeout || withinRetryAfter
	case transient(err) && retryAfter(err) > 0:
		r.uncertain = true
		state.firstFault = time.Time{}
		return withinRetryAfter
	case brokenConnection(err), transient(err) && !r.once && c.hasAnswered():
		r.uncertain = true
		if state.firstFault.IsZero() {
			state.firstFault = time.Now()
		}
		return time.Since(state.firstFault) <= faultTimeout
	}
	return false
}

// hasAnswered tells a cluster that is down for a moment from a wrong address, which should fail at once.
func (c *Client) hasAnswered() bool { return c.clockOffset.Load() != nil }

// retryAfter returns the pause that the server asks for, or 0.
func retryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

// retryReason leaves out the server's message, which can quote a secret from the request.
func retryReason(err error) string {
	status, answered := Status(err)
	switch {
	case !answered:
		return err.Error()
	case cacheInitializing(err):
		return "the API server is still filling its cache of this kind"
	}
	return fmt.Sprintf("the API server answered %d %s", status.Code, http.StatusText(int(status.Code)))
}

// How long a wait lasts before it is reported.
const (
	retryNoticeDelay = 3 * time.Second
	loginNoticeDelay = 5 * time.Second
	replyNoticeDelay = 10 * time.Second
)

// ReportWait passes a text to Options.OnWait, unless another was passed a moment ago.
func (c *Client) ReportWait(text string) {
	if c.options.OnWait != nil {
		c.waitNotices.Do(func() { c.options.OnWait(text) })
	}
}

// reportWaitAfter reports a wait unless the timer is stopped first.
func (c *Client) reportWaitAfter(delay time.Duration, text string) *time.Timer {
	return time.AfterFunc(delay, func() { c.ReportWait(text) })
}
