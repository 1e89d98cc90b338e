package plan

import (
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// update plans an input whose object exists. The change is a noop if nothing has to be written.
func (b *builder) update(input, live *resource.Object) (*RawChange, error) {
	input, err := b.renew(input, live)
	if err != nil {
		return nil, err
	}
	change := &RawChange{Op: Noop, Wait: WaitReconcile, Live: live}
	change.Input, err = b.withoutNeedlessRestart(input, live)
	if err != nil {
		return nil, err
	}
	result, err := b.Differ.Compare(change.Input, b.plan.Known(live))
	if err != nil {
		return nil, err
	}
	if result.Target.HasAnnotation(resource.AnnotationNoop) {
		change.Wait = WaitNoop
		return change, nil
	}
	change.Result = diff.Result{Kept: result.Kept, Needs: result.Needs}
	version, written := live.WrittenAs()
	mustWrite := result.Changed || !written || version != input.APIVersion()
	if !mustWrite && !result.Unrecorded {
		return change, nil
	}
	updateStrategy, err := b.plan.UpdateStrategyOf(result.Target)
	if err != nil {
		return nil, err
	}
	if b.plan.onlyChangesHands(live, result) {
		updateStrategy = ""
	}
	// Bringing the stored input up to date is not worth a replace, and a skipped update never does it.
	if !mustWrite && (updateStrategy == AlwaysReplace || updateStrategy == Skip) {
		return change, nil
	}
	change.Op = Update
	change.Strategy = updateStrategy
	change.Result = result
	change.Replaces = updateStrategy == AlwaysReplace || updateStrategy == FallbackOnReplace && (result.IgnoredByUpdate() || b.runsAgain(change))
	if change.Replaces {
		change.Input = input // its Pods go anyway
		change.Result, err = b.Differ.CompareReplacement(input, b.plan.Known(live))
	}
	return change, err
}

var podTemplate = resource.NewPath("spec", "template")

// withoutNeedlessRestart leaves the app's labels out of a Pod template that lacks them, as after an
// adoption, until something else in it changes.
func (b *builder) withoutNeedlessRestart(input, live *resource.Object) (*resource.Object, error) {
	unlabelled, differs := b.Labeller.WithLiveTemplateLabels(input, live)
	if !differs || isHook(input) {
		return input, nil
	}
	differ := b.Differ
	differ.AgainstLive = false
	result, err := differ.Compare(unlabelled, b.plan.Known(live))
	if err != nil || result.SurelyChanges(podTemplate) {
		return input, err
	}
	return unlabelled, nil
}

// runsAgain reports whether kapp would replace a Job or a Pod under fallback-on-replace. Its updates
// lack what the server generated for them, so the server rejects every one, and users rely on that
// to run a Job again. Only a rule that keeps those fields lets an update through.
func (b *builder) runsAgain(change *RawChange) bool {
	input := change.Input
	if input.GroupKind() != resource.Job && input.GroupKind() != resource.Pod {
		return false
	}
	if input.HasAnnotation(resource.AnnotationNonce) {
		return true
	}
	keepsSpec := func(rule config.RebaseRule) bool {
		copiesSpec := slices.ContainsFunc(rule.Paths, func(path resource.Path) bool { return path[0].SelectsKey("spec") })
		return !rule.Default && copiesSpec && slices.Contains(rule.Sources, config.SourceExisting) && rule.Matches(input)
	}
	if resource.Bool(input.Tree(), "spec", "manualSelector") || slices.ContainsFunc(b.Differ.Config.RebaseRules, keepsSpec) {
		return false
	}
	return change.Changed && change.NewInput && b.Belongs(change.Live)
}

// renew sets the time of the last renewal once that is due, and carries it over until then.
func (b *builder) renew(input, live *resource.Object) (*resource.Object, error) {
	text, found := input.Annotation(resource.AnnotationRenewDuration)
	if !found {
		return input, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return nil, prepare.AnnotationError(input, resource.AnnotationRenewDuration, "to be a duration, such as 24h")
	}
	last := live.CreatedAt()
	stamp, renewedBefore := live.Annotation(resource.AnnotationLastRenewedTime)
	if at, err := time.Parse(time.RFC3339, stamp); err == nil && at.After(last) {
		last = at
	}
	switch {
	case b.Stamps.Now.After(last.Add(duration)):
		return input.WithAnnotation(resource.AnnotationLastRenewedTime, b.Stamps.Renewed), nil
	case renewedBefore:
		return input.WithAnnotation(resource.AnnotationLastRenewedTime, stamp), nil
	}
	return input, nil
}
