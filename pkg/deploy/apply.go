package deploy

import (
	"context"
	"errors"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/revision"
)

// DefaultHistory is how many changes an app's history keeps.
const DefaultHistory = 200

// ApplyOptions tune how a plan is carried out. The zero value is the default.
type ApplyOptions struct {
	execute.Options
	// OnEvent receives the run's events, one at a time.
	OnEvent func(execute.Event)
	// Approve is asked when another run has changed the app since the plan was made, and a new plan
	// differs from it. Without it, Apply then fails with ErrPlanChanged.
	Approve func(*Plan) error
	// History is how many changes to keep, and revisions up to 10. Zero is DefaultHistory, and a negative number none.
	History int
	// Logs streams, as events, the logs of Pods that are annotated for it; AllLogs those of all the app's Pods.
	Logs, AllLogs bool
	// Message is stored with the run's revision.
	Message string
	// RollbackOnFailure puts back what a deploy changed if it fails. The error is then a *RolledBackError.
	RollbackOnFailure bool
}

// Result is what a run left, also one that failed.
type Result struct {
	// Plan is the plan that was carried out, which may be a newer one than Apply was called on.
	Plan      *Plan
	Inventory Inventory
	// Metadata is the JSON of the app's record.
	Metadata []byte
	Outputs  []app.Output
	// NotReady has the resources that report Ready=False.
	NotReady []plan.Note
	// Trimmed is how many changes were deleted from the history.
	Trimmed int
}

// Apply carries out the plan under the app's lock, and records what it did. When the context ends
// it starts nothing more, and still records. The result is nil only if nothing was written.
func (p *Plan) Apply(ctx context.Context, options ApplyOptions) (*Result, error) {
	if p.request.DryRun {
		return nil, errors.New("A plan that was made for a dry run cannot be applied")
	}
	if err := p.CheckRejections(options.Options); err != nil {
		return nil, err
	}
	result, err := p.applyOnce(ctx, options)
	if !errors.Is(err, app.ErrStale) {
		return result, err
	}
	next, err := planWhenFree(ctx, p.workflow, p.request)
	switch {
	case err != nil:
	case next.raw.Same(p.raw):
	case options.Approve == nil:
		err = ErrPlanChanged
	default:
		err = options.Approve(next)
	}
	if err != nil {
		return nil, err
	}
	return next.Apply(ctx, options)
}

func (p *Plan) applyOnce(ctx context.Context, options ApplyOptions) (*Result, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	// An interruption ends ctx only, and lets the writes under way finish. A lost lock ends those too.
	writes, endWrites := context.WithCancelCause(context.WithoutCancel(ctx))
	defer endWrites(nil)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer p.input.Config.BindScripts(ctx)()
	r := p.newRun(options)
	// The app's own webhook may refuse the writes to its record, without which it could not be repaired.
	exemptions := execute.NewExemptions(p.client.cluster, p.raw.Members, append([]string{revision.Label}, app.BookkeepingLabels...), r.notice)
	r.executor.Exemptions = exemptions
	ctx = cluster.WithWebhookRemedy(ctx, exemptions.Begin)
	bookkeeping, endBookkeeping := app.WithGracePeriod(ctx)
	defer endBookkeeping()
	r.writes = writes
	r.bookkeeping = bookkeeping
	r.onLockLost = func(cause error) {
		stop(cause)
		endWrites(cause)
	}
	result, err := p.workflow.apply(ctx, r)
	if result != nil {
		if err := p.client.apps.Records().DeleteCopiedHistory(bookkeeping, p.snapshot.Store.Record(), p.snapshot.Original); err != nil {
			r.notice("The history that was copied with the app's record is left behind: " + err.Error())
		}
	}
	if ending := exemptions.End(cluster.WithWriteCheck(ctx, writes.Err)); ending != nil {
		err = errors.Join(err, ending)
	}
	return result, err
}
