package status

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// Subject is what was read of one app.
type Subject struct {
	Name, Namespace string
	Record          app.Record
	Inventory       app.Inventory
	Labelled        live.Result
}

// Reader reads what only some apps need, for all subjects at once.
type Reader struct {
	// Children returns each subject's objects of these kinds.
	Children func(kinds []resource.GroupKind) ([]live.Result, error)
	// Autoscalers returns the autoscalers of each namespace that may be listed.
	Autoscalers func(namespaces []string) (map[string][]*resource.Object, error)
}

// Check judges the apps at this time by the server's clock.
func Check(ctx context.Context, subjects []Subject, reader Reader, now time.Time) ([]App, error) {
	checks, err := parallel.Map(subjects, func(subject Subject) (*check, error) { return newCheck(subject), nil })
	if err != nil {
		return nil, err
	}
	for _, c := range checks {
		defer c.differ.Config.BindScripts(ctx)()
	}
	err = parallel.All(
		func() error { return checkHealth(checks, reader) },
		func() error { return checkDrift(checks, reader) },
	)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx) // a script that was cut short would pass for one that failed
	}
	apps := make([]App, len(checks))
	for i, c := range checks {
		apps[i] = c.result(now)
	}
	return apps, nil
}

// check is one app on its way to a status. Health and drift are worked out side by side, each in fields of its own.
type check struct {
	subject Subject
	// intent is nil unless davit stored one with the app's last change.
	intent *app.Intent
	// objects are those that were deployed and are in use.
	objects   []*resource.Object
	differ    diff.Differ
	judge     readiness.Judge
	unchecked []string

	notReady        []Problem
	uncheckedHealth []string
	drift           []Drift
	uncheckedDrift  []string
}

func newCheck(subject Subject) *check {
	c := &check{subject: subject}
	var intent app.Intent
	if stored := subject.Inventory; stored.Intent != nil {
		// After a deploy by kapp, or during one, the Config of the one before is still the best guess.
		intent = *stored.Intent
		if stored.Current(subject.Record) {
			c.intent = stored.Intent
		} else {
			intent.Versions = nil
		}
	}
	owned := slices.DeleteFunc(plan.Distinct(subject.Labelled.Objects), (*resource.Object).Transient)
	slices.SortFunc(owned, func(a, b *resource.Object) int { return a.Ref().Compare(b.Ref()) })
	c.objects = plan.Current(owned, intent.Versions)

	cfg, err := configOf(intent, c.objects)
	if err != nil {
		cfg = config.Default()
	}
	masks, masksErr := config.ParseMasks(subject.Record.Masks())
	masker := mask.New(cfg.MaskRules, masks)
	masker.Learn(owned...)
	if masksErr != nil {
		c.objects = nil
		c.unchecked = append(c.unchecked, "Everything, as the app's mask rules cannot be read: "+masksErr.Error())
	}
	if err != nil {
		c.unchecked = append(c.unchecked, "The app's own wait and rebase rules, which cannot be read: "+masker.Scrub(err.Error()))
	}
	c.differ = diff.Differ{Config: cfg, Masker: masker, Others: rebase.Others(intent.Others)}
	c.judge = readiness.Judge{Rules: cfg.WaitRules, CustomResources: true}
	return c
}

// configOf also finds a Config that was deployed in a ConfigMap.
func configOf(intent app.Intent, objects []*resource.Object) (*config.Config, error) {
	documents, err := intent.Documents()
	if err != nil {
		return nil, err
	}
	_, cfg, err := config.Extract(slices.Concat(documents, objects))
	return cfg, err
}

func (c *check) result(now time.Time) App {
	unreadable, down := c.unreadable()
	deleted := c.deleted()
	missing := missingWorkloads(deleted)
	status := App{
		Name:       c.subject.Name,
		Namespace:  c.subject.Namespace,
		Health:     Healthy,
		Resources:  len(c.objects) + len(missing),
		NotReady:   append([]Problem{}, slices.Concat(c.notReady, missing)...),
		Drift:      append([]Drift{}, slices.Concat(c.drift, c.restored(), deleted)...),
		LastDeploy: lastDeploy(c.subject.Record, now),
		Unchecked:  append([]string{}, slices.Concat(c.unchecked, unreadable, c.uncheckedHealth, c.uncheckedDrift, c.unrecorded())...),
	}
	if c.tooLittleSeen() {
		status.Health = Unknown
	}
	if len(c.notReady) > 0 {
		status.Health = Progressing
	}
	if down || slices.ContainsFunc(status.NotReady, func(problem Problem) bool { return problem.Health == Unhealthy }) {
		status.Health = Unhealthy
	}
	status.OK = status.Health == Healthy && len(status.Drift) == 0 && status.LastDeploy.ok()
	return status
}

// tooLittleSeen reports whether one of the app's workloads, or all that it has, could not be read.
func (c *check) tooLittleSeen() bool {
	for at := range c.subject.Labelled.Unreadable {
		if c.mayUse(at) && (len(c.objects) == 0 || at.Kind.RunsPods()) {
			return true
		}
	}
	return false
}

func lastDeploy(record app.Record, now time.Time) *LastDeploy {
	last := record.Spec.LastChange
	if last.StartedAt.IsZero() {
		return nil
	}
	return &LastDeploy{
		Time:        last.StartedAt,
		Tool:        record.LastTool(),
		Result:      revision.ResultOf(record, now),
		RolledBack:  last.RolledBack(),
		Description: last.Description,
	}
}

// unreadable names the app's kinds that could not be listed, and reports whether the API of one is down.
func (c *check) unreadable() (lines []string, down bool) {
	var forbidden, failing []string
	for at := range c.subject.Labelled.Unreadable {
		switch {
		case !c.mayUse(at):
		case c.subject.Labelled.Failing[at.Kind]:
			failing = append(failing, at.Kind.String())
		default:
			forbidden = append(forbidden, at.Kind.String())
		}
	}
	if len(forbidden) > 0 {
		lines = append(lines, listed(forbidden)+", which you may not list")
	}
	if len(failing) > 0 {
		lines = append(lines, listed(failing)+", whose API is down")
	}
	return lines, len(failing) > 0 && c.subject.Record.Stored()
}

func (c *check) mayUse(at live.Location) bool {
	usage := c.subject.Record.Usage()
	if at.Namespace != "" && c.subject.Inventory.Current(c.subject.Record) {
		return at.HoldsAny(c.subject.Inventory.Resources)
	}
	inNamespaces := at.Namespace == "" || len(usage.Namespaces) == 0 || slices.Contains(usage.Namespaces, at.Namespace)
	return usage.Kinds == nil || inNamespaces && slices.Contains(usage.Kinds, at.Kind)
}

func listed(names []string) string {
	const most = 8
	slices.Sort(names)
	return strings.Join(resource.Abridge(slices.Compact(names), most), ", ")
}

// unrecorded names what only the manifests, or a deploy by this davit, could tell.
func (c *check) unrecorded() []string {
	record := c.subject.Record
	switch {
	case c.intent != nil:
		return nil
	case c.subject.Inventory.Current(record):
		return []string{"The app's own wait and rebase rules, if it has any, and deleted Jobs: its next change records them"}
	case record.Spec.LastChange.Unfinished():
		return []string{"Deleted resources, as the last deploy has not finished"}
	case record.Stored():
		return []string{fmt.Sprintf("Deleted resources and the app's own wait and rebase rules, as the last deploy (by %s) recorded neither", record.LastTool())}
	}
	return []string{"Deleted resources and the app's own wait and rebase rules, as an app that is named by a label has no record"}
}
