package app

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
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
	// earlier waits for the history's other entries, newest first, which are listed beside those writes too.
	earlier        func() ([]Entry, error)
	historyRemoved bool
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
	r.earlier = parallel.Start(func() ([]Entry, error) { return r.listEarlier(ctx, opened) })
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

// listEarlier also completes the entry of a run that died in its closing writes.
func (r *recording) listEarlier(ctx context.Context, opened Record) ([]Entry, error) {
	if !r.found.Stored() {
		return nil, nil
	}
	if r.found.Spec.LastChange.Unfinished() {
		_, _ = r.entered() // which may create the abandoned change's entry
	}
	ctx, cancel := WithGracePeriod(r.underLock(ctx))
	defer cancel()
	entries, err := r.records.History(ctx, r.found)
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.lagging }) {
		err = r.records.SaveChange(ctx, r.found, true)
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Name == opened.Spec.LastChangeName }), err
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
