package execute

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

var (
	podTemplatePath = resource.NewPath("spec", "template")
	replicasPath    = resource.NewPath("spec", "replicas")
	metadataPath    = resource.NewPath("metadata")
)

// overwritten describes an edit since the write by which the object no longer is the input, or
// returns "". Such an object may well become ready, as after kubectl rollout undo.
func (s *scheduler) overwritten(t *task, current *resource.Object) string {
	written := t.wait.written
	if t.change.Input == nil || !plan.Managed(t.change.Input) || t.change.Strategy == plan.Skip || unedited(written, current) {
		return ""
	}
	for _, edit := range diff.Changes(editableFields(written), editableFields(current)) {
		manager := drift.LastWriter(current, edit.Path)
		who := cmp.Or(manager.Name, "someone")
		if goesAgainstInput(current, edit, manager) && s.wouldRevert(t, current, edit.Path) {
			field := s.Differ.Namer(current, t.subject).Name(edit.Path)
			return fmt.Sprintf("The input is no longer live: %s changed %s during the wait", who, field)
		}
		// Without Pods any rollout looks complete, whether or not the input sets a count.
		if t.waiting() && scaledToZeroByHand(current, edit, manager) && s.Plan.Known(current).Autoscaling != rebase.AutoscaledToZero {
			return fmt.Sprintf("The input is no longer live: %s scaled it to zero before it was ready", who)
		}
	}
	return ""
}

// unedited is a quick test that spares a comparison when only the status has changed.
func unedited(written, current *resource.Object) bool {
	sameSpec := current.Generation() != 0 && current.Generation() == written.Generation()
	return current == written ||
		sameSpec && resource.Equal(current.Labels(), written.Labels()) && resource.Equal(current.Annotations(), written.Annotations())
}

// editableFields leaves out what the server and controllers own, and a pause, which only puts off the end of the wait.
func editableFields(obj *resource.Object) resource.Tree {
	metadata := resource.Tree{"labels": obj.Labels(), "annotations": obj.Annotations()}
	return obj.Without("status").Without("spec", "paused").Without("spec", "suspend").With(metadata, "metadata").Tree()
}

// goesAgainstInput tells an edit that undoes the deploy from the normal work of a cluster, in which
// controllers scale workloads and respell their custom resources, and Jobs fill in blanks.
func goesAgainstInput(current *resource.Object, edit diff.FieldChange, manager drift.Manager) bool {
	switch {
	case current.IsWorkload() && podTemplatePath.Overlaps(edit.Path), scaledToZeroByHand(current, edit, manager):
		return true
	case edit.Added, edit.Before == "":
		return false
	case manager.Name != "":
		return !isController(manager)
	}
	// The server does not record who removes a field, so any controller that has written to the object may have.
	return removesValue(edit) && !metadataPath.Overlaps(edit.Path) && !isController(drift.LastWriter(current, nil))
}

func isController(manager drift.Manager) bool {
	return manager.Name != "" && !manager.IsPerson() && !manager.IsDeployTool()
}

// scaledToZeroByHand allows for the server recording no manager for a scale to zero.
func scaledToZeroByHand(current *resource.Object, edit diff.FieldChange, manager drift.Manager) bool {
	return current.IsWorkload() && replicasPath.Overlaps(edit.Path) && edit.After == int64(0) && !isController(manager)
}

func removesValue(edit diff.FieldChange) bool {
	before, _ := edit.Before.([]any)
	after, _ := edit.After.([]any)
	return edit.Removed && !drift.IsZero(edit.Before) || len(after) < len(before)
}

func (s *scheduler) wouldRevert(t *task, current *resource.Object, field resource.Path) bool {
	live := s.Plan.Known(current)
	live.Fingerprint = cmp.Or(t.outcome.Fingerprint, live.Fingerprint)
	result, err := s.Differ.Compare(t.subject, live)
	if err != nil {
		return true // nothing shows that the edit is harmless
	}
	return result.Changed && slices.ContainsFunc(diff.Changes(result.Baseline.Tree(), result.Target.Tree()), func(change diff.FieldChange) bool {
		return change.Path.Overlaps(field)
	})
}
