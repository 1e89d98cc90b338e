package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/execute"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Plan is what a deploy or a delete will do to one app. Making it has only read from the cluster.
type Plan struct {
	*plan.Plan
	// App has the name and the namespace that the app goes by.
	App App
	// Deleting says that the plan removes the app, or the selected part of it.
	Deleting bool
	// Masker hides the secret values of the plan's objects.
	Masker *mask.Masker
	// Notices tell of the app's state, such as an earlier run that was abandoned.
	Notices []string

	planner
	*snapshot
	differ  diff.Differ
	judge   readiness.Judge
	outputs []app.Output
}

// planner is what stays the same when a plan has to be made again.
type planner struct {
	client   *Client
	request  Request
	deleting bool
	read     func() (input, error)
	stamps   plan.Stamps
}

// Plan works out how to make an app match the input.
func (c *Client) Plan(ctx context.Context, request Request) (*Plan, error) {
	request.Placement.Namespace = cmp.Or(request.Placement.Namespace, c.Namespace())
	return planner{client: c, request: request, read: parallel.Start(func() (input, error) { return request.read(ctx) })}.start(ctx)
}

// PlanDelete works out how to remove an app. It fails with a *NotFoundError if there is none.
func (c *Client) PlanDelete(ctx context.Context, request Request) (*Plan, error) {
	nothing := parallel.Start(func() (input, error) { return input{config: config.Default()}, nil })
	return planner{client: c, request: request, deleting: true, read: nothing}.start(ctx)
}

// previewStamp has the length of a time in nanoseconds, and is no time that an app could have.
const previewStamp = "0000000000000000000"

func previewStamps(now time.Time) plan.Stamps {
	return plan.Stamps{Now: now, Nonce: previewStamp, Renewed: time.Unix(0, 0).UTC().Format(time.RFC3339)}
}

func (pl planner) start(ctx context.Context) (*Plan, error) {
	now := time.Now()
	pl.stamps = plan.Stamps{Now: now, Nonce: strconv.FormatInt(now.UnixNano(), 10), Renewed: now.UTC().Format(time.RFC3339)}
	if pl.request.DryRun {
		pl.stamps = previewStamps(now)
	}
	return pl.plan(ctx)
}

// busy says why an app cannot be planned for just now.
type busy string

func (b busy) Error() string { return string(b) }

