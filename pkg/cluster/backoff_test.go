package cluster

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBackoffDoublesUpToItsMaximum(t *testing.T) {
	backoff := Backoff{First: 10, Max: 50}
	for _, want := range []time.Duration{10, 20, 40, 50, 50} {
		assert.Equal(t, want, backoff.Next())
	}
}

func TestBackoffEndsWithTheContext(t *testing.T) {
	cause := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	backoff := Backoff{First: time.Hour, Max: time.Hour}
	assert.Equal(t, cause, backoff.Wait(ctx))
}
