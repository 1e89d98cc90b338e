package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// recording is the Recording of a named app.
type recording struct {
	records Records
	opening Opening
	// found is the record as the plan read it.
	found Record
	lock  *Lock
	// stored is the inventory that the next one overwrites.
	stored Inventory
	// entered waits for the change's entry in the history, which is written beside the run's first writes.
	entered func() (struct{}, error)
	// history waits for the entries that Remove deletes.
	history        func() ([]Entry, error)
	namespaceGoing atomic.Bool
}

// Begin takes the lock, opens a change and widens the record to all that the run may create, in one
// write. A run that is killed at any later point leaves nothing untracked.
func (s NamedStore) Begin(ctx context.Context, opening Opening) (Recording, error) {
	usage := opening.Usage.Join(s.found.Usage())
	r, err := s.acquire(ctx, opening, func(record Record) Record {
		// Old values are on the cluster until the run has succeeded, so the old masks stay until then.
		return record.Opened(opening.Description, opening.KeepInHistory).WithUsage(usage).WithMoreMasks(opening.Masks).withHooks(opening.Hooks)
	})
	if err != nil {
		return nil, err
	}
	opened := r.lock.Record()
	r.entered = parallel.Start(func() (struct{}, error) { return struct{}{}, r.enter(ctx, opened) })
	if opening.Removing {
		r.history = parallel.Start(func() ([]Entry, error) {
			_, _ = r.entered() // the history is to go, whatever came of that
			ctx, cancel := WithGracePeriod(ctx)
			defer cancel()
			return s.records.History(ctx, s.found)
		})
	}
	return r, nil
}

// acquire takes the lock with the write that stores the edit. If the record's name changes, it moves it first.
func (s NamedStore) acquire(ctx context.Context, opening Opening, edit func(Record) Record) (*recording, error) {
	// A write that is cut off could leave a lock that nobody releases.
	ctx, cancel := WithGracePeriod(ctx)
	defer cancel()
	r := &recording{records: s.records, opening: opening, found: s.found, stored: opening.Stored}
	record := s.next
	var err error
	if s.found.Stored() && s.found.Key() != record.Key() {
		record, err = r.move(ctx, record)
		if err != nil {
			return nil, err
		}
	}
	r.lock, err = s.records.Acquire(ctx, edit(record), opening.OnLockLost)
	return r, err
}

func (r *recording) move(ctx context.Context, renamed Record) (Record, error) {
	moved, err := r.records.Move(ctx, r.found, renamed)
	if err != nil {
		return Record{}, err
	}
	if err := r.records.DeleteInventory(ctx, r.stored); err != nil {
		r.noticef("The old inventory is left to the garbage collector: %s", err)
	}
	r.stored = Inventory{}
	if r.found.Name != moved.Name {
		r.unpublish(ctx)
	}
	return moved, nil
}

// enter writes the open change to the history, after closing one that an earlier run abandoned.
func (r *recording) enter(ctx context.Context, opened Record) error {
	ctx, cancel := WithGracePeriod(r.underLock(ctx))
	defer cancel()
	if r.found.Spec.LastChange.Unfinished() {
		if err := r.records.SaveChange(ctx, r.found.Closed(false, Abandoned), true); err != nil {
			return err
		}
	}
	err := r.records.SaveChange(ctx, opened, false)
	_ = r.opening.Publisher.Publish(ctx, opened, r.opening.Current) // a failure is told once, at the end
	return err
}

func (r *recording) noticef(format string, values ...any) {
	r.opening.OnNotice(fmt.Sprintf(format, values...))
}

func (r *recording) Record() Record { return r.lock.Record() }

func (r *recording) Store(inventory Inventory) Store {
	return openStore{NamedStore: r.records.Store(r.lock.Record()), inventory: inventory}
}

// openStore is an app in the middle of a change, whose inventory is not stored yet.
type openStore struct {
	NamedStore
	inventory Inventory
}

func (s openStore) ReadInventory(context.Context) (Inventory, error) { return s.inventory, nil }

func (r *recording) MayWrite() error {
	if r.namespaceGoing.Load() {
		return nil
	}
	return r.lock.Check()
}

// underLock returns a context whose writes need the lock. Releasing the lock does without: that
// write succeeds only if nobody else has changed the record.
func (r *recording) underLock(ctx context.Context) context.Context {
	return cluster.WithWriteCheck(ctx, r.MayWrite)
}

