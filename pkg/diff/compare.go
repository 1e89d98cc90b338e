// Package diff decides, by structure, what writing an input over a live object would change.
package diff

import (
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/handover"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Differ compares objects under one Config. It is safe for concurrent use.
type Differ struct {
	Config *config.Config
	Masker *mask.Masker
	// Others is the policy for the inputs that do not name one in an annotation.
	Others rebase.Others
	// AgainstLive compares with the live object as it is, server defaults and all.
	AgainstLive bool
}

// Live is a live object and what else is known of it.
type Live struct {
	*resource.Object
	// Fingerprint may be nil.
	Fingerprint *drift.Fingerprint
	Autoscaling rebase.Autoscaling
	// SchemaHas reports whether the server knows a field of this kind. It is nil if that has not been read.
	SchemaHas func(resource.Path) bool
}

// Result is the outcome of a comparison.
type Result struct {
	// Target is the input after rebasing: what an update sends.
	Target *resource.Object
	// Baseline is the live object without what the server would do to Target again, so that its
	// differences from Target are exactly what an update changes.
	Baseline *resource.Object
	Changed  bool
	// OnlyRemovesAdditions says that all the update does is to remove what others have added.
	OnlyRemovesAdditions bool
	// NewInput says that the last input is known to be another.
	NewInput bool
	// Unrecorded says that, although nothing changes, the stored input is out of date: this input has
	// taken on a value that the cluster already had.
	Unrecorded bool
	// Drift lists the edits that an update undoes.
	Drift []Drift
	// Kept lists the live fields that stay although the input does not have them.
	Kept []rebase.Kept
	// Marks go into the fingerprint of the write.
	Marks []drift.Mark
	// Needs is what could change the result, and was not known.
	Needs Needs
}

// Needs names facts about the cluster that few comparisons depend on, so that they are read only then.
type Needs struct {
	// Autoscaling and Schema stand for Live.Autoscaling and Live.SchemaHas.
	Autoscaling, Schema bool
}

// Clean returns an object without bookkeeping and excluded fields, as it is created.
func (d Differ) Clean(obj *resource.Object) *resource.Object {
	return rebase.Exclude(d.Config.ExistingExclusions, obj.WithoutBookkeeping())
}

// comparable returns an object in the form in which the server stores it, and without what takes no
// part in a comparison.
func (d Differ) comparable(obj *resource.Object) *resource.Object {
	return Fold(withoutEmptyAnnotations(d.Clean(obj)))
}

// withoutEmptyAnnotations serves both sides: bookkeeping hides whether the map was there without it.
func withoutEmptyAnnotations(obj *resource.Object) *resource.Object {
	if len(obj.Annotations()) > 0 {
		return obj
	}
	return obj.Without("metadata", "annotations")
}

// Kapp returns kapp's view under the same Config.
func (d Differ) Kapp() handover.Kapp { return handover.Kapp{Config: d.Config, Masker: d.Masker} }

// Stamp adds the annotations that go with every write of an input.
func (d Differ) Stamp(target, input *resource.Object) *resource.Object {
	stamped := drift.Stamp(target, d.Clean(input), d.Masker.Fields(input))
	if stamped.HasAnnotation(resource.AnnotationOriginal) {
		return stamped
	}
	// Without the stored input and its placeholders, nothing else tells what is masked.
	if rules := d.Masker.RulesFor(input); rules != "" {
		return stamped.WithAnnotation(resource.AnnotationMaskRules, rules)
	}
	return stamped
}

// Fingerprint compares the server's reply with what was sent. The marks are those of the Result.
func (d Differ) Fingerprint(sent, reply *resource.Object, marks []drift.Mark) *drift.Fingerprint {
	live := d.comparable(reply)
	written := rebase.OnLiveMetadata(d.comparable(sent), live)
	return drift.NewFingerprint(written, live, reply, d.Masker.Fields(sent, reply), marks)
}

// NeedsFingerprint reports whether, without a fingerprint, the reply to a write would look edited.
func (d Differ) NeedsFingerprint(input, reply *resource.Object) bool {
	result, err := d.Compare(input, Live{Object: reply, Autoscaling: rebase.AutoscaledToZero})
	return err == nil && len(result.Drift) > 0
}

// Compare works out an update of the live object.
func (d Differ) Compare(input *resource.Object, live Live) (Result, error) {
	return d.newComparison(input, live).result()
}

// CompareReplacement works out the object to create in place of the live one. Its Target still has
// the metadata of the live object.
func (d Differ) CompareReplacement(input *resource.Object, live Live) (Result, error) {
	c := d.newComparison(input, live)
	c.request.Replacing = true
	return c.result()
}

// comparison is one input and its live object.
type comparison struct {
	differ Differ
	live   Live
	// input is as it was written, and last nil if it is unknown.
	input, last *resource.Object
	sameInput   bool
	request     rebase.Request
}

func (d Differ) newComparison(input *resource.Object, live Live) *comparison {
	c := &comparison{differ: d, live: live, input: d.Clean(input)}
	c.sameInput = drift.WrittenFrom(live.Object, c.input, d.Masker.Fields(input))
	// The two may be of different API versions, which a change of the identity shows.
	current := d.comparable(live.Object)
	if current.APIVersion() != input.APIVersion() {
		current = current.With(input.APIVersion(), "apiVersion")
	}
	wanted := rebase.OnLiveMetadata(d.comparable(c.input), current)
	evidence := drift.Evidence{
		Stored: live.Object, Live: current, Fingerprint: live.Fingerprint, Masked: d.Masker.Fields(input, live.Object),
		Untouched: sync.OnceValue(func() bool { return d.Kapp().Untouched(live.Object) }),
	}
	if c.sameInput {
		c.last = c.input
		evidence.Last = wanted
	} else if last := drift.LastInput(live.Object); last != nil {
		c.last = drift.FillMasked(d.Clean(last), c.input).With(input.APIVersion(), "apiVersion")
		evidence.Last = rebase.OnLiveMetadata(d.comparable(c.last), current)
	}
	c.request = rebase.Request{
		Input: wanted, History: drift.NewHistory(evidence), Rules: d.Config.RebaseRules, Others: d.Others, Autoscaling: live.Autoscaling,
	}
	if others, found := input.Annotation(resource.AnnotationOthers); found {
		c.request.Others = rebase.Others(others)
	}
	return c
}

// rebased is the input after each stage of rebasing.
type rebased struct {
	rebase.Merged
	// beforeRules is Merged.Object as the input spells it.
	beforeRules *resource.Object
	steps       []rebase.Step
	target      *resource.Object
}

func (c *comparison) rebase() (rebased, error) {
	r := rebased{Merged: rebase.Merge(c.request)}
	r.beforeRules = respell(r.Object, c.input)
	sources := rebase.Sources{Input: c.input, Live: c.request.History.Live(), Stored: c.live.Object}
	target, steps, err := rebase.ApplyRules(c.differ.Config.RebaseRules, r.beforeRules, sources)
	if err != nil {
		return rebased{}, c.differ.Masker.ScrubError(err)
	}
	if len(steps) > 0 {
		target = c.differ.Clean(target) // an overlay may have copied excluded fields
	}
	if c.request.Replacing {
		target = rebase.WithoutGeneratedSelector(target)
	}
	r.target = withoutEmptyAnnotations(target)
	r.steps = steps
	return r, nil
}

func (c *comparison) result() (Result, error) {
	r, err := c.rebase()
	if err != nil {
		return Result{}, err
	}
	result := Result{Target: r.target, Baseline: r.target, Kept: r.Kept, Marks: r.Marks, Needs: Needs{Autoscaling: r.NeedsAutoscaling}}
	// A hash of another input proves a change, even one that looks like a default.
	otherHash := c.last == nil && c.live.HasAnnotation(resource.AnnotationOriginalHash)
	result.NewInput = otherHash || c.last != nil && !c.sameInput && len(c.inputChanges()) > 0
	rollback, rolledBack := c.request.History.Rollback()
	switch {
	case c.differ.AgainstLive:
		result.Baseline = unfold(c.differ.Clean(c.live.Object), r.target, r.target)
		result.Changed = !resource.Equal(c.differ.comparable(c.live.Object).Tree(), Fold(r.target).Tree())
		return result, nil
	case !r.Settled || len(r.steps) > 0:
		result = c.withBaseline(result, rollback)
	}
	result.Changed = result.Changed || otherHash
	result.OnlyRemovesAdditions = result.OnlyRemovesAdditions && !otherHash
	if rolledBack && result.Changed && result.NewInput && len(result.Drift) == 0 {
		result.Drift = rollbackDrift(rollback, nil)
	}
	// A fingerprint of this write is all that can show that the rollback has been taken on.
	result.Unrecorded = !result.Changed && (rolledBack && c.live.Fingerprint != nil || result.NewInput && c.takesOnLiveValue(r.target))
	return result, nil
}

func (c *comparison) inputChanges() []FieldChange {
	last := rebase.OnLiveMetadata(c.differ.comparable(c.last), c.request.Input)
	return Changes(last.Tree(), c.request.Input.Tree())
}

// takesOnLiveValue reports whether a change of the input is in effect, and not overruled by a rule.
func (c *comparison) takesOnLiveValue(target *resource.Object) bool {
	if c.last == nil {
		return false
	}
	tree := Fold(target).Tree()
	for _, change := range c.inputChanges() {
		bothEmpty := drift.IsZero(change.Before) && drift.IsZero(change.After)
		if bothEmpty && (change.Before == nil && change.After == nil || !target.GroupKind().Custom()) {
			continue
		}
		value, _ := change.Path.Value(tree)
		if resource.Equal(value, change.After) && !drift.SameQuantity(change.Path, change.Before, change.After) {
			return true
		}
	}
	return false
}

// Describe returns a live object without the fields that the server defaulted, for showing what a
// deletion removes.
func (d Differ) Describe(live *resource.Object, fingerprint *drift.Fingerprint) *resource.Object {
	last := drift.LastInput(live)
	if last == nil || d.AgainstLive {
		return d.comparable(live)
	}
	c := d.newComparison(last, Live{Object: live, Fingerprint: fingerprint})
	history := c.request.History
	described := history.Merge(rebase.Merge(c.request).Object, func(f drift.Field) bool { return !history.Settled(f) })
	return unfold(described, last, last)
}

// History describes what is known of a live object's last write, for debugging.
func (l Live) History() string { return drift.Describe(l.Object, l.Fingerprint) }
