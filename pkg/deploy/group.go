package deploy

import (
	"cmp"
	"context"
	"slices"

	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Group is several apps that are deployed as one. Deleting one of them is guarded as a prune is,
// and no change takes along what the input of another names.
type Group struct {
	// Inputs has a file or a folder for each of the group's other apps.
	Inputs []string
	// Placement's Namespace defaults to the request's.
	Placement prepare.Placement
	// Previewed has the CRDs and Namespaces that the dry runs of earlier apps would have written. A
	// dry run plans as if they had.
	Previewed []*resource.Object
}

// previewed returns what a dry run takes for deployed.
func (r Request) previewed() []*resource.Object {
	if r.Group == nil || !r.DryRun {
		return nil
	}
	return r.Group.Previewed
}

// groupInput returns what the group's other apps deploy.
func (p *Plan) groupInput(ctx context.Context) ([]*resource.Object, error) {
	group := p.request.Group
	inputs, err := parallel.Map(group.Inputs, func(path string) ([]*resource.Object, error) {
		in, err := input.Sources{Files: []string{path}, AllowEmpty: true}.Read(ctx)
		return in.Objects, err
	})
	if err != nil {
		return nil, err
	}
	kinds := live.NewKinds(p.snapshot.Kinds.Catalog, slices.Concat(p.input.Objects, slices.Concat(inputs...)))
	placement := group.Placement
	placement.Namespace = cmp.Or(placement.Namespace, p.request.Placement.Namespace, p.client.Namespace())
	placed, err := parallel.Map(inputs, func(objects []*resource.Object) ([]*resource.Object, error) {
		return placement.Place(objects, kinds.Namespaced)
	})
	return slices.Concat(placed...), err
}
