package cluster

import (
	"context"
	"strings"
)

type webhookRemedyKey struct{}

// WithWebhookRemedy returns a context whose requests call remedy when the server cannot reach a
// webhook. If that returns true, they are retried for a few seconds.
func WithWebhookRemedy(ctx context.Context, remedy func(ctx context.Context, refusal error) bool) context.Context {
	return context.WithValue(ctx, webhookRemedyKey{}, remedy)
}

func webhookRemedied(ctx context.Context, err error) bool {
	remedy, found := ctx.Value(webhookRemedyKey{}).(func(context.Context, error) bool)
	return found && WebhookUnreachable(err) && remedy(ctx, err)
}

// ConversionFailed reports whether the server could not convert a custom resource to the version that was asked for.
func ConversionFailed(err error) bool {
	status, _ := Status(err)
	return strings.Contains(status.Message, "conversion webhook for")
}
