// Package diff rebases an input object onto a live one and decides, by structure, whether writing
// it would change anything.
package diff

import (
	"slices"
	"strings"
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Differ compares objects under one Config. It is safe for concurrent use.
type Differ struct {
	Config *config.Config
	Masker *mask.Masker
	// AgainstLive compares with the live object as it is, server defaults and all.
	AgainstLive bool
}

// Result is the outcome of a comparison.
type Result struct {
	// Target is the input after rebasing: what an update sends.
	Target *resource.Object
	// Baseline is the live object in the input's own words, so that its differences from Target
	// are exactly what an update changes.
	Baseline *resource.Object
	Changed  bool
	// Drift lists the edits that an update undoes.
	Drift []Drift
}

// Clean returns an object without bookkeeping and excluded fields, as it is created.
func (d Differ) Clean(obj *resource.Object) *resource.Object {
	return exclude(d.Config.ExistingExclusions, obj.WithoutBookkeeping())
}

// liveObject is a live object as it is compared: without bookkeeping and excluded fields.
type liveObject struct {
	*resource.Object
	stored     *resource.Object
	managers   func() fieldManagers
	autoscaled bool
}

func (d Differ) comparable(stored *resource.Object) *liveObject {
	live := withoutEmptyAnnotations(d.Clean(stored))
	return &liveObject{Object: live, stored: stored, managers: sync.OnceValue(func() fieldManagers { return readManagers(live) })}
}

// withoutEmptyAnnotations serves both sides: bookkeeping hides whether the map was there without it.
func withoutEmptyAnnotations(obj *resource.Object) *resource.Object {
	if len(obj.Annotations()) > 0 {
		return obj
	}
	return obj.Without("metadata", "annotations")
}

// Live is a live object and what else is known of it.
type Live struct {
	*resource.Object
	// Fingerprint may be nil.
	Fingerprint *Fingerprint
	// Autoscaled says that an autoscaler is known to target the object.
	Autoscaled bool
}

// Compare rebases the input onto the live object.
func (d Differ) Compare(input *resource.Object, existing Live) (Result, error) {
	input, live := d.Clean(input), d.comparable(existing.Object)
	live.autoscaled = existing.Autoscaled
	target, err := rebase(d.Config.RebaseRules, input, live, ignoreSteps)
	if err != nil {
		return Result{}, d.Masker.ScrubError(err)
	}
	if d.AgainstLive {
		baseline := d.Clean(existing.Object)
		return Result{target, unfold(baseline, target, target), !resource.Equal(live.Tree(), d.comparable(Fold(target)).Tree()), nil}, nil
	}

	p := d.projection(live, existing.Fingerprint, d.Masker.Fields(input, existing.Object))
	written, otherHash := target, false
	if !writtenFrom(existing.Object, original(input, d.Masker.Fields(input))) {
		// Rules that suit today's input may fail on an older one, which then tells nothing.
		if written = d.lastWritten(live); written == nil {
			// A hash of another input proves a change, even one that looks like a default.
			written, p.history, otherHash = target, noHistory, existing.HasAnnotation(resource.AnnotationOriginalHash)
		}
	}
	folded := Fold(target)
	baseline := p.object(Fold(written))
	if len(p.drift) > 0 && d.matchesKappFingerprint(existing.Object) {
		baseline, p.drift = Fold(written), nil
	}
	result := Result{Target: target, Baseline: target}
	if result.Changed = otherHash || baseline != folded && !resource.Equal(baseline.Tree(), folded.Tree()); !result.Changed {
		return result, nil
	}
	result.Baseline, result.Drift = unfold(baseline, target, written), undone(p.drift, baseline, folded)
	if spec, _ := resource.Get(live.Tree(), "spec"); input.GroupKind() == resource.Pod && resource.Equal(baseline.Tree()["spec"], target.Tree()["spec"]) {
		// Admission adds to a Pod's spec on creation only, and the server lets no update take that away.
		result.Baseline, result.Target = baseline.With(spec, "spec"), target.With(spec, "spec")
	}
	return result, nil
}

func ignoreSteps(RuleRef, *resource.Object) {}

func writtenFrom(existing *resource.Object, input []byte) bool {
	if stored, found := existing.Annotation(resource.AnnotationOriginal); found {
		return stored == string(input)
	}
	hash, found := existing.Annotation(resource.AnnotationOriginalHash)
	return found && hash == hashOf(input)
}

func (d Differ) lastWritten(live *liveObject) *resource.Object {
	last := lastInput(live.stored)
	if last == nil {
		return nil
	}
	written, _ := rebase(d.Config.RebaseRules, d.Clean(last), live, ignoreSteps)
	return written
}

func (d Differ) projection(live *liveObject, fingerprint *Fingerprint, masked mask.Fields) *projection {
	p := &projection{live: live, history: knownInput, masked: masked}
	if fingerprint != nil && fingerprint.Input == writeID(live.stored) {
		p.history, p.marks = knownReply, fingerprint.Marks
	}
	for _, rule := range d.Config.LastAppliedExclusions {
		if rule.Matches(live.stored) {
			p.ignored = append(p.ignored, rule.Path)
		}
	}
	return p
}

// undone keeps the edits that the target does not itself agree with, in a fixed order.
func undone(drift []Drift, baseline, target *resource.Object) []Drift {
	drift = slices.DeleteFunc(drift, func(edit Drift) bool {
		have, held := edit.Path.Value(baseline.Tree())
		want, wanted := edit.Path.Value(target.Tree())
		return held == wanted && resource.Equal(have, want)
	})
	slices.SortFunc(drift, func(a, b Drift) int { return strings.Compare(a.Path.String(), b.Path.String()) })
	return drift
}

// Describe returns a live object in the words of its last input, for showing what a deletion removes.
func (d Differ) Describe(existing *resource.Object, fingerprint *Fingerprint) *resource.Object {
	live := d.comparable(existing)
	written := d.lastWritten(live)
	if written == nil || d.AgainstLive {
		return live.Object
	}
	return unfold(d.projection(live, fingerprint, d.Masker.Fields(existing)).object(Fold(written)), written, written)
}
