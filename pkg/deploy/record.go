package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// recordingTime is how long the writes to the record go on after an interruption.
const recordingTime = 10 * time.Second

// undisturbed returns a context that ends recordingTime after its parent.
func undisturbed(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(recordingTime, func() { cancel(context.Cause(parent)) }) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// acquire takes the lock with the write that stores the edit, moving the record first if its name changes.
func (r *run) acquire(ctx context.Context, lost func(error), edit func(app.Record) app.Record) (err error) {
	// A write that is cut off could leave a lock that nobody releases.
	ctx, cancel := undisturbed(ctx)
	defer cancel()
	record := r.next
	if r.record.Stored() && r.record.Key() != record.Key() {
		if record, err = r.client.store.Move(ctx, r.record, record); err != nil {
			return err
		}
		if err := r.client.store.DeleteInventory(ctx, r.stored); err != nil {
			r.noticef("The old inventory is left to the garbage collector: %s", err)
		}
		if r.record.Name != record.Name {
			r.unpublish(ctx)
		}
		r.stored = r.stored.Detached()
	}
	r.lock, err = r.client.store.Acquire(ctx, edit(record), lost)
	return err
}

// open takes the lock, opens a change and widens the record to all that the run may create, in one
// write. The returned function waits for the history's entry, which is written beside the first changes.
func (r *run) open(ctx context.Context, lost func(error)) (func() (struct{}, error), error) {
	description, kept := "delete", false
	if !r.Deleting {
		summary := plan.Summarize(r.Changes)
		description, kept = "update: Op: "+summary.OpCounts()+" / Wait to: "+summary.WaitCounts(), r.options.History >= 0
	}
	widest := app.UsageOf(refsOf(r.Owned), r.plannedRefs()).Join(r.record.Usage())
	err := r.acquire(ctx, lost, func(record app.Record) app.Record {
		// Old values are on the cluster until the run has succeeded, so the old masks stay until then.
		return record.Opened(description, kept).WithUsage(widest).WithMoreMasks(r.config.UserMasksJSON())
	})
	if err != nil {
		return nil, err
	}
	opened := r.lock.Record()
	return parallel.Start(func() (struct{}, error) {
		ctx, cancel := undisturbed(ctx)
		defer cancel()
		if r.record.Spec.LastChange.Unfinished() {
			if err := r.client.store.SaveChange(ctx, r.record.Closed(false, app.Abandoned), true); err != nil {
				return struct{}{}, err
			}
		}
		err := r.client.store.SaveChange(ctx, opened, false)
		if r.publishes(false) {
			// Failing to write it is told once, at the end.
			_ = r.client.store.Publish(ctx, opened, app.Inventory{Resources: refsOf(r.Owned), Outputs: r.previousOutputs()})
		}
		return struct{}{}, err
	}), nil
}

// close records the run's result and releases the lock, or removes the app after a whole delete.
func (r *run) close(ctx context.Context, opening func() (struct{}, error), outcomes []execute.Outcome, runErr error) (*Result, error) {
	remark := ""
	if runErr != nil && ctx.Err() != nil {
		remark = app.Interrupted
	}
	ending := errors.Join(context.Cause(ctx), runErr)
	_, openErr := opening()
	ctx, cancel := undisturbed(ctx)
	defer cancel()
	stock := r.takeStock(ctx, outcomes, runErr)
	runErr = cmp.Or(runErr, stock.err)
	closed := r.lock.Record().Closed(runErr == nil, remark).WithUsage(stock.usage)
	result := r.result(stock, closed)
	switch {
	case errors.Is(ending, app.ErrLockLost):
		r.lock.Forget()
		return result, cmp.Or(runErr, ending)
	case r.recordGoing.Load() && runErr != nil:
		// The record may have gone with its namespace by now.
		_ = r.lock.Release(ctx, func(record app.Record) app.Record { return record.Closed(false, remark) })
		return result, runErr
	case r.Deleting && !r.Partial && runErr == nil:
		return result, r.removeApp(ctx)
	}
	historyErr := parallel.All(
		func() error { return r.client.store.SaveChange(ctx, closed, openErr == nil) },
		func() (err error) {
			result.Trimmed, err = r.client.store.Trim(ctx, closed, r.historyLimit(runErr))
			return err
		},
		func() error { return r.storeInventory(ctx, closed, stock) },
	)
	releaseErr := r.lock.Release(ctx, func(record app.Record) app.Record {
		record.Spec = closed.Spec
		return r.withMasks(record, runErr == nil).Summarized(stock.Inventory)
	})
	return result, errors.Join(runErr, cmp.Or(releaseErr, historyErr))
}

// withMasks drops mask rules only when a whole input that declares its own has been deployed: a
// Config that is left out by mistake must not bring the values into the open.
func (r *run) withMasks(record app.Record, succeeded bool) app.Record {
	if succeeded && !r.Partial && r.config.DeclaresMasks {
		return record.WithMasks(r.config.UserMasksJSON())
	}
	return record.WithMoreMasks(r.config.UserMasksJSON())
}

func (r *run) historyLimit(runErr error) int {
	const afterFailedDelete = 5
	if r.Deleting && !r.Partial && runErr != nil {
		return afterFailedDelete
	}
	return max(0, cmp.Or(r.options.History, DefaultHistory))
}

// storeInventory never fails a run: the inventory is a cache, and the InstallationOutput a courtesy.
func (r *run) storeInventory(ctx context.Context, record app.Record, stock stock) error {
	return parallel.All(func() error {
		if err := r.client.store.WriteInventory(ctx, record, stock.Inventory, r.stored); err != nil {
			r.noticef("The inventory was not stored: %s", r.Masker.ScrubError(err))
		}
		return nil
	}, func() error {
		r.publish(ctx, record, stock.Inventory)
		return nil
	})
}

// publishes reports whether the cluster has the definition of InstallationOutput, before or after the run.
func (r *run) publishes(after bool) bool {
	api := app.InstallationOutputs
	_, served := r.survey.catalog.Find(api.APIVersion, api.Kind)
	for _, change := range r.Changes {
		if obj := change.Object(); after && obj.GroupKind() == resource.CRD && resource.DefinedKind(obj) == api.GroupKind() {
			return !change.Removes()
		}
	}
	return served
}

func (r *run) publish(ctx context.Context, record app.Record, inventory app.Inventory) {
	if !r.publishes(true) {
		return
	}
	if err := r.client.store.Publish(ctx, record, inventory); err != nil {
		r.noticef("InstallationOutput '%s' (namespace: %s) was not updated: %s", record.Name, record.Namespace, r.Masker.ScrubError(err))
	}
}

func (r *run) unpublish(ctx context.Context) {
	if !r.publishes(false) {
		return
	}
	if err := r.client.store.Unpublish(ctx, r.record); err != nil {
		r.noticef("InstallationOutput '%s' (namespace: %s) is left to the garbage collector: %s", r.record.Name, r.record.Namespace, err)
	}
}

func (r *run) removeApp(ctx context.Context) error {
	err := parallel.All(
		func() error {
			_, err := r.client.store.Trim(ctx, r.record, 0)
			return err
		},
		func() error { return r.client.store.DeleteInventory(ctx, r.stored) },
		func() error {
			r.unpublish(ctx)
			return nil
		},
	)
	if err == nil {
		err = r.lock.Remove(ctx)
	}
	if err != nil && !r.recordGoing.Load() {
		return errors.Join(err, r.lock.Release(ctx, func(record app.Record) app.Record { return record.Closed(false, "").WithUsage(app.Usage{}) }))
	}
	return nil
}

// refresh is a deploy without changes. It writes only if what is stored about the app is out of date.
func (r *run) refresh(ctx context.Context) (*Result, error) {
	stock := r.takeStock(ctx, nil, nil)
	if stock.err != nil {
		return nil, stock.err
	}
	recorded := r.record.Usage()
	edit := func(record app.Record) app.Record { return r.withMasks(record.WithUsage(stock.usage), true) }
	outdated := r.withMasks(r.next, true).Differs(r.record) || recorded.Kinds == nil ||
		!slices.Equal(recorded.Join(app.Usage{}).Namespaces, stock.usage.Namespaces) || len(recorded.Join(stock.usage).Kinds) > len(recorded.Kinds)
	if r.stored.Current(r.record) {
		outdated = outdated || !slices.Equal(r.stored.Outputs, stock.Outputs) || !slices.Equal(slices.SortedFunc(slices.Values(r.stored.Resources), resource.Ref.Compare), stock.Resources)
	} else {
		outdated = outdated || len(stock.Outputs) > 0
	}
	if !outdated {
		r.publish(ctx, r.record, stock.Inventory)
		return r.result(stock, r.record), nil
	}
	if err := r.acquire(ctx, func(error) {}, edit); err != nil {
		return nil, err
	}
	ctx, cancel := undisturbed(ctx)
	defer cancel()
	err := errors.Join(
		r.storeInventory(ctx, r.lock.Record(), stock),
		r.lock.Release(ctx, func(record app.Record) app.Record { return record.Summarized(stock.Inventory) }),
	)
	if err != nil {
		err = fmt.Errorf("Recording app: %w", err)
	}
	return r.result(stock, r.lock.Record()), err
}
