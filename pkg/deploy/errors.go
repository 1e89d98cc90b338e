package deploy

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/plan"
)

// ErrPlanChanged says that the approved plan is out of date. Nothing was written.
var ErrPlanChanged = errors.New("Another run changed the app after the plan was made, and the plan is no longer the same. Nothing was applied")

// RefusalError is a guard's refusal of a change that would destroy data. It wraps one of package
// guard's errors for each danger.
type RefusalError = guard.Refusal

// OwnershipError lists the objects of the input that belong to other apps.
type OwnershipError = plan.OwnershipError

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

func (e *LockedError) after(waited time.Duration) error {
	return &LockedError{Name: e.Name, Namespace: e.Namespace, Waited: waited}
}

// NotFoundError says that an app has no record.
type NotFoundError struct {
	Name, Namespace string
	// Elsewhere has the other namespaces in which an app has this name, where those were looked up.
	Elsewhere []string
}

func (e *NotFoundError) Error() string {
	text := e.Brief() + ": "
	if len(e.Elsewhere) > 0 {
		text += fmt.Sprintf(" (hint: found app '%s' in other namespaces: %s)", e.Name, strings.Join(e.Elsewhere, ", "))
	}
	return text
}

// Brief returns the error without hints.
func (e *NotFoundError) Brief() string {
	return fmt.Sprintf("App '%s' (namespace: %s) does not exist", e.Name, e.Namespace)
}
