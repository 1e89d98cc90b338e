package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// upserts plans the selected input, and claims the live objects that any of the input names.
func (b *builder) upserts(inputs []*resource.Object) ([]*RawChange, error) {
	var versioned, plain []*resource.Object
	for _, obj := range inputs {
		underVersionedName, underOwnName := prepare.DeployedNames(obj)
		if underVersionedName {
			versioned = append(versioned, obj)
		}
		if underOwnName {
			plain = append(plain, obj)
		}
	}
	namer := b.newVersionNamer(versioned)
	changes, err := namer.planAll()
	if err != nil {
		return nil, err
	}
	var selected []*resource.Object
	for _, obj := range plain {
		b.declare(obj)
		if b.Filter.Matches(obj) {
			selected = append(selected, obj)
		} else {
			b.plan.Partial = true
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
	if err := b.recreateTokens(changes); err != nil {
		return nil, err
	}
	for _, change := range changes {
		b.plan.Warnings = append(b.plan.Warnings, namer.references.Missed(change.Input)...)
		if hook, skipped := hooks.LeftOut(change.Input); skipped {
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

// Managed reports whether a deploy writes this input, as opposed to only naming it.
func Managed(input *resource.Object) bool {
	_, skipped := hooks.LeftOut(input)
	return !skipped && !input.HasAnnotation(resource.AnnotationNoop) && !input.HasAnnotation(resource.AnnotationExists)
}

// upsert plans one input against its live object, which may be nil.
func (b *builder) upsert(input, live *resource.Object) (*RawChange, error) {
	if !Managed(input) {
		return unmanaged(input, live), nil
	}
	if others, found := input.Annotation(resource.AnnotationOthers); found && !rebase.Others(others).Valid() {
		return nil, prepare.AnnotationError(input, resource.AnnotationOthers, fmt.Sprintf("to be %q or %q", rebase.KeepOthers, rebase.RemoveOthers))
	}
	if live == nil || b.beingDeleted(live) {
		return b.create(input, live)
	}
	return b.update(input, live)
}

func unmanaged(input, live *resource.Object) *RawChange {
	change := &RawChange{Op: Noop, Wait: WaitReconcile, Input: input, Live: live}
	switch {
	case !input.HasAnnotation(resource.AnnotationExists) || input.HasAnnotation(resource.AnnotationNoop):
		change.Wait = WaitNoop
	case live == nil:
		change.Op = Exists
	}
	return change
}

// beingDeleted reports whether one of the app's objects is being deleted, by itself or with its
// namespace. It is then created anew once it has gone, as after an interrupted delete.
func (b *builder) beingDeleted(live *resource.Object) bool {
	namespace := b.live[resource.Key{GroupKind: resource.Namespace, Name: live.Namespace()}]
	return !b.NoWait && b.Belongs(live) && (live.Terminating() || namespace != nil && namespace.Terminating())
}

// create takes the live object that has to go first, or nil.
func (b *builder) create(input, live *resource.Object) (*RawChange, error) {
	createStrategy, err := strategy(input, resource.AnnotationCreateStrategy, "", FallbackOnUpdate, FallbackOnUpdateOrNoop)
	if err != nil {
		return nil, err
	}
	change := &RawChange{Op: Create, Wait: WaitReconcile, Strategy: createStrategy, Input: input, Live: live}
	change.Target = b.Differ.Clean(input)
	return change, nil
}

// UpdateStrategies are the values that an update strategy can have, besides none.
var UpdateStrategies = []Strategy{FallbackOnReplace, AlwaysReplace, Skip}

// UpdateStrategyOf returns how an object is updated: as its annotation says, or by the default.
func (p *Plan) UpdateStrategyOf(obj *resource.Object) (Strategy, error) {
	return strategy(obj, resource.AnnotationUpdateStrategy, p.request.DefaultUpdateStrategy, UpdateStrategies...)
}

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
