package deploy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/revision"
)

// openRevisions starts to read the app's revisions, beside the write that takes the lock.
func (r *run) openRevisions() {
	store := r.plan.snapshot.Store
	r.revisions = r.plan.client.revisions().Open(r.bookkeeping, store.Record(), r.historyLimit())
	if recordMoves(store) {
		r.revisions.AwaitRead()
	}
}

func recordMoves(store app.Store) bool {
	keys := store.RecordKeys()
	return len(keys) > 0 && keys[0] != keys[1]
}

func (r *run) historyLimit() int { return max(0, cmp.Or(r.options.History, DefaultHistory)) }

// findAuthor starts to find out who deploys, and from where.
func (r *run) findAuthor() {
	if r.plan.snapshot.Store.RecordKeys() == nil || r.historyLimit() == 0 {
		return
	}
	user := parallel.Start(func() (string, error) { return r.plan.client.revisions().WhoAmI(r.bookkeeping), nil })
	r.author = parallel.Start(func() (Revision, error) {
		source := revision.DetectSource(r.bookkeeping, r.plan.request.paths())
		name, err := user()
		return Revision{User: name, Source: source, Message: r.plan.Masker.Scrub(r.options.Message)}, err
	})
}

func (r *run) beginRevision(recording app.Recording) {
	p := r.plan
	opened := recording.Record()
	if !opened.Stored() {
		return
	}
	started := time.Now().UTC()
	describe := func() Revision {
		var described Revision
		if r.author != nil {
			described, _ = r.author()
		}
		described.Time = started
		described.Partial = p.Partial
		described.Delete = p.Deleting
		if back := p.input.Rollback; back != nil {
			described.Rollback = true
			described.RollbackTo = back.To
		}
		return described.WithChanges(p.Changes)
	}
	r.revisions.Begin(r.underLock(recording), opened, describe, revision.Deployed{
		Plan:               p.raw,
		Input:              p.input.Objects,
		Configs:            p.input.Configs,
		Unread:             p.snapshot.Unread(),
		SkipDefaultScoping: p.input.SkipDefaultScoping,
		Label:              opened.Label(),
		Masker:             p.Masker,
	})
}

// withRoomForSecrets returns a context whose writes get the share of a quota that the revisions take.
func (r *run) withRoomForSecrets(ctx context.Context, recording app.Recording) context.Context {
	if r.revisions == nil {
		return ctx
	}
	return cluster.WithSecretQuotaRemedy(ctx, r.plan.App.Namespace, sync.OnceValue(func() bool {
		gaveWay := r.revisions.GiveWay(r.underLock(recording))
		if gaveWay {
			r.notice("A quota has no room for the app's Secrets beside those of its revisions, so the revisions give way")
		}
		return gaveWay
	}))
}

func (r *run) underLock(recording app.Recording) context.Context {
	return cluster.WithWriteCheck(r.bookkeeping, recording.MayWrite)
}

func (r *run) endRevision(ctx context.Context, done execution) {
	var applied []*plan.Change
	for i, outcome := range done.outcomes {
		if outcome.Applied || outcome.Uncertain {
			applied = append(applied, r.plan.Changes[i])
		}
	}
	r.revisions.End(ctx, applied, r.plan.Masker.ScrubError(done.err))
}

// A closingStep runs beside the closing writes of a change. None that keeps revisions fails a run,
// as an account that kapp is content with may not write Secrets.
type closingStep = func(context.Context, app.Record)

// closeRevision first lets the earlier steps end, as those may delete, which takes the lock.
func (r *run) closeRevision(done execution) closingStep {
	_ = r.revisions.Close() // the last step fails in the same way
	return func(ctx context.Context, _ app.Record) {
		r.endRevision(ctx, done)
		if err := r.revisions.Close(); err != nil && r.historyLimit() > 0 {
			r.notice("No revision was stored for this run: " + err.Error())
		}
	}
}

func (r *run) removeRevisions(ctx context.Context, _ app.Record) {
	r.revisions.Remove(ctx)
	_ = r.revisions.Close() // the record owns them, so the garbage collector will do
}

// refreshRevisions lets a deploy without changes keep the revisions with a record that moves or
// gains mask rules. Any other such deploy leaves them unread.
func (r *run) refreshRevisions(opening app.Opening) closingStep {
	record := r.plan.snapshot.Store.Record()
	if !record.Stored() || !recordMoves(r.plan.snapshot.Store) && record.WithMoreMasks(opening.Masks).Masks() == record.Masks() {
		return nil
	}
	r.openRevisions()
	return func(ctx context.Context, stored app.Record) {
		r.revisions.Refresh(ctx, stored, r.plan.Masker)
		if err := r.revisions.Close(); err != nil {
			r.notice("The app's revisions were not brought up to date: " + err.Error())
		}
	}
}

// intent returns what 'status' and the next plan need to know of a run. A partial run without Config keeps the app's.
func (r *run) intent(state app.State) *app.Intent {
	p := r.plan
	intent := app.Intent{Others: string(cmp.Or(p.differ.Others, rebase.KeepOthers))}.WithConfigs(p.input.Configs)
	if (p.Partial || p.Deleting) && len(p.input.Configs) == 0 {
		if p.snapshot.Inventory.Intent == nil {
			return nil
		}
		intent = *p.snapshot.Inventory.Intent
	}
	intent.Restored = r.restored
	if previous := p.snapshot.Inventory.Intent; previous != nil && (p.Partial || p.Deleting) {
		intent.Restored = previous.RestoredOutside(p.raw)
	}
	return new(intent.WithState(state, p.raw.Versions()))
}

// paths returns all that the input is read from. Values come before their chart, which may be a stranger's.
func (r Request) paths() []string {
	paths := slices.Concat(r.Files, r.Kustomizations)
	if r.Chart != nil {
		paths = slices.Concat(paths, r.Chart.Values, []string{r.Chart.Ref})
	}
	return paths
}
