package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// holdings is an app's resources by key.
type holdings map[resource.Key]resource.Ref

// held returns what the app had when the plan was made, going by the inventory for what could not be read.
func (p *Plan) held() holdings {
	held := make(holdings, len(p.Owned)+len(p.Changes))
	for _, ref := range p.stored.Resources {
		if p.survey.missed(ref) {
			held[ref.Key()] = ref
		}
	}
	for _, ref := range refsOf(p.Owned) {
		held[ref.Key()] = ref
	}
	return held
}

func (h holdings) sorted() []resource.Ref {
	refs := slices.AppendSeq(make([]resource.Ref, 0, len(h)), maps.Values(h))
	slices.SortFunc(refs, resource.Ref.Compare)
	return refs
}

// plannedRefs returns what the app will hold if the plan succeeds.
func (p *Plan) plannedRefs() []resource.Ref {
	held := p.held()
	for _, change := range p.Changes {
		if ref := change.Object().Ref(); change.Op == plan.Delete {
			delete(held, ref.Key())
		} else if change.Writes() {
			held[ref.Key()] = ref
		}
	}
	return held.sorted()
}

// Inventory returns what the app will use once the plan is applied.
func (p *Plan) Inventory() Inventory { return p.document(p.plannedRefs()) }

// Metadata returns the JSON of the app's record, with the namespaces and kinds that it will use.
func (p *Plan) Metadata() []byte { return p.plannedRecord().SpecJSON() }

func (p *Plan) plannedRecord() app.Record {
	record := p.next
	if p.byLabel {
		record = app.Record{Spec: app.Spec{LabelKey: p.appLabel.Key, LabelValue: p.appLabel.Value}}
	}
	return record.WithUsage(app.UsageOf(p.plannedRefs()))
}

// stock is what an app holds after a run.
type stock struct {
	app.Inventory
	// usage also covers what may exist: writes without an answer, and kinds that could not be read.
	usage    app.Usage
	notReady []plan.Note
	// err says that an output could not be read.
	err error
}

func (r *run) takeStock(ctx context.Context, outcomes []execute.Outcome, runErr error) stock {
	held, fingerprints := r.held(), map[resource.Key]*diff.Fingerprint{}
	maps.Copy(fingerprints, r.stored.Fingerprints)
	var perhaps []resource.Ref
	latest := make(map[resource.Key]*resource.Object, len(r.Owned))
	for _, live := range slices.Concat(r.named, r.Owned) {
		latest[live.Key()] = live
	}
	unfinished := map[resource.Key]bool{}
	for i, outcome := range outcomes {
		change, obj := r.Changes[i], outcome.Object
		if unfinished[change.Object().Key()] = !outcome.Finished; outcome.Uncertain {
			perhaps = append(perhaps, change.Object().Ref())
		}
		switch successor := outcome.Successor; {
		case obj == nil:
		case change.Op == plan.Delete && successor != nil && r.belongs(successor) && !successor.Transient():
			latest[obj.Key()] = successor
		case outcome.Gone || change.Op == plan.Delete && outcome.Finished:
			delete(held, obj.Key())
			delete(latest, obj.Key())
		case r.belongs(obj) && !obj.Transient():
			held[obj.Key()], latest[obj.Key()] = refsOf([]*resource.Object{obj})[0], obj
			if outcome.Fingerprint != nil {
				fingerprints[obj.Key()] = outcome.Fingerprint
			}
		}
	}
	s := stock{Inventory: app.Inventory{Resources: held.sorted(), Fingerprints: fingerprints}}
	s.usage = app.UsageOf(s.Resources, perhaps).Join(r.unreadUsage())
	s.Outputs, s.err = r.readOutputs(ctx, latest, unfinished, runErr)
	for _, ref := range s.Resources {
		if obj := latest[ref.Key()]; obj != nil {
			if message, found := readiness.NotReady(obj); found {
				s.notReady = append(s.notReady, plan.Note{Kind: plan.NoteNotReady, Resource: ref, Text: fmt.Sprintf("Not ready: %s: %s", ref, r.Masker.Scrub(message))})
			}
		}
	}
	return s
}

// unreadUsage keeps in the record the kinds whose API was down, if no inventory says what they hold.
func (r *run) unreadUsage() app.Usage {
	recorded := r.usage()
	recorded.Kinds = slices.DeleteFunc(recorded.Kinds, func(kind resource.GroupKind) bool { return !r.survey.unreadable[place{kind: kind}] })
	if len(recorded.Kinds) == 0 || r.stored.Current(r.record) {
		return app.Usage{}
	}
	return recorded
}

// previousOutputs returns the stored outputs, without any value that the masks of this run hide.
func (r *run) previousOutputs() []app.Output {
	outputs := slices.Clone(r.stored.Outputs)
	for i, output := range outputs {
		at := slices.IndexFunc(r.labelled, func(live *resource.Object) bool { return live.Key() == output.Resource.Key() })
		if at >= 0 && output.Read(r.labelled[at], r.Masker).Sensitive {
			outputs[i].Sensitive, outputs[i].Value = true, ""
		}
	}
	return outputs
}

// readOutputs reads each output from its resource as that is now. One whose resource did not become
// ready keeps the value that it had.
func (r *run) readOutputs(ctx context.Context, latest map[resource.Key]*resource.Object, unfinished map[resource.Key]bool, runErr error) ([]app.Output, error) {
	previous := r.previousOutputs()
	if r.Deleting {
		return slices.DeleteFunc(previous, func(output app.Output) bool { return latest[output.Resource.Key()] == nil }), nil
	}
	outputs := slices.Clone(r.outputs)
	err := parallel.Each(r.outputs, cluster.MaxInFlight, func(i int, output app.Output) error {
		key := output.Resource.Key()
		live := latest[key]
		if prefix, unnamed := strings.CutSuffix(key.Name, "*"); unnamed {
			live = generated(latest, key, prefix)
		}
		if live != nil {
			output.Resource.Name = live.Name()
		}
		if runErr == nil && (live == nil || len(r.Changes) > 0) {
			api, _ := r.kinds.api(output.Resource.APIVersion, output.Resource.Kind)
			var err error
			if live, err = r.client.cluster.Get(ctx, api, key.Namespace, output.Resource.Name); err != nil {
				return fmt.Errorf("Reading output '%s' from %s: %w", output.Name, output.Resource, r.Masker.ScrubError(cluster.Describe(err)))
			}
		}
		if outputs[i] = output.Read(live, r.Masker); unfinished[key] {
			outputs[i] = output.Read(nil, r.Masker)
			if at := slices.IndexFunc(previous, func(old app.Output) bool { return old.Name == output.Name }); at >= 0 {
				outputs[i] = previous[at]
			}
		}
		return nil
	})
	return outputs, err
}

// generated finds the object that this run created under a generated name.
func generated(latest map[resource.Key]*resource.Object, key resource.Key, prefix string) *resource.Object {
	var newest *resource.Object
	for _, obj := range latest {
		if obj.GroupKind() == key.GroupKind && obj.Namespace() == key.Namespace && obj.GenerateName() == prefix && (newest == nil || obj.CreatedAt().After(newest.CreatedAt())) {
			newest = obj
		}
	}
	return newest
}

func (r *run) result(stock stock, record app.Record) *Result {
	if r.byLabel {
		record = record.WithUsage(stock.usage)
	}
	return &Result{Plan: r.Plan, Inventory: r.document(stock.Resources), Metadata: record.SpecJSON(), Outputs: stock.Outputs, NotReady: stock.notReady}
}
