package app

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	// LockLifetime is how long a lock outlasts a run that has died.
	LockLifetime = 20 * time.Second
	lockRenewal  = 4 * time.Second
	// lockMargin is how long before its lock expires a run that cannot renew it stops writing.
	lockMargin = 6 * time.Second
)

type lock struct {
	Holder string `json:"holder"`
	// Expires is by the API server's clock.
	Expires time.Time `json:"expires"`
}

func (r Record) lock() (held lock) {
	if r.Stored() {
		stored, _ := r.object.Annotation(annotationLock)
		_ = json.Unmarshal([]byte(stored), &held) // what cannot be read locks nothing
	}
	return held
}

// Locked reports whether a run is writing to the app at this time, by the server's clock.
func (r Record) Locked(now time.Time) bool { return r.lock().Expires.After(now) }

// Abandoned reports whether the last change was made by a run that died.
func (r Record) Abandoned(now time.Time) bool {
	return r.Spec.LastChange.Unfinished() && r.lock().Holder != "" && !r.Locked(now)
}

// Notices tells of a last change that has no result.
func (r Record) Notices(now time.Time) []string {
	if !r.Spec.LastChange.Unfinished() {
		return nil
	}
	state := "is unfinished: it was abandoned, or kapp is still running it"
	if r.Locked(now) {
		state = "is unfinished: it is still running, or was abandoned a moment ago"
	} else if r.Abandoned(now) {
		state = "was abandoned before it finished"
	}
	change := strings.TrimSpace("The last change " + r.Spec.LastChangeName)
	return []string{fmt.Sprintf("%s, started at %s, %s", change, r.Spec.LastChange.StartedAt.Format(time.RFC3339), state)}
}

// ErrLockLost ends a run that no longer holds the app's lock.
var ErrLockLost = errors.New("Lost the lock on the app")

var errNotRenewed = fmt.Errorf("%w: it could not be renewed in time", ErrLockLost)

// Lock is the right to write to an app. It lives on the record, so it needs no further permission.
type Lock struct {
	records Records
	holder  string
	stop    context.CancelFunc
	// expires is by our own wall clock: a reply that is read late makes the server's seem to stand still.
	expires atomic.Pointer[time.Time]
	// lost is set once a renewal has found the lock gone.
	lost atomic.Pointer[error]
	// released is set once the release has begun.
	released atomic.Bool

	mu     sync.Mutex
	record Record
}

// Acquire stores the record, new or edited, with a lock on it. It fails with ErrStale if the stored
// record is no longer the one that was read. Should the lock be lost later, lost is called.
func (s Records) Acquire(ctx context.Context, record Record, lost func(error)) (*Lock, error) {
	l := &Lock{records: s, holder: rand.Text(), record: record}
	var err error
	if record.Stored() {
		err = l.write(ctx, false, l.extend)
	} else {
		err = l.create(ctx)
	}
	if err == nil && l.remaining() < LockLifetime-lockRenewal {
		err = l.write(cluster.Urgent(ctx), false, l.extend) // a busy server kept the write waiting
	}
	if errors.Is(err, ErrLockLost) {
		return nil, ErrStale
	} else if err != nil {
		return nil, err
	}
	renewing, stop := context.WithCancel(cluster.Urgent(context.WithoutCancel(ctx)))
	l.stop = stop
	go func() {
		if err := parallel.Guard(func() error { return l.renewUntilDone(renewing) }); err != nil && renewing.Err() == nil {
			l.lost.Store(&err)
			lost(err)
		}
	}()
	// Copies that stay behind are found, and tried, again by the next run.
	_ = s.removeAll(ctx, record.superseded)
	return l, nil
}

func (l *Lock) extend(record Record) Record {
	return record.annotated(annotationLock, compactJSON(lock{Holder: l.holder, Expires: l.records.Cluster.Now().Add(LockLifetime).UTC()}))
}

func (l *Lock) create(ctx context.Context) error {
	sent := time.Now()
	stored, err := l.records.Cluster.Create(ctx, cluster.ConfigMaps, l.extend(l.record).configMap(), cluster.Store)
	if apierrors.IsAlreadyExists(err) {
		return ErrLockLost
	} else if err != nil {
		return err
	}
	return l.accept(stored, sent)
}

