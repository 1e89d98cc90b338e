package cluster

import (
	"context"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A remedy may clear away the cause of a refusal. If it returns true, the request is retried for a few seconds.
type remedy func(ctx context.Context, r *request, refusal error) bool

type remediesKey struct{}

func remediesOf(ctx context.Context) []remedy {
	remedies, _ := ctx.Value(remediesKey{}).([]remedy)
	return remedies
}

func withRemedy(ctx context.Context, added remedy) context.Context {
	return context.WithValue(ctx, remediesKey{}, append(slices.Clip(remediesOf(ctx)), added))
}

func remedied(ctx context.Context, r *request, refusal error) bool {
	return slices.ContainsFunc(remediesOf(ctx), func(try remedy) bool { return try(ctx, r, refusal) })
}

// WithWebhookRemedy returns a context whose requests call try when the server cannot reach a webhook,
// and are retried if that returns true.
func WithWebhookRemedy(ctx context.Context, try func(ctx context.Context, refusal error) bool) context.Context {
	return withRemedy(ctx, func(ctx context.Context, _ *request, refusal error) bool {
		return WebhookUnreachable(refusal) && try(ctx, refusal)
	})
}

// WithSecretQuotaRemedy is WithWebhookRemedy for a quota that has no room for a Secret in this namespace.
func WithSecretQuotaRemedy(ctx context.Context, namespace string, try func() bool) context.Context {
	return withRemedy(ctx, func(_ context.Context, r *request, refusal error) bool {
		creates := r.method == http.MethodPost && r.path == "/api/v1/namespaces/"+namespace+"/secrets" && !r.query.Has("dryRun")
		return creates && apierrors.IsForbidden(refusal) && strings.Contains(refusal.Error(), "exceeded quota") && try()
	})
}
