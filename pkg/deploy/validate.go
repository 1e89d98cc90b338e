package deploy

import (
	"context"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
	"github.com/davit-deploy/davit/pkg/validate"
)

// openSchemas returns the server's schemas. A new app writes all of its input, so those are loaded
// at once, while the cluster is read.
func (d deployer) openSchemas(ctx context.Context, found app.Found, input []*resource.Object) *schema.Source {
	schemas := schema.NewSource(d.client.cluster, schema.DefaultCacheDir())
	if found.Store.IsNew() {
		validate.StartLoading(ctx, schemas, d.request.selected(input))
	}
	return schemas
}

// guardAndValidate guards what the plan deletes, and checks the fields of what it writes. The schemas
// are loaded while the guard reads the cluster.
func (p *Plan) guardAndValidate(ctx context.Context) error {
	validate.StartLoading(ctx, p.schemas, validate.NeedingSchemas(p.raw))
	if err := p.guard(ctx); err != nil {
		return err
	}
	findings, err := p.checkFields(ctx)
	p.raw.Notes = append(p.raw.Notes, findings.Notes...)
	p.Warnings = append(p.Warnings, findings.Warnings...)
	return err
}

// checkFields reads the rest of a group's input only if it finds something: another app of the group
// may bring a newer CRD than the server has yet.
func (p *Plan) checkFields(ctx context.Context) (validate.Findings, error) {
	findings, err := validate.Fields(ctx, p.raw, p.Masker, p.schemas, nil)
	if p.request.Group == nil || err == nil && len(findings.Notes) == 0 {
		return findings, err
	}
	others, groupErr := p.client.groupReader(p.request, p.reading).OtherInputs(ctx)
	if groupErr != nil {
		return findings, err // the other app's own deploy reports what is wrong with its input
	}
	return validate.Fields(ctx, p.raw, p.Masker, p.schemas, others)
}

// CheckRejections fails with an *InputError if the server is known to reject a part of the plan, unless
// the options say to go on after a failed write. Apply calls it before it writes anything.
func (p *Plan) CheckRejections(options execute.Options) error {
	if options.ContinueAfterApplyError {
		return nil
	}
	return validate.Rejections(p.raw.Notes)
}
