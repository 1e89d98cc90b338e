package deploy

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/execute"
)

// workflow is the steps in which a deploy and a delete differ.
type workflow interface {
	// plan reads the cluster and makes the plan.
	plan(context.Context) (*Plan, error)
	// check refuses a plan that cannot be what was meant.
	check(*Plan) error
	apply(context.Context, *run) (*Result, error)
}

// obstacle is an error that goes away by itself, such as another run's lock.
type obstacle interface {
	error
	// notice says what is waited for.
	notice() string
	// after returns the error for having waited in vain.
	after(time.Duration) error
}

// errOvertaken says that another run began while the cluster was read. What that has written can
// make a sound plan look wrong, for example as if its resources were another app's.
var errOvertaken = errors.New("another run began while the cluster was read")

// planWhenFree makes a plan as soon as nothing is in its way.
func planWhenFree(ctx context.Context, w workflow, request Request) (*Plan, error) {
	timeout := cmp.Or(request.LockTimeout, execute.DefaultTimeout)
	deadline := time.Now().Add(timeout)
	backoff := cluster.Backoff{First: 50 * time.Millisecond, Max: time.Second}
	announced := ""
	for {
		p, err := w.plan(ctx)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx) // a wait script that was cut short would pass for one that failed
		}
		inTheWay, blocked := errors.AsType[obstacle](err)
		switch {
		case errors.Is(err, errOvertaken):
		case !blocked:
			return p, err
		case time.Now().After(deadline):
			return nil, inTheWay.after(timeout)
		case inTheWay.notice() != announced && request.OnNotice != nil:
			announced = inTheWay.notice()
			request.OnNotice(announced)
		}
		if err := backoff.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

func (c *Client) checkUnlocked(store app.Store, request Request) error {
	if record := store.Record(); record.Locked(c.cluster.Now()) && !request.DryRun {
		return &LockedError{Name: record.Name, Namespace: record.Namespace}
	}
	return nil
}

func (c *Client) overtaken(ctx context.Context, a App, read app.Store) bool {
	now, err := c.apps.Find(ctx, a)
	return err == nil && !now.Record().Spec.LastChange.StartedAt.Equal(read.Record().Spec.LastChange.StartedAt)
}
