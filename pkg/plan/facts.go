package plan

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
)

// Questions are what a plan had to guess. Few plans have any, so the answers are not read in advance:
// read them, and call WithFacts.
type Questions struct {
	// AutoscalersIn has the namespaces of workloads whose count of replicas is not the input's.
	AutoscalersIn []string
	// SchemasOf has one object of each type in which the server has dropped a field.
	SchemasOf []*resource.Object
}

// Empty reports whether the plan needs nothing more.
func (q Questions) Empty() bool { return len(q.AutoscalersIn)+len(q.SchemasOf) == 0 }

// Facts are the answers to Questions. They leave out what could not be read.
type Facts struct {
	// Autoscalers has all the autoscalers of each namespace.
	Autoscalers map[string][]*resource.Object
	Schemas     map[Type]*schema.Kind
}

// Type is one version of a kind.
type Type struct{ APIVersion, Kind string }

// TypeOf returns the type of an object.
func TypeOf(obj *resource.Object) Type { return Type{APIVersion: obj.APIVersion(), Kind: obj.Kind()} }

// Questions returns what could change the plan.
func (p *Plan) Questions() Questions {
	var questions Questions
	asked := map[Type]bool{}
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		if change.Needs.Autoscaling && change.Input.Namespace() != "" {
			questions.AutoscalersIn = append(questions.AutoscalersIn, change.Input.Namespace())
		}
		if change.Needs.Schema && !asked[TypeOf(change.Input)] {
			asked[TypeOf(change.Input)] = true
			questions.SchemasOf = append(questions.SchemasOf, change.Input)
		}
	}
	slices.Sort(questions.AutoscalersIn)
	questions.AutoscalersIn = slices.Compact(questions.AutoscalersIn)
	return questions
}

// WithFacts makes the plan again, with the answers to its questions.
func (p *Plan) WithFacts(facts Facts) (*Plan, error) { return build(p.request, facts) }

// Known returns a live object with what the plan knows of it, for comparing it anew.
func (p *Plan) Known(live *resource.Object) diff.Live {
	known := diff.Live{Object: live, Fingerprint: p.request.Fingerprints[live.Key()]}
	if _, listed := p.facts.Autoscalers[live.Namespace()]; listed {
		known.Autoscaling = rebase.NotAutoscaled
	}
	if autoscaling, targeted := p.autoscaled[live.Key()]; targeted {
		known.Autoscaling = autoscaling
	}
	// The input's own CRD is applied before its resources, so its schema is the one that counts.
	if crd := p.definitions[live.GroupKind()]; crd != nil {
		_, version := resource.SplitAPIVersion(live.APIVersion())
		known.SchemaHas = func(path resource.Path) bool { return schema.FromCRD(crd, version).Has(path) }
	} else if kind, read := p.facts.Schemas[TypeOf(live)]; read {
		known.SchemaHas = kind.Has
	}
	return known
}

// definedKinds returns the CRDs that the plan applies, by the kind that each defines.
func (b *builder) definedKinds() map[resource.GroupKind]*resource.Object {
	definitions := map[resource.GroupKind]*resource.Object{}
	for _, obj := range b.Input {
		if obj.GroupKind() == resource.CRD && Managed(obj) && b.Filter.Matches(obj) {
			definitions[resource.DefinedKind(obj)] = obj
		}
	}
	return definitions
}

// autoscaledWorkloads returns the workloads that an autoscaler will target once the plan is applied.
// It takes the app's live objects that the input does not name.
func (b *builder) autoscaledWorkloads(staying, leaving []*resource.Object) map[resource.Key]rebase.Autoscaling {
	autoscalers := slices.Concat(b.Input, staying)
	if len(b.plan.facts.Autoscalers) > 0 {
		autoscalers = append(autoscalers, b.othersAutoscalers(leaving)...)
	}
	return rebase.AutoscaledWorkloads(autoscalers)
}

// othersAutoscalers returns the listed autoscalers that the plan neither writes nor prunes.
func (b *builder) othersAutoscalers(leaving []*resource.Object) []*resource.Object {
	written := map[resource.Key]bool{}
	for _, obj := range b.Input {
		written[obj.Key()] = Managed(obj)
	}
	pruned := map[string]bool{}
	for _, obj := range leaving {
		pruned[obj.UID()] = b.Filter.Matches(obj) && !guard.Kept(obj)
	}
	var others []*resource.Object
	for _, listed := range b.plan.facts.Autoscalers {
		for _, obj := range listed {
			ownerPruned := slices.ContainsFunc(obj.Owners(), func(owner resource.Owner) bool { return pruned[owner.UID] })
			if !written[obj.Key()] && !pruned[obj.UID()] && !ownerPruned && !obj.Terminating() {
				others = append(others, obj)
			}
		}
	}
	return others
}

// prunedAutoscalers returns, for each update that sets a count of replicas, the positions of the
// deletions of that workload's autoscalers.
func (p *Plan) prunedAutoscalers() map[*RawChange][]int {
	byTarget := map[resource.Key][]int{}
	for i, change := range p.Changes {
		if change.Op == Delete && change.Removes() {
			for target := range rebase.AutoscaledWorkloads([]*resource.Object{change.Live}) {
				byTarget[target] = append(byTarget[target], i)
			}
		}
	}
	byUpdate := map[*RawChange][]int{}
	for _, change := range p.Changes {
		deletions := byTarget[change.Object().Key()]
		if len(deletions) > 0 && change.Op == Update && change.SurelyChanges(resource.NewPath("spec", "replicas")) {
			byUpdate[change] = deletions
		}
	}
	return byUpdate
}
