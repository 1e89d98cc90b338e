package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Listed is one app in a list.
type Listed struct {
	app.Record
	// Namespaces has "" for cluster scope.
	Namespaces []string
	// Abandoned says that the run which made the last change died.
	Abandoned bool
	// Summary is set if ListOptions asked for it, or if the record has a current one.
	Summary *app.Summary
}

// ListOptions select apps.
type ListOptions struct {
	// Namespace holds the records. It defaults to the client's, unless AllNamespaces is set.
	Namespace     string
	AllNamespaces bool
	// Labels must all be on the record.
	Labels map[string]string
	// Exact looks at the resources of apps whose record davit did not write last, in order to know
	// their namespaces and their Summary.
	Exact bool
}

// List returns apps sorted by namespace and name, and a warning for each record that is damaged.
func (c *Client) List(ctx context.Context, options ListOptions) (apps []Listed, warnings []string, err error) {
	selector, err := labels.ValidatedSelectorFromSet(options.Labels)
	if err != nil {
		return nil, nil, err
	}
	namespace := cmp.Or(options.Namespace, c.Namespace())
	if options.AllNamespaces {
		namespace = ""
	}
	records, broken, err := c.store.List(ctx, namespace, selector.String())
	if err != nil {
		return nil, nil, err
	}
	for _, damage := range broken {
		warnings = append(warnings, damage.Error())
	}
	apps = make([]Listed, len(records))
	unsure := map[string][]*Listed{}
	for i, record := range records {
		apps[i] = Listed{Record: record, Namespaces: record.Usage().Namespaces, Abandoned: record.Abandoned(c.cluster.Now())}
		if summary, current := record.Summary(); current {
			apps[i].Summary = &summary
		} else if options.Exact {
			unsure[record.Spec.LabelKey] = append(unsure[record.Spec.LabelKey], &apps[i])
		}
	}
	for key, group := range unsure {
		if err := c.summarize(ctx, key, group); err != nil {
			return nil, nil, err
		}
	}
	return apps, warnings, nil
}

// summarize reads the resources of many apps with one list for each kind.
func (c *Client) summarize(ctx context.Context, labelKey string, apps []*Listed) error {
	catalog, err := c.cluster.Discover(ctx)
	if err != nil {
		return err
	}
	const shortSelector = 100
	operator, values, unknownKinds := selection.In, []string{}, false
	var used app.Usage
	for _, listed := range apps {
		values, unknownKinds = append(values, listed.Spec.LabelValue), unknownKinds || listed.Spec.UsedGKs == nil
		used = used.Join(listed.Usage())
	}
	if len(values) > shortSelector {
		operator, values = selection.Exists, nil
	}
	requirement, err := labels.NewRequirement(labelKey, operator, values)
	if err != nil {
		return err
	}
	s := c.newSurvey(ctx, catalog, target{App: App{Namespace: apps[0].Namespace}, selector: labels.NewSelector().Add(*requirement), byLabel: true}, ReadOptions{})
	s.used, s.query.MetadataOnly = used, true
	s.needed = func(at place) bool {
		return slices.ContainsFunc(apps, func(listed *Listed) bool {
			return slices.Contains(listed.Usage().Kinds, at.kind) && slices.Contains(listed.Usage().Namespaces, at.namespace)
		})
	}
	if err := s.awaitAPIs(ctx, used); err != nil {
		return err
	}
	found, err := s.collect(ctx, s.apis(unknownKinds))
	if err != nil {
		return err
	}
	owned := map[string][]*resource.Object{}
	for _, obj := range plan.Distinct(found) {
		if value, _ := obj.Label(labelKey); !obj.Transient() {
			owned[value] = append(owned[value], obj)
		}
	}
	for _, listed := range apps {
		objects := owned[listed.Spec.LabelValue]
		outputs, _ := app.DeclaredOutputs(plan.Newest(objects)) // faulty declarations are for a deploy to report
		listed.Namespaces, listed.Summary = app.UsageOf(refsOf(objects)).Namespaces, &app.Summary{Resources: len(objects), Outputs: app.OutputNames(outputs)}
	}
	return nil
}

// History returns an app's changes, newest first. A label app has none.
func (c *Client) History(ctx context.Context, a App) ([]app.Entry, error) {
	t, err := c.existing(ctx, a)
	if err != nil || t.byLabel {
		return nil, err
	}
	return c.store.History(ctx, t.record)
}

// Forget deletes changes from an app's history.
func (c *Client) Forget(ctx context.Context, entries []app.Entry) error {
	return c.store.DeleteEntries(ctx, entries)
}

// Rename moves an app's record, with its inventory and its InstallationOutput, to another name or
// namespace; an empty one stays. Confirm, if not nil, is asked before anything is written.
// The returned notices tell what could not be moved along.
func (c *Client) Rename(ctx context.Context, from App, name, namespace string, confirm func(from, to App) error) (notices []string, err error) {
	t, err := c.find(ctx, from)
	if absent, ok := errors.AsType[*NotFoundError](err); ok {
		return nil, errors.New(absent.Brief())
	} else if err != nil {
		return nil, err
	} else if t.byLabel {
		return nil, errors.New("Not supported")
	}
	to := App{Name: app.ShortName(cmp.Or(name, t.Name)), Namespace: cmp.Or(namespace, t.Namespace)}
	renamed := t.record.Renamed(to.Namespace, to.Name, from.Suffixed || t.record.Suffixed())
	if other, err := c.store.Find(ctx, to.Namespace, to.Name); err != nil && !renamed.Suffixed() {
		return nil, err
	} else if other.Stored() && (other.Label() != t.record.Label() || renamed.Key() == t.record.Key()) {
		return nil, fmt.Errorf("Creating app: configmaps %q already exists", other.Key().Name)
	}
	if t.record.Locked(c.cluster.Now()) {
		return nil, fmt.Errorf("App '%s' (namespace: %s) is being changed by another run", t.Name, t.Namespace)
	}
	if confirm != nil {
		if err := confirm(t.App, to); err != nil {
			return nil, err
		}
	}
	return c.move(ctx, t.record, renamed)
}

func (c *Client) move(ctx context.Context, old, renamed app.Record) (notices []string, err error) {
	ctx, cancel := undisturbed(ctx)
	defer cancel()
	catalog, err := c.cluster.Discover(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := c.store.ReadInventory(ctx, old)
	if err != nil {
		return nil, err
	}
	var published *resource.Object
	var publishedErr error
	if _, served := catalog.Find(app.InstallationOutputs.APIVersion, app.InstallationOutputs.Kind); served {
		published, publishedErr = c.store.Published(ctx, old)
	}
	// From here on, the garbage collector takes what the old record owned.
	if renamed, err = c.store.Move(ctx, old, renamed); err != nil {
		return nil, err
	}
	followUps := []error{publishedErr, c.store.DeleteInventory(ctx, stored)}
	if stored.Current(old) {
		followUps = append(followUps, c.store.WriteInventory(ctx, renamed, stored, app.Inventory{}))
	}
	if renamed.Namespace != old.Namespace {
		followUps = append(followUps, c.store.MoveHistory(ctx, old, renamed))
	}
	if published != nil {
		followUps = append(followUps, c.store.Republish(ctx, published, renamed))
	}
	for _, err := range followUps {
		if err != nil {
			notices = append(notices, "The app is renamed, but not all that is kept beside its record could follow: "+err.Error())
		}
	}
	return notices, nil
}
