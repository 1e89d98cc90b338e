package outputs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Reader works out an app's outputs after a run.
type Reader struct {
	Cluster  *cluster.Client
	Snapshot app.Snapshot
	Masker   *mask.Masker
}

// Previous returns the stored outputs, without any value that the masks of this run hide.
func (r Reader) Previous() []app.Output {
	previous := slices.Clone(r.Snapshot.Inventory.Outputs)
	for i, output := range previous {
		if Read(output, find(r.Snapshot.Labelled.Objects, output), r.Masker).Sensitive {
			previous[i].Sensitive = true
			previous[i].Value = ""
		}
	}
	return previous
}

// AfterDelete returns the outputs whose resources are left.
func (r Reader) AfterDelete(state app.State) []app.Output {
	return slices.DeleteFunc(r.Previous(), func(output app.Output) bool { return state.Latest[output.Resource.Key()] == nil })
}

// AfterFailure reads the outputs from what the run last saw. One whose resource did not become
// ready keeps the value that it had.
func (r Reader) AfterFailure(declared []app.Output, state app.State) []app.Output {
	previous := r.Previous()
	outputs := slices.Clone(declared)
	for i, output := range declared {
		unfinished := state.Unfinished[output.Resource.Key()]
		output, obj := locate(output, state)
		earlier := slices.IndexFunc(previous, func(old app.Output) bool { return old.Name == output.Name })
		switch {
		case !unfinished:
			outputs[i] = Read(output, obj, r.Masker)
		case earlier >= 0:
			outputs[i] = previous[earlier]
		default:
			outputs[i] = Read(output, nil, r.Masker)
		}
	}
	return outputs
}

// AfterSuccess reads each output from its resource. After any change it gets the resource again, as
// controllers may have written to it while the run waited for others.
func (r Reader) AfterSuccess(ctx context.Context, declared []app.Output, state app.State, p *plan.Plan) ([]app.Output, error) {
	outputs := slices.Clone(declared)
	err := parallel.Each(declared, cluster.MaxInFlight, func(i int, output app.Output) (err error) {
		output, obj := locate(output, state)
		if obj == nil || len(p.Changes) > 0 {
			api, _ := r.Snapshot.Kinds.API(output.Resource)
			obj, err = r.Cluster.Get(ctx, api, output.Resource.Namespace, output.Resource.Name)
		}
		if err != nil {
			return fmt.Errorf("Reading output '%s' from %s: %w", output.Name, output.Resource, r.Masker.ScrubError(cluster.Describe(err)))
		}
		outputs[i] = Read(output, obj, r.Masker)
		return nil
	})
	return outputs, err
}

// locate returns the object that an output is read from, and the output under that object's name,
// which the server may have generated.
func locate(output app.Output, state app.State) (app.Output, *resource.Object) {
	key := output.Resource.Key()
	prefix, generated := strings.CutSuffix(key.Name, "*")
	if !generated {
		return output, state.Latest[key]
	}
	var newest *resource.Object
	for _, obj := range state.Latest {
		matches := obj.GroupKind() == key.GroupKind && obj.Namespace() == key.Namespace && obj.GenerateName() == prefix
		if matches && (newest == nil || obj.CreatedAt().After(newest.CreatedAt())) {
			newest = obj
		}
	}
	if newest != nil {
		output.Resource.Name = newest.Name()
	}
	return output, newest
}

// Live returns the outputs that live objects declare, with their present values.
func Live(objects []*resource.Object, masker *mask.Masker) ([]app.Output, error) {
	outputs, err := Declared(plan.Newest(objects))
	for i, output := range outputs {
		outputs[i] = Read(output, find(objects, output), masker)
	}
	return outputs, err
}

func find(objects []*resource.Object, output app.Output) *resource.Object {
	key := output.Resource.Key()
	for _, obj := range objects {
		if obj.Key() == key {
			return obj
		}
	}
	return nil
}
