package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/inspect"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/logs"
	"github.com/davit-deploy/davit/pkg/outputs"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// run is one attempt to apply a plan. It has the steps that deploys and deletes share.
type run struct {
	plan     *Plan
	options  ApplyOptions
	executor execute.Executor
	// writes is the context of the requests that change resources. onLockLost ends it.
	writes     context.Context
	onLockLost func(error)
	// bookkeeping is the context of the revisions' requests, which go on for a while after an interruption.
	bookkeeping context.Context
	revisions   *revision.Log
	// author waits for the user and the source. It is nil if no revision is kept.
	author func() (Revision, error)
	// restored are the edits by hand that the run puts back.
	restored []app.Edit
	emit     func(execute.Event)
}

func (p *Plan) newRun(options ApplyOptions) *run {
	var emitting sync.Mutex
	emit := func(event execute.Event) {
		if options.OnEvent != nil {
			emitting.Lock()
			defer emitting.Unlock()
			options.OnEvent(event)
		}
	}
	return (&run{options: options, emit: emit}).next(p)
}

// next returns a run of another plan, under the same lock.
func (r *run) next(p *Plan) *run {
	next := *r
	next.plan = p
	next.executor = execute.Executor{
		Options:          r.options.Options,
		Cluster:          p.client.cluster,
		App:              p.executorApp(app.Unrecorded(p.snapshot.Store)),
		Plan:             p.raw,
		Differ:           p.differ,
		Judge:            p.judge,
		WithoutInventory: p.snapshot.Store.RecordKeys() == nil,
		Exemptions:       r.executor.Exemptions,
		Emit:             r.emit,
	}
	return &next
}

func (r *run) notice(text string) {
	r.emit(execute.Event{Kind: execute.Notice, Text: r.plan.Masker.Scrub(text)})
}

func (r *run) outputs() outputs.Reader {
	return outputs.Reader{Cluster: r.plan.client.cluster, Snapshot: r.plan.snapshot, Masker: r.plan.Masker}
}

func (r *run) publisher() outputs.Publisher {
	return outputs.NewPublisher(r.plan.client.cluster, r.plan.snapshot.Kinds.Catalog)
}

func (r *run) opening() app.Opening {
	p := r.plan
	owned := live.Refs(p.raw.Owned...)
	return app.Opening{
		Usage:   live.UsageOf(owned, p.snapshot.Planned(p.raw)),
		Stored:  p.snapshot.Inventory,
		Current: app.Inventory{Resources: owned, Outputs: r.outputs().Previous()},
		Masks:   p.input.Config.UserMasksJSON(),
		// A Config that is left out by mistake must not bring the values into the open.
		ReplacesMasks: p.input.Config.DeclaresMasks && !p.Partial,
		Publisher:     r.publisher(),
		OnNotice:      r.notice,
		OnLockLost:    r.onLockLost,
	}
}

// execution is what came of each of a plan's changes, and why the run failed.
type execution struct {
	outcomes []execute.Outcome
	err      error
}

func (r *run) execute(ctx context.Context, recording app.Recording) execution {
	executor := r.executor
	executor.App = r.plan.executorApp(recording)
	writes := r.withRoomForSecrets(cluster.WithWriteCheck(r.writes, recording.MayWrite), recording)
	outcomes, err := executor.Run(cluster.WithWriteCheck(ctx, recording.MayWrite), writes)
	if err != nil && ctx.Err() != nil {
		err = stoppedError(context.Cause(ctx), r.plan.Changes, outcomes)
	}
	return execution{outcomes, err}
}

// stoppedError tells what a run had done when it was interrupted or lost its lock.
func stoppedError(cause error, changes []*plan.Change, outcomes []execute.Outcome) error {
	var applied []string
	for i, outcome := range outcomes {
		switch change := changes[i]; {
		case outcome.Uncertain:
			applied = append(applied, change.String()+" (result unknown)")
		case !outcome.Applied || change.Op == plan.Noop:
		case outcome.Finished:
			applied = append(applied, change.String())
		default:
			applied = append(applied, change.String()+" (still awaited)")
		}
	}
	if len(applied) == 0 {
		return fmt.Errorf("%w before any of %d changes was applied", cause, len(outcomes))
	}
	return fmt.Errorf("%w after %d of %d changes were applied:\n%s", cause, len(applied), len(outcomes), resource.Bulleted(applied))
}

