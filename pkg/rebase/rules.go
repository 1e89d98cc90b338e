package rebase

import (
	"fmt"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Sources are the objects that rules take values from.
type Sources struct {
	// Input is the input as it was written.
	Input *resource.Object
	// Live is the live object without bookkeeping and excluded fields.
	Live *resource.Object
	// Stored is the live object as the cluster returned it.
	Stored *resource.Object
}

// Step is one rule that was applied, and the object that it left.
type Step struct {
	Rule   *config.RebaseRule
	Result *resource.Object
}

// ApplyRules gives the rules of a Config the last word on a merged object. It returns a step for
// each rule that matched.
func ApplyRules(rules []config.RebaseRule, merged *resource.Object, sources Sources) (*resource.Object, []Step, error) {
	var steps []Step
	current := merged
	for i := range rules {
		rule := &rules[i]
		if namesClusterFields(rule) || !rule.Matches(current) {
			continue
		}
		var err error
		current, err = ApplyRule(rule, current, sources)
		if err != nil {
			return nil, nil, fmt.Errorf("Rebasing %s with the rule at %s: %w", sources.Input, rule.Origin, err)
		}
		steps = append(steps, Step{Rule: rule, Result: current})
	}
	if current.Key() != merged.Key() {
		return nil, nil, fmt.Errorf("Rebasing %s: the rebase rules turned it into %s", sources.Input, current)
	}
	return current, steps, nil
}

// ApplyRule applies one rule as it is written, whoever owns the fields.
func ApplyRule(rule *config.RebaseRule, current *resource.Object, sources Sources) (*resource.Object, error) {
	if rule.Type == config.RebaseYtt {
		return applyOverlay(rule.Overlay, current, sources)
	}
	trees := make([]any, len(rule.Sources))
	for i, source := range rule.Sources {
		trees[i] = sources.Input.Tree()
		if source == config.SourceExisting {
			trees[i] = sources.Live.Tree()
		}
	}
	tree := current.Tree()
	for _, path := range rule.Paths {
		if rule.Type == config.RebaseRemove {
			tree = path.Remove(tree)
			continue
		}
		copied, changed, err := copier{path: path, merge: rule.Type == config.RebaseMerge}.copy(0, tree, trees)
		if err != nil {
			return nil, err
		}
		if changed {
			tree, _ = copied.(resource.Tree)
		}
	}
	return current.WithTree(tree), nil
}

// davitBookkeeping is hidden from overlays. They are written for kapp, and some, such as
// kapp-controller's for repositories, take an annotation that they do not know for a conflict.
var davitBookkeeping = []string{resource.AnnotationOriginalHash, resource.AnnotationMaskRules, resource.AnnotationCreatedFor}

// applyOverlay shows the overlay the whole live object, as kapp does. What it copies of the
// bookkeeping and of managedFields is not sent.
func applyOverlay(overlay *config.Overlay, current *resource.Object, sources Sources) (*resource.Object, error) {
	existing := sources.Stored
	for _, name := range davitBookkeeping {
		existing = existing.Without("metadata", "annotations", name)
	}
	tree, err := overlay.Apply(
		config.WithManagedFields(current, sources.Stored), sources.Input.Tree(), config.WithManagedFields(existing, sources.Stored))
	if err != nil {
		return nil, err
	}
	return current.WithTree(tree).Without("metadata", "managedFields").WithoutBookkeeping(), nil
}

// Exclude removes the fields that take no part in a comparison.
func Exclude(rules []config.PathRule, obj *resource.Object) *resource.Object {
	for _, rule := range rules {
		if rule.Matches(obj) {
			obj = obj.WithTree(rule.Path.Remove(obj.Tree()))
		}
	}
	return obj
}
