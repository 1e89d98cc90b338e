package diff

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Effect is what rebasing did to one field of the input.
type Effect struct {
	// Path is cut as masks require, and Field is the same with list items by name.
	Path  resource.Path
	Field string
	// Dropped is false if the field was kept from the live object or otherwise set.
	Dropped bool
	Rule    rebase.Reason
}

// Explain says, for each field in which the rebased object differs from the input, who wrote it or
// which rule had the last word. It takes the result of their comparison.
func (d Differ) Explain(input *resource.Object, live Live, compared Result) ([]Effect, error) {
	r, err := d.newComparison(input, live).rebase()
	if err != nil {
		return nil, err
	}
	inLive := d.Namer(live.Object, input)
	inTarget := d.Namer(r.target, input, live.Object)
	var effects []Effect
	edited := Changes(r.beforeRules.Tree(), r.target.Tree())
	for _, change := range edited {
		if step := lastStepToChange(r.steps, r.beforeRules, change); step != nil {
			effect := inTarget.effect(change.Path, rebase.Reason{Origin: step.Rule.Origin})
			effect.Dropped = change.Removed
			effects = append(effects, effect)
		}
	}
	for _, kept := range compared.Kept {
		if slices.ContainsFunc(edited, func(change FieldChange) bool { return change.Path.Overlaps(kept.Path) }) {
			continue
		}
		effect := inLive.effect(kept.Path, kept.Reason)
		if rule := lastRuleToCopy(r.steps, kept.Path); rule != nil {
			effect.Rule = rebase.Reason{Origin: rule.Origin, Writer: kept.Reason.Writer}
		}
		effects = append(effects, effect)
	}
	slices.SortFunc(effects, func(a, b Effect) int { return comparePaths(a.Path, b.Path) })
	return effects, nil
}

func (n Namer) effect(field resource.Path, rule rebase.Reason) Effect {
	return Effect{Path: n.masked.Cut(field), Field: n.Name(field).String(), Rule: rule}
}

func lastStepToChange(steps []rebase.Step, start *resource.Object, change FieldChange) *rebase.Step {
	for i := range slices.Backward(steps) {
		before := start
		if i > 0 {
			before = steps[i-1].Result
		}
		value, found := change.Path.Value(before.Tree())
		if found == change.Removed || !resource.Equal(value, change.After) {
			return &steps[i]
		}
	}
	return nil
}

// lastRuleToCopy returns a rule that would keep the field whoever owned it.
func lastRuleToCopy(steps []rebase.Step, field resource.Path) *config.RebaseRule {
	for _, step := range slices.Backward(steps) {
		covers := slices.ContainsFunc(step.Rule.Paths, func(path resource.Path) bool { return path.Overlaps(field) })
		if covers && slices.Contains(step.Rule.Sources, config.SourceExisting) {
			return step.Rule
		}
	}
	return nil
}
