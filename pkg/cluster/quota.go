package cluster

import (
	"context"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

type quotaRemedyKey struct{}

type quotaRemedy struct {
	path  string
	apply func() bool
}

// WithSecretQuotaRemedy returns a context whose requests call remedy when a quota has no room for a
// Secret in this namespace. If that returns true, they are retried for a few seconds.
func WithSecretQuotaRemedy(ctx context.Context, namespace string, remedy func() bool) context.Context {
	return context.WithValue(ctx, quotaRemedyKey{}, quotaRemedy{path: "/api/v1/namespaces/" + namespace + "/secrets", apply: remedy})
}

func quotaRemedied(ctx context.Context, r *request, err error) bool {
	remedy, found := ctx.Value(quotaRemedyKey{}).(quotaRemedy)
	creates := found && r.method == http.MethodPost && r.path == remedy.path && !r.query.Has("dryRun")
	return creates && apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") && remedy.apply()
}
