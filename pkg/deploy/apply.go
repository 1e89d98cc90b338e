package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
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
	// History is how many changes to keep. Zero is DefaultHistory, and a negative number none.
	History int
	// Logs streams, as events, the logs of Pods that are annotated for it; AllLogs those of all the app's Pods.
	Logs, AllLogs bool
}

// ErrPlanChanged says that the approved plan is out of date. Nothing was written.
var ErrPlanChanged = errors.New("Another run changed the app after the plan was made, and the plan is no longer the same. Nothing was applied")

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
	for {
		result, err := p.newRun(options).apply(ctx)
		if !errors.Is(err, app.ErrStale) {
			return result, err
		}
		next, err := p.plan(ctx)
		switch {
		case err != nil:
		case next.Same(p.Plan):
		case options.Approve == nil:
			err = ErrPlanChanged
		default:
			err = options.Approve(next)
		}
		if err != nil {
			return nil, err
		}
		p = next
	}
}

// run is one attempt to apply a plan. It is the executor's view of the app.
type run struct {
	*Plan
	options  ApplyOptions
	executor execute.Executor
	emitting sync.Mutex

	lock *app.Lock
	// recordGoing is set once the deletion of the record's namespace has begun.
	recordGoing atomic.Bool
}

func (p *Plan) newRun(options ApplyOptions) *run {
	r := &run{Plan: p, options: options}
	r.executor = execute.Executor{
		Options: options.Options, Cluster: p.client.cluster, App: r, Plan: p.Plan, Differ: p.differ, Judge: p.judge, WithoutInventory: p.byLabel, Emit: r.emit,
	}
	return r
}

func (r *run) emit(event execute.Event) {
	if r.options.OnEvent != nil {
		r.emitting.Lock()
		defer r.emitting.Unlock()
		r.options.OnEvent(event)
	}
}

func (r *run) noticef(format string, values ...any) {
	r.emit(execute.Event{Kind: execute.Notice, Text: fmt.Sprintf(format, values...)})
}

// API implements execute.App.
func (r *run) API(obj *resource.Object) (cluster.API, bool) {
	return r.kinds.api(obj.APIVersion(), obj.Kind())
}

// Scope implements execute.App.
func (r *run) Scope(kind resource.GroupKind, namespace string) (cluster.Query, string) {
	return r.survey.scope(kind, namespace)
}

// Belongs implements execute.App.
func (r *run) Belongs(live *resource.Object) bool { return r.belongs(live) }

// LabelKeys implements execute.App.
func (r *run) LabelKeys() []string {
	var keys []string
	requirements, _ := r.selector.Requirements()
	for _, requirement := range requirements {
		keys = append(keys, requirement.Key())
	}
	return keys
}

// MayWrite implements execute.App.
func (r *run) MayWrite() error {
	if r.lock == nil || r.recordGoing.Load() {
		return nil
	}
	return r.lock.Check()
}

// MayRemove implements execute.App. The guard looks again, as data may have arrived since the plan.
func (r *run) MayRemove(ctx context.Context, change *plan.RawChange, live *resource.Object) error {
	contents, err := r.client.contents(ctx, r.survey.catalog, live)
	if err == nil {
		_, err = r.Guard(change, live, contents)
	}
	if err == nil && r.lock != nil && r.isHome(live) {
		r.recordGoing.Store(true)
		r.lock.Forget()
	}
	return err
}

func (s *snapshot) isHome(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Namespace && obj.Name() == s.Namespace
}

func (s *snapshot) isVanishingHome(live *resource.Object) bool {
	return s.isHome(live) && live.Terminating()
}

func (r *run) apply(ctx context.Context) (*Result, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	// An interruption ends ctx only. A lost lock ends the permit to write, too.
	permit, revoke := context.WithCancelCause(context.WithoutCancel(ctx))
	defer revoke(nil)
	if r.byLabel || r.Deleting && slices.ContainsFunc(r.Owned, r.isVanishingHome) {
		// There is no record to lock, or it may go at any moment.
		outcomes, err := r.execute(ctx, permit)
		return r.result(r.takeStock(ctx, outcomes, err), r.plannedRecord()), err
	}
	if len(r.Changes) == 0 && !r.Deleting && r.record.Stored() && !r.record.Spec.LastChange.Failed() && !r.record.Spec.LastChange.Unfinished() {
		return r.refresh(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if err := r.createHome(ctx); err != nil {
		return nil, err
	}
	opening, err := r.open(ctx, func(lost error) {
		stop(lost)
		revoke(lost)
	})
	if err != nil {
		return nil, err
	}
	outcomes, err := r.execute(ctx, permit)
	return r.close(ctx, opening, outcomes, err)
}

func (r *run) createHome(ctx context.Context) error {
	at := slices.IndexFunc(r.Changes, func(change *plan.RawChange) bool { return change.Op == plan.Create && r.isHome(change.Input) })
	if !r.makesHome || at < 0 {
		return nil
	}
	// Once the namespace is on its way, the record has to follow, or nothing would account for it.
	ctx, cancel := undisturbed(ctx)
	defer cancel()
	err := r.executor.CreateHome(ctx, r.Changes[at], r.Name)
	if apierrors.IsAlreadyExists(err) && !r.request.SkipLookup {
		return app.ErrStale
	}
	return err
}

func (r *run) execute(ctx, permit context.Context) ([]execute.Outcome, error) {
	if len(r.Changes) == 0 && !r.Deleting {
		return nil, nil
	}
	stopLogs := r.streamLogs(ctx)
	outcomes, err := r.executor.Run(ctx, permit)
	stopLogs()
	if err != nil && ctx.Err() != nil {
		err = r.stopped(context.Cause(ctx), outcomes)
	}
	if err == nil && r.Deleting && !r.Partial {
		err = r.verifyGone(ctx)
	}
	return outcomes, err
}

// stopped tells what a run had done when it was interrupted or lost its lock.
func (r *run) stopped(cause error, outcomes []execute.Outcome) error {
	var applied []string
	for i, outcome := range outcomes {
		switch change := r.Changes[i]; {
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
	return fmt.Errorf("%w after %d of %d changes were applied:\n%s", cause, len(applied), len(outcomes), plan.Bulleted(applied))
}

// verifyGone searches the app's kinds once more, so that the record never goes before its resources.
func (r *run) verifyGone(ctx context.Context) error {
	again := r.client.newSurvey(ctx, r.survey.catalog, r.target, r.request.ReadOptions)
	again.query.MetadataOnly, again.needed = true, r.survey.needed
	if again.used.Kinds == nil {
		again.used.Kinds = app.UsageOf(refsOf(r.Owned)).Kinds
		again.needed = func(place) bool { return false }
	}
	found, err := again.collect(ctx, again.apis(false))
	var left []string
	for _, obj := range found {
		api, _ := r.API(obj)
		if r.belongs(obj) && !obj.Transient() && !obj.Terminating() && api.Supports("delete") {
			left = append(left, obj.String())
		}
	}
	if err == nil && len(left) > 0 {
		err = fmt.Errorf("Expected all resources to be gone, but found: %s", strings.Join(left, ", "))
	}
	return err
}
