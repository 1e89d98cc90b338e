package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// comparison is one object against its last input.
type comparison struct {
	check *check
	live  diff.Live
	edits []diff.Drift
	needs diff.Needs
	err   error
}

func (c comparison) run() (comparison, error) {
	c.edits, c.needs, c.err = c.check.differ.DriftOf(c.live)
	return c, nil
}

// checkDrift reads autoscalers only if some count of replicas is not the input's.
func checkDrift(checks []*check, reader Reader) error {
	var comparisons []comparison
	for _, c := range checks {
		comparisons = append(comparisons, c.comparisons()...)
	}
	comparisons, err := parallel.Map(comparisons, comparison.run)
	if err != nil {
		return err
	}
	var namespaces []string
	for _, compared := range comparisons {
		if compared.needs.Autoscaling && !slices.Contains(namespaces, compared.live.Namespace()) {
			namespaces = append(namespaces, compared.live.Namespace())
		}
	}
	autoscalers, err := reader.Autoscalers(namespaces)
	if err != nil {
		return err
	}
	autoscaled := rebase.AutoscaledWorkloads(slices.Concat(slices.Collect(maps.Values(autoscalers))...))
	for _, compared := range comparisons {
		if _, listed := autoscalers[compared.live.Namespace()]; compared.needs.Autoscaling && listed {
			compared.live.Autoscaling = cmp.Or(autoscaled[compared.live.Key()], rebase.NotAutoscaled)
			compared, _ = compared.run()
		}
		compared.check.add(compared)
	}
	return nil
}

func (c *check) comparisons() []comparison {
	var comparisons []comparison
	var unrecorded []string
	for _, obj := range c.objects {
		strategy, _ := obj.Annotation(resource.AnnotationUpdateStrategy)
		switch {
		case plan.Strategy(strategy) == plan.Skip || obj.HasAnnotation(resource.AnnotationHelmHook):
			// A deploy would leave it as it is.
		case drift.LastInput(obj) == nil:
			unrecorded = append(unrecorded, obj.String())
		default:
			comparisons = append(comparisons, comparison{check: c, live: diff.Live{Object: obj, Fingerprint: c.subject.Inventory.Fingerprints[obj.Key()]}})
		}
	}
	if len(unrecorded) > 0 {
		c.uncheckedDrift = append(c.uncheckedDrift, "Drift in what has no copy of its input, being too large or asking for none: "+listed(unrecorded))
	}
	return comparisons
}

func (c *check) add(compared comparison) {
	if compared.err != nil {
		c.uncheckedDrift = append(c.uncheckedDrift, fmt.Sprintf("Drift in %s: %s", compared.live.Object, c.differ.Masker.ScrubError(compared.err)))
	}
	for _, edit := range compared.edits {
		c.drift = append(c.drift, app.FieldEdit(compared.live.Ref(), edit))
	}
}

// deleted returns what the inventory lists and the app no longer has.
func (c *check) deleted() []Drift {
	if !c.subject.Inventory.Current(c.subject.Record) {
		return nil
	}
	exists := map[resource.Key]bool{}
	for _, obj := range c.subject.Labelled.Objects {
		exists[obj.Key()] = true
	}
	var deleted []Drift
	for _, ref := range c.subject.Inventory.Resources {
		if !exists[ref.Key()] && !c.subject.Labelled.Missed(ref) && !c.mayGo(ref) {
			deleted = append(deleted, app.Deletion(ref))
		}
	}
	return deleted
}

// restored returns the drift that a rollback put back, but for what has been found anew.
func (c *check) restored() []Drift {
	if c.intent == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.intent.Restored), func(edit Drift) bool {
		exists := slices.ContainsFunc(c.objects, func(obj *resource.Object) bool { return obj.Key() == edit.Key() })
		editedAgain := slices.ContainsFunc(c.drift, func(other Drift) bool { return other.Key() == edit.Key() && other.Field == edit.Field })
		return editedAgain || exists == (edit == app.Deletion(edit.Ref))
	})
}

func (c *check) mayGo(ref resource.Ref) bool {
	if c.intent == nil {
		return ref.Key().GroupKind == resource.Job // it may have had a time to live
	}
	return c.intent.IsExpendable(ref)
}
