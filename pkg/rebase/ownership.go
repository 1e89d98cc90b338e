package rebase

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// verdict is what becomes of a live field in which the input differs.
type verdict uint8

const (
	// undecided leaves the field to the next rule.
	undecided verdict = iota
	inputWins
	// keepForOthers keeps a field that a controller or a person wrote.
	keepForOthers
	// keepForCluster keeps one that Kubernetes or admission filled in.
	keepForCluster
)

type merger struct {
	Request
	clusterRules []*config.RebaseRule
	result       Merged
	// dropsFamilyPolicy says that a dual-stack Service is to go back to the default.
	dropsFamilyPolicy bool
}

// keeps decides on one field, and records the decision.
func (m *merger) keeps(f drift.Field) bool {
	decided, reason := m.decide(f)
	if decided == inputWins || m.Replacing && m.belongsToOldObject(f, decided) {
		m.drop(f)
		return false
	}
	kept := Kept{Path: slices.Clone(f.Path), Reason: reason, ForOthers: decided == keepForOthers}
	// A rule that keeps a field for the cluster does so every time, whoever is credited with it.
	if kept.ForOthers || reason.Name == "" && reason.Origin.String() == "" {
		kept = m.credit(f, kept)
	}
	m.result.Kept = append(m.result.Kept, kept)
	return true
}

// credit names who wrote a kept field, and marks it as theirs for the next run.
func (m *merger) credit(f drift.Field, kept Kept) Kept {
	owner := m.History.Owner(f)
	switch owner {
	case drift.EarlierDeploy: // as by a rebase rule
		kept.ForOthers = false
		kept.Reason.Writer = "an earlier deploy"
		return kept
	case drift.Admission:
		kept.Reason.Writer = "admission"
	default:
		kept.Reason.Writer = m.History.ManagerOf(f).Name
	}
	m.result.Marks = append(m.result.Marks, m.History.MarkKept(f, owner))
	return kept
}

func (m *merger) drop(f drift.Field) {
	if f.Live != nil && m.History.Settled(f) {
		return
	}
	m.result.Settled = false
	if m.Input.GroupKind() == resource.Service && f.IsAt("spec", "ipFamilyPolicy") && f.Want == nil && f.Live != "SingleStack" {
		spec := resource.Map(m.Input.Tree(), "spec")
		hasAddresses := spec["type"] != "ExternalName" && (spec["clusterIP"] != "None" || resource.Has(spec, "selector"))
		m.dropsFamilyPolicy = hasAddresses
	}
}

func (m *merger) decide(f drift.Field) (verdict, Reason) {
	for _, exception := range exceptions {
		if decided := exception.decide(m, f); decided != undecided {
			return decided, Reason{Name: exception.name}
		}
	}
	if rule := m.clusterRuleFor(f); rule != nil {
		return keepForCluster, Reason{Origin: rule.Origin}
	}
	if m.fillsPlaceholder(f) {
		return keepForOthers, Reason{Name: "a placeholder that a controller filled stays"}
	}
	return m.byOwner(f), Reason{}
}

// byOwner is the rule for every field that no exception covers.
func (m *merger) byOwner(f drift.Field) verdict {
	switch {
	case f.Live == nil:
		return inputWins
	case f.Want != nil:
		// Admission may not rewrite the value again, so the same input has to leave it as it is.
		if resource.Equal(f.Want, f.Last) && m.History.Owner(f) == drift.Admission {
			return keepForCluster
		}
		return inputWins
	case f.Last != nil:
		return inputWins
	}
	owner, freeForm := m.History.Owner(f), m.History.IsFreeForm(f)
	switch {
	case owner == drift.Input || owner == drift.Server:
		return inputWins
	case owner == drift.Admission:
		// What admission adds to a block, such as a probe, makes no sense without that block.
		if f.ParentRemoved && f.Shape == drift.Value && !freeForm {
			return inputWins
		}
		return keepForCluster
	case m.Others == RemoveOthers:
		return inputWins
	case freeForm || owner == drift.Controller && f.Shape != drift.UnkeyedItem:
		return keepForOthers
	}
	return inputWins
}

// clusterRuleFor returns the default rule that names a field which the input leaves to the cluster.
func (m *merger) clusterRuleFor(f drift.Field) *config.RebaseRule {
	if f.Live == nil {
		return nil
	}
	within := func(path resource.Path) bool { return len(path) <= len(f.Path) && path.Overlaps(f.Path) }
	for _, rule := range m.clusterRules {
		if !slices.ContainsFunc(rule.Paths, within) {
			continue
		}
		if f.Want == nil && !m.History.InLastInput(f) || m.isPlaceholder(f) {
			return rule
		}
	}
	return nil
}

// isPlaceholder reports whether the input has an empty value, as the last one had.
func (m *merger) isPlaceholder(f drift.Field) bool {
	const loneNewline = "Cg==" // what scaffolding tools write where a CA bundle is to be injected
	empty := f.Want == "" || resource.Equal(f.Want, []any{}) || f.Want == loneNewline && f.Key() == "caBundle"
	if !empty || f.Live == nil {
		return false
	}
	return resource.Equal(f.Want, f.Last) || !m.History.InLastInput(f)
}

func (m *merger) fillsPlaceholder(f drift.Field) bool {
	return m.Others != RemoveOthers && m.isPlaceholder(f) && m.History.Owner(f) == drift.Controller
}

// belongsToOldObject reports whether a kept field describes the one object that a replace deletes:
// a Job's selector has its UID, a Pod's node and addresses were its own, and a claim's volume is
// released with it.
func (m *merger) belongsToOldObject(f drift.Field, decided verdict) bool {
	if kind := m.Input.GroupKind(); kind != resource.Job && kind != resource.Pod && kind != resource.Claim {
		return false
	}
	return decided == keepForCluster || m.History.ManagerOf(f).Subresource == "status"
}

// WithoutGeneratedSelector returns a Job that can be created although a rule has copied the selector
// and the labels which hold the old Job's UID.
func WithoutGeneratedSelector(obj *resource.Object) *resource.Object {
	if obj.GroupKind() != resource.Job || resource.Bool(obj.Tree(), "spec", "manualSelector") {
		return obj
	}
	for _, label := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
		if resource.Has(obj.Tree(), "spec", "selector", "matchLabels", label) {
			obj = obj.Without("spec", "selector")
		}
		obj = obj.Without("spec", "template", "metadata", "labels", label)
	}
	return obj
}
