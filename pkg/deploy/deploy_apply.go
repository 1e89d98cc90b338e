package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/outputs"
	"github.com/davit-deploy/davit/pkg/plan"
)

// apply takes the lock, carries out the changes, and records what came of them.
func (d deployer) apply(ctx context.Context, r *run) (*Result, error) {
	p := r.plan
	if len(p.Changes) == 0 && p.snapshot.Store.Settled() {
		return d.refresh(ctx, r)
	}
	if err := d.createNamespace(ctx, r); err != nil {
		return nil, err
	}
	if r.options.RollbackOnFailure {
		p.raw.Graph.DelayPostHooks() // what they do cannot be put back
	}
	summary := plan.Summarize(p.raw.Changes)
	opening := r.opening()
	opening.Description = "update: Op: " + summary.OpCounts() + " / Wait to: " + summary.WaitCounts()
	opening.Hooks = &p.raw.Hooks.During
	opening.KeepInHistory = r.options.History >= 0
	r.openRevisions()
	r.findAuthor()
	recording, err := p.snapshot.Store.Begin(ctx, opening)
	if err != nil {
		return nil, err
	}
	r.beginRevision(recording)
	var done execution
	if len(p.Changes) > 0 {
		stopLogs := r.followLogs(ctx)
		done = r.execute(ctx, recording)
		stopLogs()
	}
	if done.err != nil && r.options.RollbackOnFailure && ctx.Err() == nil {
		return d.undo(ctx, r, recording, done)
	}
	return d.finish(ctx, r, recording, done, nil)
}

// finish records what a run left. Undone is the failure of the deploy that it has put back, if it did that.
func (d deployer) finish(ctx context.Context, r *run, recording app.Recording, done execution, undone error) (*Result, error) {
	stopped := context.Cause(ctx)
	ctx, cancel := app.WithGracePeriod(ctx)
	defer cancel()
	state, err := d.stateAfter(ctx, r, done)
	ending := r.ending(state, err, stopped)
	ending.Hooks = new(app.HooksAfter(r.plan.raw, done.outcomes))
	ending.Beside = r.closeRevision(execution{done.outcomes, err})
	if undone != nil {
		ending.Err = &RolledBackError{Cause: undone, Rollback: err}
		ending.RolledBack = err == nil
	}
	recorded, err := recording.Finish(ctx, ending)
	return r.result(state, recorded), err
}

// refresh is a deploy without changes. It writes only if what is stored about the app is out of date.
func (d deployer) refresh(ctx context.Context, r *run) (*Result, error) {
	state, err := d.stateAfter(ctx, r, execution{})
	if err != nil {
		return nil, err
	}
	opening := r.opening()
	ending := r.ending(state, nil, nil)
	ending.Beside = r.refreshRevisions(opening)
	recorded, err := r.plan.snapshot.Store.Refresh(ctx, opening, ending)
	if recorded.Metadata == nil {
		return nil, err
	}
	return r.result(state, recorded), err
}

// stateAfter returns what the app holds, with its outputs, and why the run failed.
func (d deployer) stateAfter(ctx context.Context, r *run, done execution) (app.State, error) {
	p := r.plan
	state := p.snapshot.After(p.raw, done.outcomes)
	declared, _ := outputs.Declared(p.raw.Members()) // check has passed them
	if done.err != nil {
		state.Inventory.Outputs = r.outputs().AfterFailure(declared, state)
		return state, done.err
	}
	var err error
	state.Inventory.Outputs, err = r.outputs().AfterSuccess(ctx, declared, state, p.raw)
	return state, err
}
