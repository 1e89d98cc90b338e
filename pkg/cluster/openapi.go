package cluster

import (
	"bytes"
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// OpenAPI returns the OpenAPI v3 document of an API version, and its ETag. The document is nil if its
// ETag is still the known one. Both are empty if the server publishes none.
func (c *Client) OpenAPI(ctx context.Context, apiVersion, knownETag string) (content []byte, etag string, err error) {
	r := &request{method: http.MethodGet, path: "/openapi/v3" + versionPath(apiVersion), decode: func(reply []byte) error {
		content = bytes.Clone(reply)
		return nil
	}}
	if knownETag != "" {
		r.header = http.Header{"If-None-Match": {knownETag}}
	}
	err = c.do(ctx, r)
	status, _ := Status(err)
	switch {
	case status.Code == http.StatusNotModified:
		return nil, knownETag, nil
	case apierrors.IsNotFound(err):
		return nil, "", nil
	case err != nil:
		return nil, "", err
	}
	return content, r.replyHeader.Get("ETag"), nil
}
