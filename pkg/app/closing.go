package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
)

func (e Ending) lockLost() bool {
	return errors.Is(e.Stopped, ErrLockLost) || errors.Is(e.Err, ErrLockLost)
}

func (e Ending) close(record Record) Record {
	if e.Err != nil && e.Stopped != nil {
		return record.Closed(false, Interrupted)
	}
	if e.RolledBack {
		return record.Closed(false, rolledBack)
	}
	return record.Closed(e.Err == nil, "")
}

// Finish sends its writes in one round. The record has the result, and the rest follows from it or is a
// cache, so it does not matter which of them a killed run leaves out.
func (r *recording) Finish(ctx context.Context, ending Ending) (Recorded, error) {
	_, enterErr := r.entered()
	closed := ending.close(r.lock.Record()).WithUsage(ending.Usage)
	recorded := Recorded{Metadata: closed.SpecJSON()}
	if ending.Err != nil {
		// kapp-controller cannot let go of an app in a Terminating namespace unless this names a namespace.
		recorded.Metadata = closed.WithUsage(ending.Usage.Join(r.opening.Usage)).SpecJSON()
	}
	if ending.lockLost() {
		r.lock.Forget()
		return recorded, cmp.Or(ending.Err, ending.Stopped)
	}
	if r.namespaceGoing.Load() && ending.Err != nil {
		_ = r.lock.Release(ctx, ending.close) // the record may have gone with its namespace by now
		return recorded, ending.Err
	}
	locked := r.underLock(ctx)
	_, _ = r.earlier() // it may write, which takes the lock
	err := parallel.All(
		func() error {
			publish(locked, closed, r.opening, ending) // under the lock, as it would overwrite a later run's
			return r.lock.Release(ctx, func(record Record) Record {
				record.Spec = closed.Spec
				return r.opening.withMasks(record, ending).withHooks(ending.Hooks).Summarized(ending.Inventory, Davit)
			})
		},
		func() error { return r.records.SaveChange(locked, closed, enterErr == nil) },
		func() (err error) {
			recorded.Trimmed, err = r.trim(locked, closed, ending.HistoryLimit)
			return err
		},
		func() error { return r.storeInventory(locked, closed, ending) },
	)
	return recorded, errors.Join(ending.Err, err)
}

// trim leaves the newest changes in the history, and returns how many went.
func (r *recording) trim(ctx context.Context, closed Record, keep int) (int, error) {
	if closed.Spec.LastChangeName != "" {
		keep--
	}
	earlier, err := r.earlier()
	keep = max(0, min(keep, len(earlier)))
	if err == nil && r.historyRemoved {
		err = r.records.saveEntries(ctx, closed, earlier[:keep])
	}
	if err == nil {
		err = r.records.DeleteEntries(ctx, earlier[keep:])
	}
	if apierrors.IsForbidden(err) {
		// As with kapp, a user may deploy who may not list or delete the history.
		r.noticef("The history was not trimmed: %s", err)
		return 0, nil
	}
	return len(earlier) - keep, err
}

func (o Opening) withMasks(record Record, ending Ending) Record {
	if o.ReplacesMasks && ending.Err == nil {
		return record.WithMasks(o.Masks)
	}
	return record.WithMoreMasks(o.Masks)
}

// storeInventory lets no refusal fail a run, as the inventory is a cache.
func (r *recording) storeInventory(ctx context.Context, record Record, ending Ending) error {
	return parallel.All(
		func() error {
			if err := r.records.WriteInventory(ctx, record, ending.Inventory, r.stored); err != nil {
				r.noticef("The inventory was not stored: %s", err)
			}
			return nil
		},
		func() error { return ending.beside(ctx, record) },
	)
}

// publish lets no refusal fail a run, as the InstallationOutput is a courtesy.
func publish(ctx context.Context, record Record, opening Opening, ending Ending) {
	if err := ending.Publisher.Publish(ctx, record, ending.Inventory); err != nil {
		opening.OnNotice(fmt.Sprintf("InstallationOutput '%s' (namespace: %s) was not updated: %s", record.Name, record.Namespace, err))
	}
}

func (r *recording) unpublish(ctx context.Context) {
	if err := r.opening.Publisher.Unpublish(ctx, r.found); err != nil {
		r.noticef("InstallationOutput '%s' (namespace: %s) is left to the garbage collector: %s", r.found.Name, r.found.Namespace, err)
	}
}

func (r *recording) RemoveHistory(ctx context.Context) error {
	earlier, err := r.earlier()
	if err == nil {
		r.historyRemoved = true
		err = r.records.DeleteEntries(r.underLock(ctx), earlier)
	}
	if r.namespaceGoing.Load() {
		return nil
	}
	return err
}

// Remove leaves to the garbage collector what the record owns and what cannot be deleted now.
func (r *recording) Remove(ctx context.Context, ending Ending) (Recorded, error) {
	if ending.lockLost() {
		return r.Finish(ctx, ending)
	}
	recorded := Recorded{Metadata: ending.close(r.lock.Record()).WithUsage(ending.Usage).SpecJSON()}
	locked := r.underLock(ctx)
	_, _ = r.entered() // so that it publishes nothing after this
	err := parallel.All(
		func() error {
			r.unpublish(locked) // under the lock, as a new app would have the same name for it
			return r.lock.Remove(locked)
		},
		func() error {
			_ = r.records.DeleteInventory(locked, r.stored)
			return nil
		},
		func() error { return ending.beside(locked, r.found) },
	)
	if err == nil || r.namespaceGoing.Load() {
		return recorded, nil
	}
	releaseErr := r.lock.Release(ctx, func(record Record) Record { return record.Closed(false, "").WithUsage(live.Usage{}) })
	return recorded, errors.Join(err, releaseErr)
}
