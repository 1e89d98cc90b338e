package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// transportError is a request that got no whole answer.
type transportError struct {
	error
	// connected is false if the request failed before it had a connection.
	connected bool
}

func (e *transportError) Unwrap() error { return e.error }

// uncertainError is the last failure of a write that an earlier attempt may have carried out.
type uncertainError struct{ error }

func (e *uncertainError) Unwrap() error { return e.error }

// cacheInitializing reports whether the server has yet to fill its cache of a kind. That takes a moment
// for a new kind, and never ends for one whose conversion webhook is down.
func cacheInitializing(err error) bool {
	return apierrors.IsTooManyRequests(err) && strings.Contains(err.Error(), "storage is (re)initializing")
}

// overloaded reports whether the server asks for fewer requests.
func overloaded(err error) bool { return apierrors.IsTooManyRequests(err) && !cacheInitializing(err) }

// replyError is the error for a reply that is no success. It closes the body.
func replyError(response *http.Response) error {
	defer func() { _ = response.Body.Close() }()
	if location, err := response.Location(); err == nil && response.StatusCode < http.StatusBadRequest {
		return redirectError(response, location)
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status code is the answer even without it
	return statusError(response.StatusCode, response.Request.Method, body, retryAfterSeconds(response.Header))
}

// redirectError is the error for a redirect that checkRedirect did not follow.
func redirectError(response *http.Response, location *url.URL) error {
	shown := url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path} // a login page's query may hold a token
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure,
		Code:   int32(response.StatusCode),
		Reason: "Redirect",
		Message: fmt.Sprintf("%s %s was redirected (%d) to %s, where it would not be the same request "+
			"(hint: Put the API server's final address into the kubeconfig)", response.Request.Method, response.Request.URL.Path, response.StatusCode, &shown),
	}}
}

// retryAfterSeconds reads Retry-After, which is a number of seconds or a date. It returns 0 if there is none.
func retryAfterSeconds(header http.Header) int {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return max(int(seconds), 1)
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(int(min(time.Until(date), maxRetryAfter).Seconds()), 1)
	}
	return 0
}

func statusError(code int, method string, body []byte, retrySeconds int) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		const maxQuoted = 200
		text := strings.TrimSpace(string(body[:min(len(body), maxQuoted)]))
		return apierrors.NewGenericServerResponse(code, method, schema.GroupResource{}, "", text, retrySeconds, true)
	}
	if status.Code == 0 {
		status.Code = int32(code)
	}
	if retrySeconds > 0 {
		status.Details = cmp.Or(status.Details, &metav1.StatusDetails{})
		status.Details.RetryAfterSeconds = int32(retrySeconds)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// Status returns the server's answer if err is one.
func Status(err error) (metav1.Status, bool) {
	if failure, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return failure.ErrStatus, true
	}
	return metav1.Status{}, false
}

// transient reports whether the same request may well succeed in a moment.
func transient(err error) bool {
	status, answered := Status(err)
	if !answered {
		_, lost := errors.AsType[*transportError](err)
		return lost
	}
	// Two writes in one namespace can collide on the update of its ResourceQuota.
	quotaConflict := status.Reason == metav1.StatusReasonConflict && status.Details != nil && status.Details.Kind == "resourcequotas"
	return quotaConflict || status.Code >= http.StatusInternalServerError && !WebhookUnreachable(err)
}

// brokenConnection tells a connection that was made and then lost, which is worth retrying even
// before the first reply, from a cluster that cannot be reached at all.
func brokenConnection(err error) bool {
	lost, ok := errors.AsType[*transportError](err)
	// In TLS 1.3, a refused client certificate shows only once the connection is in use.
	if !ok || utilnet.IsTimeout(err) || strings.Contains(err.Error(), "remote error: tls:") {
		return false
	}
	return lost.connected || errors.Is(err, io.EOF) || utilnet.IsConnectionReset(err)
}

// WebhookUnreachable reports whether the server failed to call an admission or conversion webhook.
// A webhook that answered with a denial is not that.
func WebhookUnreachable(err error) bool {
	status, _ := Status(err)
	return strings.Contains(status.Message, "failed calling webhook") ||
		strings.Contains(status.Message, "failed calling admission webhook") ||
		ConversionFailed(err)
}

// Refused reports whether a failed write certainly changed nothing.
func Refused(err error) bool {
	status, answered := Status(err)
	_, uncertain := errors.AsType[*uncertainError](err)
	return answered && !uncertain && (status.Code < http.StatusInternalServerError || WebhookUnreachable(err))
}

// ServerSays quotes the server's message. Scripts match on this wording, which is kapp's.
func ServerSays(message string, reason metav1.StatusReason) string {
	return fmt.Sprintf("API server says: %s (reason: %s)", message, reason)
}

// Describe returns an error that matches err, worded by ServerSays if the server gave it.
func Describe(err error) error {
	if status, answered := Status(err); answered {
		return &describedError{text: ServerSays(err.Error(), status.Reason), cause: err}
	}
	return err
}

// describedError gives an error other words.
type describedError struct {
	text  string
	cause error
}

func (e *describedError) Error() string { return e.text }
func (e *describedError) Unwrap() error { return e.cause }

// ConversionFailed reports whether the server could not convert a custom resource to the version that was asked for.
func ConversionFailed(err error) bool {
	status, _ := Status(err)
	return strings.Contains(status.Message, "conversion webhook for")
}
