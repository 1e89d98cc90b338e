package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/group"
	"github.com/davit-deploy/davit/pkg/input"
	"github.com/davit-deploy/davit/pkg/inspect"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
)

// Plan is what a deploy or a delete will do to one app. Making it has only read from the cluster.
type Plan struct {
	// App has the name and the namespace that the app goes by.
	App App
	// Deleting says that the plan removes the app, and Partial that a filter or a patch leaves some of it out.
	Deleting, Partial bool
	// RollingBack says that its input is a stored revision.
	RollingBack bool
	// Changes have an operation or a wait. Their secret values are masked.
	Changes []*plan.Change
	// Notes are about single resources, Warnings about the input and what could not be read, and
	// Notices about the app's state, such as an earlier run that was abandoned.
	Notes    []plan.Note
	Warnings []string
	Notices  []string
	// Masker hides the app's secret values in other text and objects.
	Masker *mask.Masker

	client   *Client
	workflow workflow
	request  Request
	reading
	raw    *plan.Plan
	differ diff.Differ
	judge  readiness.Judge
}

// reading is all that a workflow has read in order to plan.
type reading struct {
	input    input.Input
	snapshot app.Snapshot
	// schemas are the server's. A delete has none.
	schemas *schema.Source
	// namespaceUID is known only for a new app.
	namespaceUID string
	warnings     []string
	// prefetched are the guard's first lists, which a delete knows from the record.
	prefetched live.PrefetchedContents
}

// newPlan hands what a workflow has read to the planner, and has the result checked and guarded.
func (c *Client) newPlan(ctx context.Context, w workflow, request Request, read reading, planning *plan.Request) (*Plan, error) {
	p, err := c.build(ctx, w, request, read, planning)
	if conflict, ok := errors.AsType[*OwnershipError](err); ok {
		conflict.Apps = c.appsByLabel(ctx, c.apps.Resolve(request.App).Namespace)
	}
	if err == nil {
		err = w.check(p)
	}
	if err == nil {
		err = p.guardAndValidate(ctx)
	}
	if err == nil {
		err = p.planStuckPods(ctx)
	}
	if err != nil && c.overtaken(ctx, request.App, read.snapshot.Store) {
		return nil, errOvertaken
	}
	if err != nil {
		return nil, err
	}
	p.Notes = p.raw.Notes
	return p, nil
}

func (c *Client) build(ctx context.Context, w workflow, request Request, read reading, planning *plan.Request) (*Plan, error) {
	in := read.input
	if request.Group != nil && !request.Patch {
		others, versions, err := c.groupReader(request, read).Read(ctx)
		if err != nil {
			return nil, err
		}
		planning.Group = others
		read.snapshot.Named = slices.Concat(read.snapshot.Named, versions)
	}
	snapshot := read.snapshot
	masker, err := app.NewMasker(snapshot.Store, in.Config)
	if err != nil {
		return nil, err
	}
	masker.Learn(slices.Concat(in.Objects, snapshot.Labelled.Objects, snapshot.Named)...)
	planning.Options = request.Options
	planning.Differ = diff.Differ{Config: in.Config, Masker: masker, Others: request.Others, AgainstLive: request.AgainstLive}
	planning.Judge = readiness.Judge{Rules: in.Config.WaitRules, CustomResources: request.WaitCustomResources, IgnoreFailingAPIServices: request.IgnoreFailingAPIs}
	planning.Labelled = snapshot.Labelled.Objects
	planning.Belongs = snapshot.Labelled.Matches
	planning.Named = snapshot.Named
	planning.Fingerprints = snapshot.Inventory.Fingerprints
	planning.VersionsInUse = snapshot.VersionsInUse()
	planning.HookState = snapshot.Store.Record().Hooks()
	planning.Record = snapshot.Store.RecordKeys()
	raw, err := live.BuildPlan(ctx, c.cluster, planning, snapshot.Kinds.Catalog, read.schemas)
	if err != nil {
		return nil, err
	}
	raw.Notes = append(raw.Notes, in.Notes...)
	changes, err := parallel.Map(raw.Changes, func(change *plan.RawChange) (*plan.Change, error) { return raw.Masked(change), nil })
	return &Plan{
		App:         c.apps.Resolve(request.App),
		Deleting:    planning.Deleting,
		Partial:     raw.Partial,
		RollingBack: in.Rollback != nil,
		Changes:     changes,
		Warnings:    slices.Concat(in.Warnings, read.warnings, snapshot.Warnings(), raw.Warnings),
		Notices:     slices.Concat(snapshot.Store.Record().Notices(c.cluster.Now()), in.Notices),
		Masker:      masker,
		client:      c,
		workflow:    w,
		request:     request,
		reading:     read,
		raw:         raw,
		differ:      planning.Differ,
		judge:       planning.Judge,
	}, err
}

// appsByLabel names the apps that the user may see. For the others, an error gives the label.
func (c *Client) appsByLabel(ctx context.Context, namespace string) map[resource.Label]string {
	records, _ := c.apps.Records().Visible(ctx, namespace)
	apps := map[resource.Label]string{}
	for _, record := range records {
		apps[record.Label()] = fmt.Sprintf("'%s' namespace: %s", record.Name, record.Namespace)
	}
	return apps
}

func (c *Client) groupReader(request Request, read reading) group.Reader {
	return group.Reader{
		Group:        request.Group,
		Cluster:      c.cluster,
		AppNamespace: c.apps.Resolve(request.App).Namespace,
		Namespace:    request.Placement.Namespace,
		Snapshot:     read.snapshot,
		Input:        read.input.Objects,
	}
}

func (c *Client) getter(kinds live.Kinds) live.Getter {
	return live.Getter{Cluster: c.cluster, Kinds: kinds}
}

// Unmasked returns the plan with its secret values. Do not print or store its objects.
func (p *Plan) Unmasked() *plan.Plan { return p.raw }

// Explain says why each resource changes or stays, and what each change waits for.
func (p *Plan) Explain() (Explanation, error) { return p.raw.Explain() }

// Inventory returns what the app will use once the plan is applied.
func (p *Plan) Inventory() Inventory {
	return inspect.NewInventory(p.App, p.snapshot.Store, p.snapshot.Planned(p.raw))
}

// Metadata returns the JSON of the app's record, with the namespaces and kinds that it will use.
func (p *Plan) Metadata() []byte {
	return p.snapshot.Store.Metadata(live.UsageOf(p.snapshot.Planned(p.raw)))
}

// CheckAllowed fails if the input has resources outside the allowance.
func (p *Plan) CheckAllowed(allowance prepare.Allowance) error {
	return allowance.Check(p.request.selected(p.input.Objects), p.request.Placement)
}
