package execute

import (
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// retryable marks the failure of an operation that can succeed once something else is ready.
type retryable struct{ error }

func (r retryable) Unwrap() error { return r.error }

// requestError is a failed request. Its text holds no masked value.
type requestError struct {
	text  string
	cause error
}

func (e *requestError) Error() string { return e.text }
func (e *requestError) Unwrap() error { return e.cause }

func (e *Executor) apiError(verb string, obj *resource.Object, err error) error {
	text := e.scrub(err.Error())
	var advice string
	if status, answered := cluster.Status(err); answered {
		message := status.Message
		if verb == "Updating" && apierrors.IsInvalid(err) && immutable.MatchString(message) {
			message = withoutDumps(status)
			advice = "\n" + plan.ReplaceAdvice
		}
		text = cluster.ServerSays(e.scrub(message), status.Reason)
	}
	return &requestError{text: fmt.Sprintf("%s resource %s: %s%s", verb, obj, text, advice), cause: err}
}

var (
	immutable = regexp.MustCompile(`immutable|may not (be )?change|cannot (be )?change|updates to .* are forbidden|self == oldSelf`)
	longValue = regexp.MustCompile(`(?s)^Invalid value: .{120,}: (field is immutable.*)$`)
)

// withoutDumps drops the pages of Pod spec that the server quotes when a template is immutable.
func withoutDumps(status metav1.Status) string {
	message := status.Message
	for _, cause := range causes(status) {
		if match := longValue.FindStringSubmatch(cause.Message); match != nil {
			message = strings.Replace(message, cause.Message, match[1], 1)
		}
	}
	return message
}

func causes(status metav1.Status) []metav1.StatusCause {
	if status.Details == nil {
		return nil
	}
	return status.Details.Causes
}

// failed describes a failed request, and notes whether it may have been carried out all the same.
func (w *writer) failed(verb string, err error) error {
	w.outcome.Uncertain = w.outcome.Uncertain || verb != "Getting" && !cluster.Refused(err)
	described := w.apiError(verb, w.subject, err)
	if advice := w.keptFieldsAdvice(err); advice != "" {
		return fmt.Errorf("%w\n%s", described, advice)
	}
	if cluster.WebhookUnreachable(err) || w.awaitsController(err) {
		return retryable{described}
	}
	return described
}

// awaitsController reports whether a refusal lasts only until the cluster has caught up with
// an earlier write: a new CRD, a new namespace's default account, a new quota.
func (w *writer) awaitsController(err error) bool {
	status, _ := cluster.Status(err)
	if apierrors.IsNotFound(err) {
		return !w.served && (status.Details == nil || status.Details.Kind != "namespaces")
	}
	return apierrors.IsForbidden(err) &&
		(strings.Contains(status.Message, `serviceaccount "default" not found`) || strings.Contains(status.Message, "status unknown for quota"))
}
