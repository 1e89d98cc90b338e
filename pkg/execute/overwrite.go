package execute

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

var (
	podTemplatePath = resource.NewPath("spec", "template")
	replicasPath    = resource.NewPath("spec", "replicas")
)

// overwritten describes an edit since the write by which the object no longer is the input, or
// returns "". Such an object may well become ready, as after kubectl rollout undo.
//
// Controllers scale workloads and respell the fields of their custom resources, which is no fault.
// So an edit counts only if it is a person's or changes a Pod template, and a new deploy would revert it.
func (s *scheduler) overwritten(t *task) string {
	written, current := t.wait.written, t.outcome.Object
	sameSpec := current == written || current.Generation() != 0 && current.Generation() == written.Generation()
	if sameSpec || t.change.Input == nil || !plan.Managed(t.change.Input) || t.change.Strategy == plan.Skip {
		return ""
	}
	for _, edit := range diff.Changes(specOf(written), specOf(current)) {
		manager := drift.LastWriter(current, edit.Path)
		inTemplate := current.IsWorkload() && podTemplatePath.Overlaps(edit.Path)
		// The server records no manager for a scale to zero.
		scaledToZero := current.IsWorkload() && replicasPath.Overlaps(edit.Path) && edit.After == int64(0) && manager.Name == ""
		if (inTemplate || scaledToZero || manager.IsPerson()) && s.wouldRevert(t, edit.Path) {
			field := s.Differ.Masker.Fields(t.subject, current).Cut(edit.Path)
			return fmt.Sprintf("The input is no longer live: %s changed %s during the wait", cmp.Or(manager.Name, "someone"), field)
		}
	}
	return ""
}

// specOf leaves out a pause too, which only puts off the end of the wait.
func specOf(obj *resource.Object) resource.Tree {
	return obj.Without("metadata").Without("status").Without("spec", "paused").Without("spec", "suspend").Tree()
}

func (s *scheduler) wouldRevert(t *task, field resource.Path) bool {
	live := s.Plan.Known(t.outcome.Object)
	live.Fingerprint = cmp.Or(t.outcome.Fingerprint, live.Fingerprint)
	result, err := s.Differ.Compare(t.subject, live)
	if err != nil {
		return true // nothing shows that the edit is harmless
	}
	return result.Changed && slices.ContainsFunc(diff.Changes(result.Baseline.Tree(), result.Target.Tree()), func(change diff.FieldChange) bool {
		return change.Path.Overlaps(field)
	})
}

// checkStillLive stops the run if a rollout that had finished is undone while others are awaited.
func (s *scheduler) checkStillLive(t *task) {
	isMeantToStay := t.change.Hook == nil && !runsOnce(t.subject)
	if t.change.Wait != plan.WaitReconcile || !t.subject.IsWorkload() || !isMeantToStay {
		return
	}
	t.updateObject()
	edit := s.overwritten(t)
	if t.outcome.Gone {
		edit = "The input is no longer live: it was deleted during the wait"
	}
	if edit != "" {
		s.setState(t, failed)
		s.abort(failure{err: fmt.Errorf("%s: %s", t.change.Object(), edit)})
	}
}
