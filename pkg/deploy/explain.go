package deploy

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
)

// Explanation says why a plan is as it is. It names fields and holds no values.
type Explanation struct {
	Resources []Reasons
	// Unmatched are the user's rules that matched no resource.
	Unmatched []config.Rule
}

// Reasons explain one resource, changed or not.
type Reasons struct {
	Change *plan.RawChange
	// Rebased has the fields that a rule kept or dropped, other than those that the server owns.
	Rebased []diff.Effect
	Drift   []diff.Drift
	// Order has what the change waits for, as positions in the plan's Changes.
	Order []order.Link
}

// Explain leaves out the resources about which there is nothing to say.
func (p *Plan) Explain() (Explanation, error) {
	all := make([]Reasons, 0, len(p.Changes)+len(p.Unchanged))
	for i, change := range p.Changes {
		all = append(all, Reasons{Change: change, Order: slices.DeleteFunc(p.Graph.Links(i), func(link order.Link) bool { return len(link.After) == 0 })})
	}
	for _, change := range p.Unchanged {
		all = append(all, Reasons{Change: change})
	}
	all, err := parallel.Map(all, p.explainFields)
	explanation := Explanation{Resources: slices.DeleteFunc(all, func(r Reasons) bool { return len(r.Rebased)+len(r.Drift)+len(r.Order) == 0 })}
	for _, rule := range p.config.UserRules() {
		if !slices.ContainsFunc(p.Declared, rule.Matches) && !slices.ContainsFunc(p.objects, rule.Matches) && !slices.ContainsFunc(p.labelled, rule.Matches) {
			explanation.Unmatched = append(explanation.Unmatched, rule)
		}
	}
	return explanation, err
}

var serverMetadata = []string{"uid", "resourceVersion", "creationTimestamp", "generation"}

func (p *Plan) explainFields(reasons Reasons) (Reasons, error) {
	change := reasons.Change
	if change.Input == nil || change.Live == nil || change.Op == plan.Create || !plan.Managed(change.Input) {
		return reasons, nil
	}
	masked := p.Masker.Fields(change.Input, change.Live)
	effects, err := p.differ.Explain(change.Input, p.Known(change.Live))
	for _, effect := range effects {
		if path := effect.Path; len(path) != 2 || path[0].Key != "metadata" || !slices.Contains(serverMetadata, path[1].Key) {
			effect.Path = masked.Cut(path)
			reasons.Rebased = append(reasons.Rebased, effect)
		}
	}
	for _, edit := range change.Drift {
		reasons.Drift = append(reasons.Drift, diff.Drift{Path: masked.Cut(edit.Path), Manager: edit.Manager})
	}
	return reasons, err
}

// Comparisons says, for each resource that exists, what its comparison could rely on.
func (p *Plan) Comparisons() []string {
	var lines []string
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		if change.Input != nil && change.Live != nil {
			lines = append(lines, change.String()+": "+p.Known(change.Live).History())
		}
	}
	return lines
}
