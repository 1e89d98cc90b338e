package plan

import (
	"cmp"
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// isHook reports whether an input follows Helm's life cycle. A versioned one follows kapp's.
func isHook(input *resource.Object) bool {
	return hooks.Is(input) && Managed(input) && !input.HasAnnotation(resource.AnnotationVersioned)
}

// dropShadowedHooks leaves out each hook that an ordinary resource has the key of. Charts repeat a
// resource as a hook so that it exists in time for other hooks, so that resource goes first instead.
func (b *builder) dropShadowedHooks(inputs []*resource.Object) []*resource.Object {
	if !slices.ContainsFunc(inputs, hooks.Is) {
		return inputs
	}
	ordinary := map[resource.Key]bool{}
	for _, obj := range inputs {
		if !hooks.Is(obj) && obj.Name() != "" {
			ordinary[obj.Key()] = true
		}
	}
	b.plan.beforeHooks = map[resource.Key]bool{}
	for _, hook := range b.HookState.Select(inputs, b.operation(), hooks.Pre) {
		b.plan.beforeHooks[hook.Key()] = ordinary[hook.Key()]
	}
	shadowed := func(obj *resource.Object) bool { return ordinary[obj.Key()] && hooks.Is(obj) }
	for _, obj := range inputs {
		if shadowed(obj) {
			b.plan.note(NoteSkipped, obj, "Leaving out the hook %s: the input has it as an ordinary resource too", obj)
		}
	}
	return slices.DeleteFunc(inputs, shadowed)
}

func (b *builder) operation() hooks.Operation { return cmp.Or(b.Operation, hooks.Install) }

// claimFormerHooks returns the live hooks that the input no longer has, and keeps them from being
// pruned. A chart may render a hook only once, as for a generated password, and Helm leaves it there.
func (b *builder) claimFormerHooks() []*resource.Object {
	if b.Deleting || b.Patch {
		return nil
	}
	var former []*resource.Object
	for _, live := range b.plan.Owned {
		if isHook(live) && !b.claimed[live.UID()] && b.Filter.Matches(live) {
			b.claimed[live.UID()] = true
			former = append(former, live)
		}
	}
	slices.SortFunc(former, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	return former
}

// hookPlanner turns the changes that hooks would have as ordinary resources into runs.
type hookPlanner struct {
	*builder
	// compared has each selected hook, planned as an ordinary resource.
	compared []*RawChange
	// all is every hook of the input, selected or not, as it was written.
	all []*resource.Object
}

// withHookRuns returns the changes with the hooks' runs in their order, before and after the other upserts.
func (b *builder) withHookRuns(upserts, removals []*RawChange, former []*resource.Object) ([]*RawChange, error) {
	h := hookPlanner{builder: b, all: slices.DeleteFunc(slices.Clone(b.Input), func(obj *resource.Object) bool { return !isHook(obj) })}
	var ordinary []*RawChange
	for _, change := range upserts {
		if isHook(change.Input) {
			h.compared = append(h.compared, change)
		} else {
			ordinary = append(ordinary, change)
		}
	}
	b.plan.Hooks = b.HookState.Untouched()
	others := slices.Concat(ordinary, removals)
	if b.SkipHooks {
		pruned, err := b.pruneFormerHooks(former)
		return slices.Concat(others, pruned, h.idle(nil)), err
	}
	if b.Deleting {
		b.noteDeleteHooks()
	}
	if b.Deleting || !slices.ContainsFunc(others, b.alters) && !h.due() {
		return append(others, h.idle(nil)...), nil
	}
	h.noteSkippedInstallHooks()
	pruned, err := b.pruneFormerHooks(former)
	if err != nil {
		return nil, err
	}
	pre, err := h.runs(hooks.Pre, nil)
	if err != nil {
		return nil, err
	}
	post, err := h.runs(hooks.Post, pre)
	if err != nil {
		return nil, err
	}
	b.plan.Hooks = h.transition(pre, post)
	if !b.Patch {
		b.plan.Hooks = b.plan.Hooks.WithDeleteHooks(b.Input)
	}
	return slices.Concat(pre, ordinary, post, removals, pruned, h.idle(slices.Concat(pre, post))), nil
}

func (b *builder) alters(change *RawChange) bool {
	return (change.Writes() || change.Op == Delete) && change.Passes(b.ChangeFilter)
}

// due reports whether hooks have to run although nothing else changes.
func (h hookPlanner) due() bool {
	switch {
	case len(h.all) == 0:
		return !h.Patch && h.HookState.Unfinished != ""
	case h.HookState.Unfinished != "", h.operation() == hooks.Install && h.Record != nil:
		return true
	case h.HookState.Digest != "" && !h.Patch && h.HookState.Digest != h.digest():
		return true
	}
	return slices.ContainsFunc(h.compared, h.outOfDate)
}

// outOfDate judges a hook by the cluster. That a hook is gone says nothing, unless it is meant to
// stay, or is new to an app whose record has no hooks.
func (h hookPlanner) outOfDate(change *RawChange) bool {
	hook := change.Input
	switch {
	case !hooks.RunsOn(hook, h.operation()):
		return false
	case hook.HasAnnotation(resource.AnnotationNonce):
		return true
	case change.Op == Create:
		return hooks.Stays(hook) || h.operation() == hooks.Install || h.Record != nil && (h.HookState.Digest == "" || h.Patch)
	case h.HookState.Digest != "" && !h.Patch && !hooks.Stays(hook):
		return false // the digest has decided, and the live object may be another event's
	}
	return change.Op == Update && change.Writes() || h.failed(change.Live)
}

func (b *builder) failed(live *resource.Object) bool {
	return b.Judge.State(live, readiness.Context{}).Status == readiness.Failed
}

func (h hookPlanner) digest() string {
	return hooks.Digest(h.all, h.Labeller.App.Value, func(hook *resource.Object) bool { return len(h.Differ.Masker.Fields(hook)) > 0 })
}

func (h hookPlanner) transition(pre, post []*RawChange) hooks.Transition {
	switch {
	case h.Patch && len(pre)+len(post) == 0:
		return h.HookState.Untouched()
	case len(h.all) == 0:
		return h.HookState.Dropped()
	}
	var incomplete []hooks.Phase
	for _, phase := range []hooks.Phase{hooks.Pre, hooks.Post} {
		unselected := func(hook *resource.Object) bool { return !h.Filter.Matches(hook) }
		filteredOut := func(run *RawChange) bool { return run.Hook.Phase == phase && !run.Passes(h.ChangeFilter) }
		if slices.ContainsFunc(h.HookState.Select(h.all, h.operation(), phase), unselected) || slices.ContainsFunc(slices.Concat(pre, post), filteredOut) {
			incomplete = append(incomplete, phase)
		}
	}
	return h.HookState.Begin(h.operation(), h.digest(), incomplete)
}

// runs plans one phase. earlier has the runs of the phase before it.
func (h hookPlanner) runs(phase hooks.Phase, earlier []*RawChange) ([]*RawChange, error) {
	inputs := make([]*resource.Object, len(h.compared))
	for i, change := range h.compared {
		inputs[i] = change.Input
	}
	var runs []*RawChange
	for _, hook := range h.HookState.Select(inputs, h.operation(), phase) {
		run := *h.compared[slices.Index(inputs, hook)]
		run.Hook = hooks.NewRun(hook, h.operation(), phase, h.existing(&run))
		first := slices.IndexFunc(earlier, func(other *RawChange) bool { return other.Input.Key() == hook.Key() })
		switch {
		case first >= 0 && hooks.IsStorage(hook) && !earlier[first].Hook.DeleteOnSuccess:
			continue // by then it may hold data, which no guard has seen
		case first >= 0:
			// What the cluster holds by then is the earlier run's doing.
			run = RawChange{Op: Create, Input: hook, Hook: run.Hook, Result: diff.Result{Target: h.Differ.Clean(hook)}}
		case run.Hook.Replace && run.Op != Create:
			result, err := h.Differ.CompareReplacement(hook, h.plan.Known(run.Live))
			if err != nil {
				return nil, err
			}
			run = RawChange{Op: Update, Strategy: AlwaysReplace, Replaces: true, Input: hook, Live: run.Live, Hook: run.Hook, Result: result}
		case run.Op == Noop:
			continue // it is in place
		}
		runs = append(runs, &run)
	}
	return runs, nil
}

func (h hookPlanner) existing(change *RawChange) hooks.Existing {
	if change.Live == nil {
		return hooks.Existing{Keep: guard.Kept(change.Input)}
	}
	return hooks.Existing{Exists: true, Failed: h.failed(change.Live), Keep: guard.Kept(change.Input) || guard.Kept(change.Live)}
}

// idle returns a change without effect for each hook that does not run.
func (h hookPlanner) idle(runs []*RawChange) []*RawChange {
	var idle []*RawChange
	for _, change := range h.compared {
		if !slices.ContainsFunc(runs, func(run *RawChange) bool { return run.Input.Key() == change.Input.Key() }) {
			idle = append(idle, &RawChange{Op: Noop, Wait: WaitNoop, Input: change.Input, Live: change.Live})
		}
	}
	return idle
}

// pruneFormerHooks deletes the Jobs and Pods among them, which would otherwise pile up.
func (b *builder) pruneFormerHooks(former []*resource.Object) ([]*RawChange, error) {
	var pruned []*RawChange
	for _, live := range former {
		if !hooks.RunsToCompletion(live) {
			b.plan.note(NoteHook, live, "Keeping %s: it was deployed as a Helm hook, and goes only with the app", live)
			continue
		}
		change, err := removal(live, nil)
		if err != nil {
			return nil, err
		}
		pruned = append(pruned, change)
	}
	return pruned, nil
}

// hookWait is the wait of a run, whatever the request's: the next hook depends on this one's result.
func hookWait(hook *resource.Object) Wait {
	awaited := hooks.RunsToCompletion(hook) || hook.GroupKind() == resource.CRD
	if !awaited || hook.HasAnnotation(resource.AnnotationDisableWait) {
		return WaitNoop
	}
	return WaitReconcile
}
