package execute

import (
	"fmt"
	"slices"
	"time"
)

func (s *scheduler) retryLater(t *task, err error) {
	if t.retryErr == nil {
		s.retrying++
		t.retryingSince = time.Now()
	}
	t.retryErr = err
	if t.isNews(err.Error()) {
		s.emitFor(t, Event{Kind: Retrying, Text: err.Error()})
	}
	s.setState(t, backingOff)
	time.AfterFunc(t.backoff.Next(), func() {
		s.post(func() { s.enqueue(t) })
	})
}

// checkRetries looks, once a second, for writes that are retried in vain because of the app itself.
func (s *scheduler) checkRetries() {
	if s.retrying == 0 || s.stopping || time.Now().Before(s.nextRetryCheck) {
		return
	}
	s.nextRetryCheck = time.Now().Add(time.Second)
	s.getPastOwnWebhooks()
}

func (s *scheduler) applyTimeout() failure {
	t := s.tasks[slices.IndexFunc(s.tasks, func(t *task) bool { return t.retryErr != nil })]
	return failure{err: fmt.Errorf("Timed out waiting after %s: Last error: %s: %w", s.Options.ApplyTimeout, t.change, t.retryErr)}
}
