package validate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
)

// definitions has, by the kind that they define, the CRDs that the input deploys.
type definitions map[resource.GroupKind]*resource.Object

func definitionsIn(inputs []*resource.Object) definitions {
	crds := definitions{}
	for _, obj := range inputs {
		if obj.GroupKind() == resource.CRD && plan.Managed(obj) {
			crds[resource.DefinedKind(obj)] = obj
		}
	}
	return crds
}

// needServer reports whether only the server has the schema of an object.
func (d definitions) needServer(obj *resource.Object) bool {
	return obj.GroupKind() != resource.Secret && d[obj.GroupKind()] == nil
}

// StartLoading gets the server's schemas for the inputs in the background, so that Fields need not
// wait for them one by one.
func StartLoading(ctx context.Context, source *schema.Source, inputs []*resource.Object) {
	crds := definitionsIn(inputs)
	started := map[string]bool{}
	for _, obj := range inputs {
		if started[obj.APIVersion()] || !plan.Managed(obj) || !crds.needServer(obj) {
			continue
		}
		started[obj.APIVersion()] = true
		parallel.Start(func() (struct{}, error) {
			source.Load(ctx, obj)
			return struct{}{}, nil
		})
	}
}

// NeedingSchemas returns the inputs that a plan writes, and that only the server's schemas can judge.
func NeedingSchemas(p *plan.Plan) []*resource.Object {
	crds := definitionsIn(deployedBy(p))
	var inputs []*resource.Object
	for _, change := range writesToCheck(p, crds) {
		if crds.needServer(change.Input) {
			inputs = append(inputs, change.Input)
		}
	}
	return inputs
}

// deployedBy returns the inputs that the cluster will match once the plan is applied.
func deployedBy(p *plan.Plan) []*resource.Object {
	inputs := make([]*resource.Object, 0, len(p.Declared))
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		if change.Input != nil && change.Strategy != plan.Skip {
			inputs = append(inputs, change.Input)
		}
	}
	return inputs
}

// writesToCheck leaves out the updates whose live object makes a request for the schema needless.
func writesToCheck(p *plan.Plan, crds definitions) []*plan.RawChange {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(change *plan.RawChange) bool {
		if !change.Writes() {
			return true
		}
		return crds.needServer(change.Input) && change.Live != nil && hasShapeOf(change.Input.Tree(), change.Live.Tree())
	})
}

// checked is a write and what its schema says of it.
type checked struct {
	change   *plan.RawChange
	problems []schema.Problem
	// err says why the server's schema could not be read.
	err error
}

// checkWrites checks each input that the plan writes against its schema.
func checkWrites(ctx context.Context, p *plan.Plan, source *schema.Source, others []*resource.Object) ([]checked, error) {
	crds := definitionsIn(slices.Concat(others, deployedBy(p)))
	writes := writesToCheck(p, crds)
	local := map[plan.Type]*schema.Kind{{APIVersion: "v1", Kind: resource.Secret.Kind}: schema.Secret}
	for _, change := range writes {
		crd := crds[change.Input.GroupKind()]
		if _, known := local[plan.TypeOf(change.Input)]; crd != nil && !known {
			_, version := resource.SplitAPIVersion(change.Input.APIVersion())
			local[plan.TypeOf(change.Input)] = schema.FromCRD(crd, version)
		}
	}
	results, err := parallel.Map(writes, func(change *plan.RawChange) (checked, error) {
		if !crds.needServer(change.Input) {
			return checked{change: change, problems: local[plan.TypeOf(change.Input)].Check(change.Input.Tree())}, nil
		}
		problems, err := source.Check(ctx, change.Input)
		if err != nil {
			err = fmt.Errorf("The fields of %s resources were not checked: %w", change.Input.APIVersion(), err)
		}
		return checked{change: change, problems: problems, err: err}, nil
	})
	return results, cmp.Or(err, context.Cause(ctx))
}

// hasShapeOf reports whether the live object has each field of the input, with a value of the same
// type. The server stores no unknown field, so such an input is valid without a look at the schema.
func hasShapeOf(input, live any) bool {
	if input == nil {
		return true
	}
	if manifest.Describe(input) != manifest.Describe(live) {
		return false
	}
	switch input := input.(type) {
	case resource.Tree:
		entries, _ := live.(resource.Tree)
		for key, value := range input {
			if !hasShapeOf(value, entries[key]) {
				return false
			}
		}
	case []any:
		items, _ := live.([]any)
		for i, item := range input {
			if len(items) == 0 || !hasShapeOf(item, items[min(i, len(items)-1)]) {
				return false
			}
		}
	}
	return true
}