func (r *recording) NamespaceGoing() {
	r.namespaceGoing.Store(true)
	r.lock.Forget()
}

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
	historyErr := parallel.All(
		func() error { return r.records.SaveChange(r.underLock(ctx), closed, enterErr == nil) },
		func() (err error) {
			recorded.Trimmed, err = r.trim(ctx, closed, ending.HistoryLimit)
			return err
		},
		func() error { return r.storeInventory(ctx, closed, ending) },
	)
	releaseErr := r.lock.Release(ctx, func(record Record) Record {
		record.Spec = closed.Spec
		return r.opening.withMasks(record, ending).withHooks(ending.Hooks).Summarized(ending.Inventory, Davit)
	})
	return recorded, errors.Join(ending.Err, cmp.Or(releaseErr, historyErr))
}

// trim lets a user deploy who may not list or delete the history, as kapp does.
func (r *recording) trim(ctx context.Context, record Record, keep int) (int, error) {
	trimmed, err := r.records.Trim(r.underLock(ctx), record, keep)
	if apierrors.IsForbidden(err) {
		r.noticef("The history was not trimmed: %s", err)
		return 0, nil
	}
	return trimmed, err
}

func (o Opening) withMasks(record Record, ending Ending) Record {
	if o.ReplacesMasks && ending.Err == nil {
		return record.WithMasks(o.Masks)
	}
	return record.WithMoreMasks(o.Masks)
}

// storeInventory lets no refusal fail a run: the inventory is a cache, and the InstallationOutput a courtesy.
func (r *recording) storeInventory(ctx context.Context, record Record, ending Ending) error {
	ctx = r.underLock(ctx)
	return parallel.All(
		func() error {
			if err := r.records.WriteInventory(ctx, record, ending.Inventory, r.stored); err != nil {
				r.noticef("The inventory was not stored: %s", err)
			}
			return nil
		},
		func() error {
			publish(ctx, record, r.opening, ending)
			return nil
		},
		func() error { return ending.beside(ctx, record) },
	)
}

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

func (r *recording) Remove(ctx context.Context, ending Ending) (Recorded, error) {
	if ending.lockLost() {
		return r.Finish(ctx, ending)
	}
	recorded := Recorded{Metadata: ending.close(r.lock.Record()).WithUsage(ending.Usage).SpecJSON()}
	locked := r.underLock(ctx)
	err := parallel.All(
		func() error {
			entries, err := r.history()
			if err != nil {
				return err
			}
			return r.records.DeleteEntries(locked, entries)
		},
		func() error {
			_ = r.records.DeleteInventory(locked, r.stored) // the record owns it, so the garbage collector will do
			return nil
		},
		func() error {
			r.unpublish(locked)
			return nil
		},
		func() error { return ending.beside(locked, r.found) },
	)
	if err == nil {
		err = r.lock.Remove(locked)
	}
	if err == nil || r.namespaceGoing.Load() {
		return recorded, nil
	}
	releaseErr := r.lock.Release(ctx, func(record Record) Record { return record.Closed(false, "").WithUsage(live.Usage{}) })
	return recorded, errors.Join(err, releaseErr)
}

// Refresh implements Store.
func (s NamedStore) Refresh(ctx context.Context, opening Opening, ending Ending) (Recorded, error) {
	if s.upToDate(opening, ending) {
		publish(ctx, s.found, opening, ending)
		return Recorded{Metadata: s.found.SpecJSON()}, nil
	}
	r, err := s.acquire(ctx, opening, func(record Record) Record { return opening.withMasks(record.WithUsage(ending.Usage), ending) })
	if err != nil {
		return Recorded{}, err
	}
	ctx, cancel := WithGracePeriod(ctx)
	defer cancel()
	storeErr := r.storeInventory(ctx, r.lock.Record(), ending)
	releaseErr := r.lock.Release(ctx, func(record Record) Record { return record.Summarized(ending.Inventory, s.found.LastTool()) })
	recorded := Recorded{Metadata: r.lock.Record().SpecJSON()}
	if err := errors.Join(storeErr, releaseErr); err != nil {
		return recorded, fmt.Errorf("Recording app: %w", err)
	}
	return recorded, nil
}

func (s NamedStore) upToDate(opening Opening, ending Ending) bool {
	if opening.withMasks(s.next, ending).Differs(s.found) || !s.found.covers(ending.Usage) {
		return false
	}
	stored, wanted := opening.Stored, ending.Inventory
	if !stored.Current(s.found) {
		// The app that kapp deployed last needs no inventory until it has outputs to keep.
		return len(wanted.Outputs) == 0
	}
	// An inventory without an intent is not worth a write of its own.
	if stored.Intent != nil && wanted.Intent != nil && !stored.Intent.equal(*wanted.Intent) {
		return false
	}
	resources := slices.SortedFunc(slices.Values(stored.Resources), resource.Ref.Compare)
	return slices.Equal(stored.Outputs, wanted.Outputs) && slices.Equal(resources, wanted.Resources)
}
