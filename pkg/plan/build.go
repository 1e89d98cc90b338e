package plan

import (
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

type builder struct {
	*Request
	plan *Plan
	// live has one object for each key, in the input's version if it was read in several.
	live map[resource.Key]*resource.Object
	// claimed has the UIDs of the live objects that the input names, which are never pruned.
	claimed  map[string]bool
	versions versions
	// releases has the Helm releases that a note was made for.
	releases map[string]bool
}

// Build makes the plan. It still has to pass Guard.
func Build(request *Request) (*Plan, error) { return build(request, Facts{}) }

func build(request *Request, facts Facts) (*Plan, error) {
	if request.Others != "" && !request.Others.Valid() {
		return nil, fmt.Errorf("Expected Others to be %q or %q, not %q", rebase.KeepOthers, rebase.RemoveOthers, request.Others)
	}
	b := &builder{Request: request, claimed: map[string]bool{}, releases: map[string]bool{}}
	b.plan = &Plan{request: request, facts: facts, Partial: request.Patch, definitions: b.definedKinds()}
	b.plan.group = request.Group.index()
	labelled := b.indexLive()
	inputs, err := b.prepareInputs()
	if err != nil {
		return nil, err
	}
	changes, err := b.changes(inputs, labelled)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		b.add(change)
	}
	if err := b.checkOwnership(); err != nil {
		return nil, err
	}
	b.noteChanges()
	if err := b.plan.buildGraph(); err != nil {
		return nil, err
	}
	return b.plan, nil
}

// changes returns what becomes of each input, and of each labelled object that the input does not name.
func (b *builder) changes(inputs, labelled []*resource.Object) ([]*RawChange, error) {
	upserts, err := b.upserts(b.dropShadowedHooks(inputs))
	if err != nil {
		return nil, err
	}
	orphans := b.leaveToGroup(labelled)
	formerHooks := b.claimFormerHooks()
	removals, err := b.removals(labelled)
	if err != nil {
		return nil, err
	}
	return b.withHookRuns(upserts, append(removals, orphans...), formerHooks)
}

// indexLive returns the labelled objects, each once, although it may have been read in several
// versions or groups.
func (b *builder) indexLive() []*resource.Object {
	wanted := make(map[resource.Key]string, len(b.Input))
	for _, obj := range b.Input {
		wanted[obj.Key()] = obj.APIVersion()
	}
	b.live = make(map[resource.Key]*resource.Object, len(b.Labelled)+len(b.Named))
	for _, obj := range slices.Concat(b.Labelled, b.Named) {
		if len(b.Record) > 0 && obj.Key() == b.Record[0] && obj.Key() != b.Record[1] {
			continue // the record makes way for an input of its name
		}
		if b.live[obj.Key()] == nil || wanted[obj.Key()] == obj.APIVersion() {
			b.live[obj.Key()] = obj
		}
	}
	labelled := Distinct(b.Labelled)
	for _, obj := range labelled {
		if !obj.Transient() {
			b.plan.Owned = append(b.plan.Owned, obj)
		}
	}
	handedOver := slices.DeleteFunc(slices.Clone(b.Named), func(obj *resource.Object) bool { return !b.plan.handedOver(obj) })
	b.versions = indexVersions(slices.Concat(b.plan.Owned, handedOver))
	return labelled
}

// Distinct keeps one object for each UID, in the version that it was written in if that is among them.
func Distinct(objects []*resource.Object) []*resource.Object {
	distinct := make([]*resource.Object, 0, len(objects))
	position := make(map[string]int, len(objects))
	for _, obj := range objects {
		i, seen := position[obj.UID()]
		if !seen || obj.UID() == "" {
			position[obj.UID()] = len(distinct)
			distinct = append(distinct, obj)
		} else if version, written := obj.WrittenAs(); written && (version == obj.APIVersion() || distinct[i].Transient()) {
			distinct[i] = obj
		}
	}
	return distinct
}

// prepareInputs fills nonces and labels.
func (b *builder) prepareInputs() ([]*resource.Object, error) {
	labelled, err := parallel.Map(b.Input, func(obj *resource.Object) (*resource.Object, error) {
		if nonce, found := obj.Annotation(resource.AnnotationNonce); nonce != "" {
			return nil, prepare.AnnotationError(obj, resource.AnnotationNonce, "to have value ''")
		} else if found {
			obj = obj.WithAnnotation(resource.AnnotationNonce, b.Stamps.Nonce)
		}
		if err := b.Differ.Masker.Check(obj); err != nil {
			return nil, err
		}
		return b.Labeller.Label(obj)
	})
	if err != nil {
		return nil, err
	}
	named := make(map[resource.Key]bool, len(b.Input))
	for _, obj := range b.Input {
		named[obj.Key()] = true
	}
	var staying []*resource.Object
	leaving := slices.DeleteFunc(slices.Clone(b.plan.Owned), func(obj *resource.Object) bool { return named[obj.Key()] })
	if b.Patch {
		staying = leaving
		leaving = nil
	}
	selectors := b.Labeller.Selectors(prepare.Workloads{Inputs: slices.Clone(labelled), Staying: staying, Leaving: leaving, Live: b.current})
	b.plan.autoscaled = b.autoscaledWorkloads(staying, leaving)
	for i, obj := range labelled {
		labelled[i] = selectors.Adjust(obj, b.Input[i])
	}
	return labelled, nil
}

// current returns the live object for an input's key: for a versioned one, the newest version.
func (b *builder) current(key resource.Key) *resource.Object {
	if live := b.live[key]; live != nil {
		return live
	}
	return b.versions.newest(key)
}

// add decides what to wait for, applies the filter on changes, and files the change.
func (b *builder) add(change *RawChange) {
	if change.Live != nil {
		change.State = b.Judge.State(change.Live, readiness.Context{})
	}
	if change.Op == Noop && change.Wait == WaitReconcile && change.State.Status == readiness.OK {
		change.Wait = WaitNoop
	}
	if b.NoWait || change.Object().HasAnnotation(resource.AnnotationDisableWait) {
		change.Wait = WaitNoop
	}
	if change.Hook != nil {
		change.Wait = hookWait(change.Input)
	}
	idle := change.Op == Noop && change.Wait == WaitNoop
	switch {
	case !change.Passes(b.ChangeFilter):
		b.plan.Partial = b.plan.Partial || change.Op != Noop
	case !idle:
		b.plan.Changes = append(b.plan.Changes, change)
	case change.Input != nil:
		b.plan.Unchanged = append(b.plan.Unchanged, change)
	}
}

// Passes reports whether a filter keeps the change.
func (c *RawChange) Passes(filter *resource.ChangeFilter) bool {
	return filter.Matches(c.filterOp(), c.Input, c.Live)
}

// filterOp returns the name that filters on changes use for the operation.
func (c *RawChange) filterOp() string {
	switch {
	case c.Op == Create:
		return "add"
	case c.Op != Noop:
		return string(c.Op)
	case c.Input == nil:
		return string(Delete)
	case c.Input.HasAnnotation(resource.AnnotationNoop):
		return string(Noop)
	}
	return "keep"
}

func (r *Request) holdsRecord(obj *resource.Object) bool {
	return obj.GroupKind() == resource.Namespace && len(r.Record) > 0 && obj.Name() == r.Record[0].Namespace
}
