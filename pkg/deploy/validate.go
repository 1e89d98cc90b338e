package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
	"github.com/davit-deploy/davit/pkg/validate"
)

// InputError is a refusal of input that cannot be what was meant: a stream that looks cut off, a
// misspelt field, or a write that the server will reject.
type InputError = validate.Error

// openSchemas returns the server's schemas. A new app writes all of its input, so those are loaded
// at once, while the cluster is read.
func (d deployer) openSchemas(ctx context.Context, found foundApp, input []*resource.Object) *schema.Source {
	schemas := schema.NewSource(d.client.cluster, schema.DefaultCacheDir())
	if found.store.IsNew() {
		parallel.Start(func() (struct{}, error) {
			validate.LoadSchemas(ctx, schemas, d.request.selected(input))
			return struct{}{}, nil
		})
	}
	return schemas
}

func (p *Plan) withFieldsChecked(ctx context.Context, schemas *schema.Source) (*Plan, error) {
	findings, err := validate.Fields(ctx, p.raw, p.Masker, schemas)
	if err != nil {
		return nil, err
	}
	p.raw.Notes = append(p.raw.Notes, findings.Notes...)
	p.Notes = p.raw.Notes
	p.Warnings = append(p.Warnings, findings.Warnings...)
	return p, nil
}

// CheckRejections fails with an *InputError if the server is known to reject a part of the plan, unless
// the options say to go on after a failed write. Apply calls it before it writes anything.
func (p *Plan) CheckRejections(options execute.Options) error {
	if options.ContinueAfterApplyError {
		return nil
	}
	return validate.Rejections(p.raw.Notes)
}
