package validate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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

// LoadSchemas gets the server's schemas for the inputs, all at once. A caller that knows that every
// input will be written can call it while it reads the cluster, so that Fields need not wait.
func LoadSchemas(ctx context.Context, source *schema.Source, inputs []*resource.Object) {
	crds := definitionsIn(inputs)
	load(ctx, source, slices.DeleteFunc(slices.Clone(inputs), func(obj *resource.Object) bool {
		return !plan.Managed(obj) || !crds.needServer(obj)
	}))
}

func load(ctx context.Context, source *schema.Source, objects []*resource.Object) {
	examples := map[string]*resource.Object{}
	for _, obj := range objects {
		examples[obj.APIVersion()] = obj
	}
	_ = parallel.Each(slices.Collect(maps.Values(examples)), len(examples), func(_ int, obj *resource.Object) error {
		source.Load(ctx, obj)
		return nil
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
func checkWrites(ctx context.Context, p *plan.Plan, source *schema.Source) ([]checked, error) {
	var writes []*plan.RawChange
	var deployed []*resource.Object
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		if change.Writes() {
			writes = append(writes, change)
		}
		if change.Input != nil && change.Strategy != plan.Skip {
			deployed = append(deployed, change.Input)
		}
	}
	crds := definitionsIn(deployed)
	writes = slices.DeleteFunc(writes, func(change *plan.RawChange) bool {
		return crds.needServer(change.Input) && change.Live != nil && hasShapeOf(change.Input.Tree(), change.Live.Tree())
	})

	var remote []*resource.Object
	local := map[typeName]*schema.Kind{{"v1", resource.Secret.Kind}: schema.Secret}
	for _, change := range writes {
		input := change.Input
		_, known := local[typeOf(input)]
		if crds.needServer(input) {
			remote = append(remote, input)
		} else if !known && crds[input.GroupKind()] != nil {
			_, version := resource.SplitAPIVersion(input.APIVersion())
			local[typeOf(input)] = schema.FromCRD(crds[input.GroupKind()], version)
		}
	}
	load(ctx, source, remote)
	results, err := parallel.Map(writes, func(change *plan.RawChange) (checked, error) {
		if !crds.needServer(change.Input) {
			return checked{change: change, problems: local[typeOf(change.Input)].Check(change.Input.Tree())}, nil
		}
		problems, err := source.Check(ctx, change.Input)
		if err != nil {
			err = fmt.Errorf("The fields of %s resources were not checked: %w", change.Input.APIVersion(), err)
		}
		return checked{change: change, problems: problems, err: err}, nil
	})
	return results, cmp.Or(err, context.Cause(ctx))
}

type typeName struct{ apiVersion, kind string }

func typeOf(obj *resource.Object) typeName { return typeName{obj.APIVersion(), obj.Kind()} }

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
