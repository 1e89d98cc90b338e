package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// upserts plans the selected input, and claims the live objects that any of the input names.
func (b *builder) upserts(inputs []*resource.Object) ([]*RawChange, error) {
	var versioned, plain []*resource.Object
	for _, obj := range inputs {
		isVersioned := obj.HasAnnotation(resource.AnnotationVersioned)
		if isVersioned {
			versioned = append(versioned, obj)
		}
		if !isVersioned || obj.HasAnnotation(resource.AnnotationVersionedKeepOriginal) {
			plain = append(plain, obj)
		}
	}
	namer := b.newNamer(versioned)
	changes, err := namer.planAll()
	if err != nil {
		return nil, err
	}
	var selected []*resource.Object
	for _, obj := range plain {
		b.declare(obj)
		if b.selects(obj) {
			selected = append(selected, obj)
		}
	}
	planned, err := parallel.Map(selected, func(obj *resource.Object) (*RawChange, error) {
		obj, err := namer.references.Rewrite(obj, namer.nameOf)
		if err != nil {
			return nil, err
		}
		return b.upsert(obj, b.live[obj.Key()])
	})
	if err != nil {
		return nil, err
	}
	changes = append(changes, planned...)
	for _, change := range changes {
		b.plan.Warnings = append(b.plan.Warnings, namer.references.Missed(change.Input)...)
		if hook, skipped := order.SkippedHook(change.Input); skipped {
			b.plan.note(NoteSkipped, change.Input, "Leaving out %s: it is a Helm %s hook", change.Input, hook)
		}
	}
	return changes, nil
}

func (b *builder) declare(obj *resource.Object) {
	b.plan.Declared = append(b.plan.Declared, obj)
	if live := b.live[obj.Key()]; live != nil {
		b.claimed[live.UID()] = true
	}
}

func (b *builder) selects(obj *resource.Object) bool {
	selected := b.Filter.Matches(obj)
	b.plan.Partial = b.plan.Partial || !selected
	return selected
}

// Managed reports whether a deploy writes this input, as opposed to only naming it.
func Managed(input *resource.Object) bool {
	_, skipped := order.SkippedHook(input)
	return !skipped && !input.HasAnnotation(resource.AnnotationNoop) && !input.HasAnnotation(resource.AnnotationExists)
}

// upsert plans one input against its live object, which may be nil.
func (b *builder) upsert(input, live *resource.Object) (*RawChange, error) {
	change := &RawChange{Op: Noop, Wait: WaitReconcile, Input: input, Live: live}
	if !Managed(input) {
		if !input.HasAnnotation(resource.AnnotationExists) || input.HasAnnotation(resource.AnnotationNoop) {
			change.Wait = WaitNoop
		} else if live == nil {
			change.Op = Exists
		}
		return change, nil
	}
	if live == nil || b.vanishing(live) {
		return change, b.create(change)
	}
	var err error
	if change.Input, err = b.renew(input, live); err != nil {
		return nil, err
	}
	if change.Result, err = b.Differ.Compare(change.Input, b.plan.Known(live)); err != nil {
		return nil, err
	}
	version, written := live.WrittenAs()
	switch {
	case change.Target.HasAnnotation(resource.AnnotationNoop):
		change.Wait, change.Result = WaitNoop, diff.Result{}
	case change.Changed || !written || version != input.APIVersion():
		change.Op = Update
		change.Strategy, err = strategy(change.Target, resource.AnnotationUpdateStrategy, b.DefaultUpdateStrategy, UpdateStrategies...)
	default:
		change.Result = diff.Result{}
	}
	return change, err
}

// vanishing reports whether one of the app's objects is being deleted, by itself or with its
// namespace. It is then created anew once it has gone, as after an interrupted delete.
func (b *builder) vanishing(live *resource.Object) bool {
	namespace := b.live[resource.Key{GroupKind: resource.Namespace, Name: live.Namespace()}]
	return !b.NoWait && b.Belongs(live) && (live.Terminating() || namespace != nil && namespace.Terminating())
}

func (b *builder) create(change *RawChange) (err error) {
	change.Op, change.Target = Create, b.Differ.Clean(change.Input)
	change.Strategy, err = strategy(change.Input, resource.AnnotationCreateStrategy, "", FallbackOnUpdate, FallbackOnUpdateOrNoop)
	return err
}

// DefaultUpdateStrategy returns the strategy of resources that name none.
func (p *Plan) DefaultUpdateStrategy() Strategy { return p.request.DefaultUpdateStrategy }

// UpdateStrategies are the values that an update strategy can have, besides none.
var UpdateStrategies = []Strategy{FallbackOnReplace, AlwaysReplace, Skip}

func strategy(obj *resource.Object, annotation string, fallback Strategy, allowed ...Strategy) (Strategy, error) {
	value, found := obj.Annotation(annotation)
	if !found {
		return fallback, nil
	}
	if value != "" && !slices.Contains(allowed, Strategy(value)) {
		return "", prepare.AnnotationError(obj, annotation, "to be empty or one of "+strings.Trim(fmt.Sprintf("%q", allowed), "[]"))
	}
	return Strategy(value), nil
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
	stamp, renewed := live.Annotation(resource.AnnotationLastRenewedTime)
	if at, err := time.Parse(time.RFC3339, stamp); err == nil && at.After(last) {
		last = at
	}
	if b.Stamps.Now.After(last.Add(duration)) {
		stamp, renewed = b.Stamps.Renewed, true
	}
	if !renewed {
		return input, nil
	}
	return input.WithAnnotation(resource.AnnotationLastRenewedTime, stamp), nil
}

// autoscaled returns the workloads that a HorizontalPodAutoscaler or a KEDA ScaledObject targets.
func autoscaled(objects []*resource.Object) map[resource.Key]bool {
	scaled := map[resource.Key]bool{}
	for _, obj := range objects {
		if target := resource.Map(obj.Tree(), "spec", "scaleTargetRef"); target != nil {
			scaled[resource.Ref{
				APIVersion: cmp.Or(resource.String(target, "apiVersion"), "apps/v1"), Kind: cmp.Or(resource.String(target, "kind"), "Deployment"),
				Namespace: obj.Namespace(), Name: resource.String(target, "name"),
			}.Key()] = true
		}
	}
	return scaled
}

// noteUpdate tells what the table cannot: a takeover, an edit that is undone, an update that must fail.
func (b *builder) noteUpdate(change *RawChange) {
	if change.Op != Update {
		return
	}
	if !b.Belongs(change.Live) {
		b.noteAdoption(change.Live)
	}
	for _, edit := range change.Drift {
		b.plan.note(NoteDrift, change.Input, "Drift in %s: %s was %s", change.Input, b.Differ.Masker.Fields(change.Input, change.Live).Cut(edit.Path), edit.Cause())
	}
	if field := change.ImmutableField(); field != "" && change.Strategy == "" {
		b.plan.note(NoteImmutable, change.Input, "%s must be replaced, because %s cannot be changed. %s", change.Input, field, ReplaceAdvice)
	}
}

// ReplaceAdvice is the way forward when an immutable field has to change.
const ReplaceAdvice = "To let it be deleted and created again, annotate it with " + resource.AnnotationUpdateStrategy + ": " +
	string(FallbackOnReplace) + ", or pass --apply-default-update-strategy=" + string(FallbackOnReplace)

// Known returns a live object with what the plan knows of it, for comparing it anew.
func (p *Plan) Known(live *resource.Object) diff.Live {
	return diff.Live{Object: live, Fingerprint: p.request.Fingerprints[live.Key()], Autoscaled: p.scaled[live.Key()]}
}
