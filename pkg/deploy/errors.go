package deploy

import (
	"errors"
	"fmt"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/revision"
	"github.com/davit-deploy/davit/pkg/source"
	"github.com/davit-deploy/davit/pkg/validate"
)

// ErrPlanChanged says that the approved plan is out of date. Nothing was written.
var ErrPlanChanged = errors.New("Another run changed the app after the plan was made, and the plan is no longer the same. Nothing was applied")

// ErrNoInput says that a request names no source of manifests, and ErrEmptyInput that its sources hold none.
var (
	ErrNoInput    = input.ErrNone
	ErrEmptyInput = input.ErrEmpty
)

// RefusalError is a guard's refusal of a change that would destroy data. It wraps one of package
// guard's errors for each danger.
type RefusalError = guard.Refusal

// OwnershipError lists the objects of the input that belong to other apps.
type OwnershipError = plan.OwnershipError

// NotFoundError says that an app has no record.
type NotFoundError = app.NotFoundError

// InputError is a refusal of input that cannot be what was meant: a stream that looks cut off, a
// misspelt field, or a write that the server will reject.
type InputError = validate.Error

// RenderError says that Helm or kustomize is missing or has failed.
type RenderError = source.RenderError

// MissingValuesError says that a rollback needs masked values which the cluster no longer has.
type MissingValuesError = revision.MissingValuesError

// LockedError says that another run holds the app's lock.
type LockedError struct {
	Name, Namespace string
	// Waited is how long the lock was waited for.
	Waited time.Duration
}

func (e *LockedError) Error() string {
	if e.Waited == 0 {
		return fmt.Sprintf("App '%s' (namespace: %s) is being changed by another run", e.Name, e.Namespace)
	}
	return fmt.Sprintf("Timed out after %s waiting for %s", e.Waited, e.awaited())
}

func (e *LockedError) awaited() string {
	return fmt.Sprintf("another run on app '%s' (namespace: %s) to finish", e.Name, e.Namespace)
}

func (e *LockedError) notice() string {
	return fmt.Sprintf("Waiting for %s (if it has died, its lock ends within %s)", e.awaited(), app.LockLifetime)
}

func (e *LockedError) after(waited time.Duration) error {
	return &LockedError{Name: e.Name, Namespace: e.Namespace, Waited: waited}
}
