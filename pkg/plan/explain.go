package plan

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Explanation says why a plan is as it is. It holds no masked value.
type Explanation struct {
	Resources []Reasons
	// Unmatched are the user's rules that matched no resource.
	Unmatched []config.Rule
}

// Reasons explain one resource, changed or not.
type Reasons struct {
	Change *Change
	// Rebased has the fields that were kept for others, and those that a rule kept or dropped.
	Rebased []diff.Effect
	Drift   []diff.Drift
	// Order has what the change waits for, as positions in the plan's Changes.
	Order []order.Link
}

// Explain leaves out the resources about which there is nothing to say.
func (p *Plan) Explain() (Explanation, error) {
	changes := slices.Concat(p.Changes, p.Unchanged)
	all, err := parallel.Map(changes, p.explainFields)
	if err != nil {
		return Explanation{}, err
	}
	var explanation Explanation
	for i, reasons := range all {
		if i < len(p.Changes) {
			reasons.Order = slices.DeleteFunc(p.Graph.Links(i), func(link order.Link) bool { return len(link.After) == 0 })
		}
		if len(reasons.Rebased)+len(reasons.Drift)+len(reasons.Order) > 0 {
			reasons.Change = p.Masked(changes[i])
			explanation.Resources = append(explanation.Resources, reasons)
		}
	}
	objects := slices.Concat(p.Declared, p.request.Input, p.request.Labelled)
	for _, rule := range p.request.Differ.Config.UserRules() {
		if !slices.ContainsFunc(objects, rule.Matches) {
			explanation.Unmatched = append(explanation.Unmatched, rule)
		}
	}
	return explanation, nil
}

func (p *Plan) explainFields(change *RawChange) (Reasons, error) {
	var reasons Reasons
	if change.Input == nil || change.Live == nil || change.Op == Create || !Managed(change.Input) {
		return reasons, nil
	}
	differ := p.request.Differ
	var err error
	reasons.Rebased, err = differ.Explain(change.Input, p.Known(change.Live), change.Result)
	reasons.Drift = differ.Namer(change.Live, change.Input).NameDrift(change.Drift)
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

// Describe returns a live object without the fields that the server defaulted.
func (p *Plan) Describe(live *resource.Object) *resource.Object {
	return p.request.Differ.Describe(live, p.request.Fingerprints[live.Key()])
}