// followLogs shows the logs that were asked for. The returned function lets them catch up, and ends them.
func (r *run) followLogs(ctx context.Context) (stop func()) {
	p := r.plan
	annotated := r.options.Logs && logs.Requested(p.raw.Declared)
	namespaces := func() []string {
		first := p.request.Placement.Namespace // kapp's notice names it first
		others := slices.DeleteFunc(p.Inventory().UsedNamespaces, func(name string) bool { return name == "" || name == first })
		return append([]string{first}, others...)
	}
	scope := live.Scope{Namespaces: namespaces, PerNamespace: p.snapshot.Labelled.PerNamespace}
	source := logs.Source{Cluster: p.client.cluster, Selector: p.snapshot.Store.Selector(), Scope: scope, Masker: p.Masker}
	source.Unlabelled = live.UnlabelledWorkloads(p.snapshot.Labelled.Objects)
	follower := logs.Deploy{Source: source, AllPods: r.options.AllLogs, OnNotice: r.notice, OnLine: r.emitLog}
	switch {
	case annotated || r.options.AllLogs:
		return follower.Start(ctx)
	case r.options.Logs && scope.PerNamespace:
		// Only a user who is known to be limited is worth the request.
		return follower.CheckAccess(ctx)
	}
	return func() {}
}

func (r *run) emitLog(line logs.Line) {
	kind := execute.Log
	if line.Remark {
		kind = execute.LogRemark
	}
	r.emit(execute.Event{Kind: kind, Text: line.Text})
}

func (r *run) ending(state app.State, err, stopped error) app.Ending {
	state.Inventory.Intent = r.intent(state)
	return app.Ending{
		Err:          err,
		Stopped:      stopped,
		Inventory:    state.Inventory,
		Usage:        state.Usage,
		HistoryLimit: r.historyLimit(),
		Publisher:    r.publisher().After(r.plan.raw.Changes),
	}
}

func (r *run) result(state app.State, recorded app.Recorded) *Result {
	p := r.plan
	var notReady []plan.Note
	for _, ref := range state.Inventory.Resources {
		obj := state.Latest[ref.Key()]
		if obj == nil {
			continue
		}
		if message, found := readiness.NotReady(obj); found {
			notReady = append(notReady, plan.Note{Kind: plan.NoteNotReady, Resource: ref, Text: fmt.Sprintf("Not ready: %s: %s", ref, p.Masker.Scrub(message))})
		}
	}
	return &Result{
		Plan:      p,
		Inventory: inspect.NewInventory(p.App, p.snapshot.Store, state.Inventory.Resources),
		Metadata:  recorded.Metadata,
		Outputs:   state.Inventory.Outputs,
		NotReady:  notReady,
		Trimmed:   recorded.Trimmed,
	}
}

// executorApp implements execute.App.
type executorApp struct {
	plan      *Plan
	recording app.Recording
	rechecker *guard.Rechecker
}

func (p *Plan) executorApp(recording app.Recording) executorApp {
	return executorApp{plan: p, recording: recording, rechecker: &guard.Rechecker{Check: p.guardAgain}}
}

func (a executorApp) API(obj *resource.Object) (cluster.API, bool) {
	return a.plan.snapshot.Kinds.API(obj.Ref())
}

func (a executorApp) Scope(kind resource.GroupKind, namespace string) (cluster.Query, string) {
	return a.plan.snapshot.Labelled.WatchQuery(kind, namespace)
}

func (a executorApp) Belongs(obj *resource.Object) bool { return a.plan.snapshot.Labelled.Matches(obj) }

func (a executorApp) LabelKeys() []string {
	var keys []string
	requirements, _ := a.plan.snapshot.Store.Selector().Requirements()
	for _, requirement := range requirements {
		keys = append(keys, requirement.Key())
	}
	return keys
}

func (a executorApp) MayWrite() error { return a.recording.MayWrite() }

func (a executorApp) Recheck(ctx context.Context, planned, current *resource.Object) (*guard.Verdict, error) {
	return a.rechecker.Verdict(ctx, planned, current)
}

func (a executorApp) NamespaceGoing(namespace *resource.Object) {
	if holdsRecord(a.plan.snapshot.Store)(namespace) {
		a.recording.NamespaceGoing()
	}
}