// accept takes the reply to a write for the record. The lock's life began when that was sent.
func (l *Lock) accept(stored *resource.Object, sent time.Time) (err error) {
	l.record, err = parseRecord(stored)
	l.expires.Store(new(sent.Round(0).Add(LockLifetime)))
	return err
}

// write stores an edit of the record, also over others' edits that left the lock ours.
func (l *Lock) write(ctx context.Context, releasing bool, edit func(Record) Record) error {
	const attempts = 5
	l.mu.Lock()
	defer l.mu.Unlock()
	for attempt := 1; ; attempt++ {
		sent := time.Now()
		edited := edit(l.record)
		stored, err := l.records.Cluster.Update(ctx, cluster.ConfigMaps, edited.configMap(), cluster.Store)
		if conflict := apierrors.IsConflict(err); conflict && attempt < attempts {
			stored, err = l.records.Cluster.Get(ctx, cluster.ConfigMaps, l.record.Namespace, l.record.object.Name())
		} else if err == nil {
			return l.accept(stored, sent)
		}
		if apierrors.IsNotFound(err) || err == nil && stored == nil {
			return fmt.Errorf("%w: its record was deleted", ErrLockLost)
		} else if err != nil {
			return fmt.Errorf("Updating app: %w", err)
		}
		current, err := parseRecord(stored)
		switch {
		case err == nil && current.lock().Holder == l.holder:
			l.record = current
		case err == nil && releasing && compactJSON(current.Spec) == compactJSON(edited.Spec):
			l.record = current
			return nil // the release went through, and its reply was lost
		default:
			return fmt.Errorf("%w: another run has taken it", ErrLockLost)
		}
	}
}

func (l *Lock) renewUntilDone(ctx context.Context) error {
	for pause := lockRenewal; cluster.Sleep(ctx, pause) == nil; {
		attempt, cancel := context.WithTimeout(ctx, l.remaining()-lockMargin)
		err := l.write(attempt, false, l.extend)
		expired := attempt.Err() != nil
		cancel()
		switch {
		case err == nil:
			pause = lockRenewal
		case errors.Is(err, ErrLockLost):
			return err
		case expired:
			return errNotRenewed
		default:
			pause = lockRenewal / 8
		}
	}
	return nil
}

func (l *Lock) remaining() time.Duration { return time.Until(*l.expires.Load()) }

// Check fails if the lock is lost, or too close to its end to cover a write, as it is for a process that was suspended.
func (l *Lock) Check() error {
	if lost := l.lost.Load(); lost != nil {
		return *lost
	}
	if l.remaining() < lockMargin {
		return errNotRenewed
	}
	return nil
}

// Record returns the record as it was last stored.
func (l *Lock) Record() Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	record := l.record
	record.writer = l
	return record
}

// overtaken reports whether the record has been written, or deleted, since this lock's release.
func (l *Lock) overtaken(ctx context.Context) (bool, error) {
	if l == nil || !l.released.Load() {
		return false, nil
	}
	ours := l.Record()
	stored, err := l.records.Cluster.Get(ctx, cluster.ConfigMaps, ours.Namespace, ours.object.Name())
	if err != nil || stored == nil {
		return true, err
	}
	current, err := parseRecord(stored)
	return stored.ResourceVersion() != ours.object.ResourceVersion() && current.lock().Holder != l.holder, err
}

// Release stores a last edit of the record and gives up the lock.
func (l *Lock) Release(ctx context.Context, edit func(Record) Record) error {
	l.stop()
	l.released.Store(true)
	return l.write(cluster.Urgent(ctx), true, func(record Record) Record { return edit(record).annotated(annotationLock, "") })
}

// Forget stops renewing the lock, for a record that is about to go with its namespace.
func (l *Lock) Forget() { l.stop() }

// Remove deletes the record, and the lock with it.
func (l *Lock) Remove(ctx context.Context) error {
	l.stop()
	if err := l.records.remove(ctx, l.Record().object); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("Deleting app: %w", err)
	}
	return nil
}
