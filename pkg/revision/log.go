package revision

import (
	"cmp"
	"context"
	"sync"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Log keeps the revisions of one run. Its requests go out in the background, each after the one
// before and beside the run's own, so they add no round trip. Close waits for them.
type Log struct {
	store Store
	// found is the record as the run's plan read it.
	found app.Record
	keep  int
	// read waits for what was stored before the run, and stored for the outcome of the latest step.
	read, stored func() (Stored, error)
	// masks are the rules that the archive has been masked with.
	masks string
	// steps orders GiveWay, which a write calls, with the run's own steps.
	steps sync.Mutex
}

// Open starts to read an app's revisions, of which the run is to keep so many.
func (s Store) Open(ctx context.Context, found app.Record, keep int) *Log {
	read := parallel.Start(func() (Stored, error) { return s.Read(ctx, found) })
	return &Log{store: s, found: found, keep: keep, read: read, stored: read, masks: found.Masks()}
}

// AwaitRead is for a run that moves the record, as the garbage collector then takes the Secrets.
func (l *Log) AwaitRead() { _, _ = l.read() }

// Configs returns the Config documents that the app was last deployed with, if they are stored.
func (l *Log) Configs() ([]*resource.Object, bool) {
	stored, _ := l.read()
	return stored.Archive.LatestConfigs()
}

func (l *Log) then(ctx context.Context, record app.Record, edit func(Archive) Archive) {
	l.steps.Lock()
	defer l.steps.Unlock()
	previous := l.stored
	l.stored = parallel.Start(func() (Stored, error) {
		stored, err := previous()
		if err != nil {
			return stored, err
		}
		return l.store.Write(ctx, record, edit(stored.Archive).Trimmed(l.keep), stored)
	})
}

// remask returns the edit that takes out the values which the record's new mask rules hide, if it has any.
func (l *Log) remask(record app.Record, masker *mask.Masker) func(Archive) Archive {
	if record.Masks() == l.masks {
		return func(archive Archive) Archive { return archive }
	}
	l.masks = record.Masks()
	return func(archive Archive) Archive { return archive.Masked(masker) }
}

// Refresh stores the revisions again for a record that has moved or has new mask rules.
func (l *Log) Refresh(ctx context.Context, record app.Record, masker *mask.Masker) {
	l.then(ctx, record, l.remask(record, masker))
}

// Begin adds a revision for the change that the record has open. If the change before stored none,
// it first adds one for that, so that there is something to go back to.
func (l *Log) Begin(ctx context.Context, opened app.Record, describe func() Revision, deployed Deployed) {
	remask := l.remask(opened, deployed.Masker)
	found := l.found
	l.found = opened
	l.then(ctx, opened, func(archive Archive) Archive {
		now := l.store.Cluster.Now()
		archive = remask(archive).Settled(found, now)
		if deployed.Plan.Partial && len(deployed.Configs) == 0 {
			deployed.Configs, _ = archive.LatestConfigs()
		}
		if unrecorded, missing := archive.Unrecorded(found, now); missing {
			archive = archive.With(unrecorded, deployed.Before(), found)
		}
		revision := describe()
		revision.Tool = app.Davit
		revision.Result = Running
		return archive.With(revision, deployed.After(), opened)
	})
}

// End gives the open revision its result, and the changes that were applied.
func (l *Log) End(ctx context.Context, applied []*plan.Change, runErr error) {
	if !l.found.Stored() {
		return // an app without a record has no revisions
	}
	l.then(ctx, l.found, func(archive Archive) Archive {
		return archive.WithLatest(func(r Revision) Revision { return r.WithChanges(applied).Ended(runErr) })
	})
}

// Remove deletes the revisions.
func (l *Log) Remove(ctx context.Context) {
	l.then(ctx, l.found, func(Archive) Archive { return Archive{} })
}

// GiveWay deletes the Secrets for the sake of a quota, and reports whether there were any. The next
// step stores them again if there is room by then.
func (l *Log) GiveWay(ctx context.Context) bool {
	l.steps.Lock()
	defer l.steps.Unlock()
	stored, failure := l.stored()
	// A step that failed may have written some.
	current, err := l.store.Read(ctx, l.found)
	if err != nil || len(current.secrets) == 0 {
		return false
	}
	_, err = l.store.Write(ctx, l.found, Archive{}, current)
	l.stored = func() (Stored, error) { return Stored{Archive: stored.Archive}, cmp.Or(failure, err) }
	return err == nil
}

// Close waits for the steps so far, and returns why one failed.
func (l *Log) Close() error {
	l.steps.Lock()
	defer l.steps.Unlock()
	_, err := l.stored()
	return err
}

// WhoAmI returns the client's user as the API server knows them, or "" if it does not say.
func (s Store) WhoAmI(ctx context.Context) string {
	review := resource.Tree{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
	answer, _ := s.Cluster.Post(ctx, "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
	return resource.String(answer, "status", "userInfo", "username")
}