func (pl planner) plan(ctx context.Context) (*Plan, error) {
	timeout := cmp.Or(pl.request.LockTimeout, execute.DefaultTimeout)
	deadline := time.Now().Add(timeout)
	var announced busy
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		snapshot, err := pl.observe(ctx)
		reason, isBusy := errors.AsType[busy](err)
		switch {
		case err == nil:
			if p, err := pl.build(ctx, snapshot); err == nil || !pl.overtaken(ctx, snapshot) {
				return p, err
			}
		case !isBusy:
			return nil, err
		case time.Now().After(deadline):
			return nil, fmt.Errorf("Timed out after %s waiting for %w", timeout, reason)
		case reason != announced && pl.request.OnNotice != nil:
			announced = reason
			pl.request.OnNotice("Waiting for " + string(reason))
		}
		if err := cluster.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// overtaken reports whether another run began while the cluster was read. What that has written
// can make a sound plan look wrong, for example as if its resources were another app's.
func (pl planner) overtaken(ctx context.Context, s *snapshot) bool {
	now, err := pl.client.find(ctx, pl.request.App)
	return err == nil && !now.record.Spec.LastChange.StartedAt.Equal(s.record.Spec.LastChange.StartedAt)
}

func (pl planner) build(ctx context.Context, s *snapshot) (*Plan, error) {
	p, err := pl.assemble(s)
	if conflict, ok := errors.AsType[*plan.OwnershipError](err); ok {
		pl.client.nameOwners(ctx, s.Namespace, conflict)
	}
	if err != nil {
		return nil, err
	}
	if err := p.guard(ctx); err != nil {
		return nil, err
	}
	if !pl.deleting {
		if _, err := app.DeclaredOutputs(p.Declared); err != nil {
			return nil, err
		}
		if p.outputs, err = app.DeclaredOutputs(p.Members()); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (pl planner) assemble(s *snapshot) (*Plan, error) {
	p := &Plan{App: s.App, Deleting: pl.deleting, planner: pl, snapshot: s}
	var err error
	if p.Masker, err = s.masker(s.config); err != nil {
		return nil, err
	}
	p.Masker.Learn(slices.Concat(s.objects, s.labelled, s.named)...)
	p.differ = diff.Differ{Config: s.config, Masker: p.Masker, AgainstLive: pl.request.AgainstLive}
	p.judge = readiness.Judge{Rules: s.config.WaitRules, CustomResources: pl.request.WaitCustomResources, IgnoreFailingAPIServices: pl.request.IgnoreFailingAPIs}
	request := &plan.Request{
		Options: pl.request.Options, Deleting: pl.deleting, Input: s.objects, Differ: p.differ, Judge: p.judge, Stamps: pl.stamps,
		Labeller: prepare.Labeller{Config: s.config, App: s.appLabel, SkipDefaultScoping: pl.request.SkipDefaultScoping},
		Labelled: s.labelled, Belongs: s.belongs, Named: s.named, Owners: s.owners, Fingerprints: s.stored.Fingerprints, Releasing: s.releasing,
	}
	if !s.byLabel {
		request.Record = []resource.Key{s.record.Key(), s.next.Key()}
	}
	if p.Plan, err = plan.Build(request); err != nil {
		return nil, err
	}
	if !pl.deleting && len(s.objects) > 0 && !pl.request.AllowEmpty && pl.request.Filter != nil &&
		!slices.ContainsFunc(s.objects, pl.request.Filter.Matches) && len(p.Changes) > 0 {
		return nil, errEmpty
	}
	p.Warnings = slices.Concat(s.warnings, s.survey.warnings, p.Warnings)
	p.Notices = s.notices(pl.client.cluster.Now())
	return p, nil
}

// guard refuses a plan whose deletions would destroy data, and notes what the others take along.
func (p *Plan) guard(ctx context.Context) error {
	risky := slices.DeleteFunc(slices.Clone(p.Changes), func(change *plan.RawChange) bool { return !change.Removes() || !plan.HoldsData(change.Live) })
	notes, refusals := make([]string, len(risky)), make([]error, len(risky))
	err := parallel.Each(risky, cluster.MaxInFlight/4, func(i int, change *plan.RawChange) error {
		contents, err := p.client.contents(ctx, p.survey.catalog, change.Live)
		if err == nil {
			notes[i], refusals[i] = p.Guard(change, change.Live, contents)
		}
		return err
	})
	for i, note := range notes {
		if note != "" {
			p.NoteDataLoss(risky[i].Live, note)
		}
	}
	return cmp.Or(err, errors.Join(refusals...))
}

func (c *Client) nameOwners(ctx context.Context, namespace string, conflict *plan.OwnershipError) {
	records, _ := c.visibleRecords(ctx, namespace) // without names, the error gives the labels
	conflict.Apps = map[resource.Label]string{}
	for _, record := range records {
		conflict.Apps[record.Label()] = fmt.Sprintf("'%s' namespace: %s", record.Name, record.Namespace)
	}
}

// Preview returns the plan as a dry run makes it from the same view of the cluster: the same
// changes, with fixed values in place of times.
func (p *Plan) Preview() (*Plan, error) {
	if p.request.DryRun {
		return p, nil
	}
	pl, s := p.planner, *p.snapshot
	pl.request.DryRun, pl.stamps = true, previewStamps(pl.stamps.Now)
	if !s.byLabel && !s.record.Stored() {
		s.record.Spec.LabelValue, s.next.Spec.LabelValue, s.appLabel.Value = previewStamp, previewStamp, previewStamp
		s.target = s.with(s.record)
	}
	preview, err := pl.assemble(&s)
	if err != nil {
		return nil, err
	}
	preview.Notes, preview.outputs = p.Notes, p.outputs
	return preview, nil
}

// Describe returns the live object that a change deletes, in the words of its last input.
func (p *Plan) Describe(live *resource.Object) *resource.Object {
	return p.differ.Describe(live, p.stored.Fingerprints[live.Key()])
}

// CheckAllowed fails if the input has resources outside the allowance.
func (p *Plan) CheckAllowed(allowance prepare.Allowance) error {
	return allowance.Check(slices.DeleteFunc(slices.Clone(p.objects), func(obj *resource.Object) bool { return !p.request.Filter.Matches(obj) }), p.request.Placement)
}

// NothingToDelete returns the empty plan for an app that does not exist. It cannot be applied.
func NothingToDelete(a App) *Plan {
	graph, _ := order.Build(nil, config.Default(), order.Options{}) // without nodes there is nothing to fail on
	return &Plan{
		Plan: &plan.Plan{Graph: graph}, App: a, Deleting: true, Masker: mask.New(),
		planner:  planner{request: Request{DryRun: true}, deleting: true},
		snapshot: &snapshot{target: target{App: a, selector: labels.Nothing(), byLabel: true}},
	}
}
