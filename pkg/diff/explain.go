package diff

import "github.com/davit-deploy/davit/pkg/resource"

// Effect is what rebasing did to one field of the input.
type Effect struct {
	Path resource.Path
	// Dropped is false if the field was kept from the live object or otherwise set.
	Dropped bool
	Rule    RuleRef
}

// Explain names, for each field in which the rebased object differs from the input, the rule that had the last word.
func (d Differ) Explain(input *resource.Object, existing Live) ([]Effect, error) {
	type version struct {
		rule RuleRef
		tree resource.Tree
	}
	input, live := d.Clean(input), d.comparable(existing.Object)
	live.autoscaled = existing.Autoscaled
	versions := []version{{tree: input.Tree()}}
	target, err := rebase(d.Config.RebaseRules, input, live, func(rule RuleRef, result *resource.Object) {
		versions = append(versions, version{rule, result.Tree()})
	})
	if err != nil {
		return nil, d.Masker.ScrubError(err)
	}
	var effects []Effect
	for _, change := range Changes(input.Tree(), target.Tree()) {
		last := len(versions) - 1
		for ; last > 1; last-- {
			if value, found := change.Path.Value(versions[last-1].tree); found == change.Removed || !resource.Equal(value, change.After) {
				break
			}
		}
		effects = append(effects, Effect{Path: change.Path, Dropped: change.Removed, Rule: versions[last].rule})
	}
	return effects, nil
}
