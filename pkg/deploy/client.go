// Package deploy is davit as a library: plan a deploy or a delete, look at the plan, and apply it.
// The command line is built on this package.
//
//	client, err := deploy.Connect(cluster.Options{})
//	plan, err := client.Plan(ctx, deploy.Request{App: deploy.App{Name: "web"}, Files: []string{"web.yaml"}})
//	for _, change := range plan.Changes {
//		fmt.Println(change)
//	}
//	result, err := plan.Apply(ctx, deploy.ApplyOptions{})
//	fmt.Println(result.Inventory.UsedNamespaces)
//
// Errors, events, notes, inventories and outputs hold no masked value. The objects of a plan and of
// an Inspection do: pass them through its Masker before they are shown or stored.
package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Client works on the apps of one cluster. It is safe for concurrent use.
type Client struct {
	cluster *cluster.Client
	store   app.Store
}

// Connect loads credentials. It sends no request.
func Connect(options cluster.Options) (*Client, error) {
	connection, err := cluster.Connect(options)
	if err != nil {
		return nil, err
	}
	return &Client{cluster: connection, store: app.Store{Cluster: connection}}, nil
}

// Server returns the API server's URL.
func (c *Client) Server() string { return c.cluster.Server() }

// Namespace returns the namespace that stands in for an empty one.
func (c *Client) Namespace() string { return c.cluster.Namespace() }

// Nodes returns the name of the oldest node and how many there are, or 0 if they cannot be listed.
func (c *Client) Nodes(ctx context.Context) (oldest string, count int) {
	list, _ := c.cluster.List(ctx, cluster.Query{API: cluster.Nodes, MetadataOnly: true, Once: true})
	if len(list.Items) == 0 {
		return "", 0
	}
	return slices.MinFunc(list.Items, func(a, b *resource.Object) int { return a.CreatedAt().Compare(b.CreatedAt()) }).Name(), len(list.Items)
}

// App names an app.
type App struct {
	// Name is a name, or "label:<selector>" for an app that is whatever the selector finds and has no record.
	Name string
	// Namespace holds the app's record. It defaults to the client's.
	Namespace string
	// Previous is an earlier name, which is used if the app does not exist.
	Previous string
	// Suffixed stores the record as "<name>.apps.k14s.io".
	Suffixed bool
}

// NotFoundError says that an app has no record.
type NotFoundError struct {
	Name, Namespace string
	// Elsewhere has the other namespaces in which an app has this name, where those were looked up.
	Elsewhere []string
}

func (e *NotFoundError) Error() string {
	text := e.Brief() + ": "
	if len(e.Elsewhere) > 0 {
		text += fmt.Sprintf(" (hint: found app '%s' in other namespaces: %s)", e.Name, strings.Join(e.Elsewhere, ", "))
	}
	return text
}

// Brief returns the error without hints.
func (e *NotFoundError) Brief() string {
	return fmt.Sprintf("App '%s' (namespace: %s) does not exist", e.Name, e.Namespace)
}

// target is an app as it was found.
type target struct {
	App
	// record is not Stored for a label app or a new one.
	record   app.Record
	selector labels.Selector
	byLabel  bool
}

// find fails with a *NotFoundError for an app without a record, and still returns its names then.
func (c *Client) find(ctx context.Context, a App) (target, error) {
	a.Namespace = cmp.Or(a.Namespace, c.Namespace())
	if text, byLabel := strings.CutPrefix(a.Name, "label:"); byLabel {
		selector, err := labels.Parse(text)
		if err != nil {
			return target{}, fmt.Errorf("Parsing app name (or label selector): %w", err)
		} else if selector.Empty() {
			return target{}, errors.New("Expected label selector to be non-empty: an empty one would select everything on the cluster")
		}
		return target{App: a, selector: selector, byLabel: true}, nil
	}
	if a.Name = app.ShortName(a.Name); a.Name == "" {
		return target{}, errors.New("Expected app name to be non-empty")
	}
	names := []string{a.Name}
	if a.Previous != "" {
		names = append(names, a.Previous)
	}
	record, err := c.store.Find(ctx, a.Namespace, names...)
	if err == nil && !record.Stored() {
		err = &NotFoundError{Name: a.Name, Namespace: a.Namespace}
	}
	if err != nil {
		return target{App: a}, err
	}
	return target{App: a}.with(record), nil
}

func (t target) with(record app.Record) target {
	t.record, t.selector = record, labels.SelectorFromValidatedSet(labels.Set{record.Spec.LabelKey: record.Spec.LabelValue})
	return t
}

// existing is find for the commands that need the app to exist.
func (c *Client) existing(ctx context.Context, a App) (target, error) {
	t, err := c.find(ctx, a)
	if absent, ok := errors.AsType[*NotFoundError](err); ok {
		records, _, _ := c.store.List(ctx, "", "") // only a hint, and not for everyone to see
		for _, record := range records {
			if record.Name == absent.Name {
				absent.Elsewhere = append(absent.Elsewhere, record.Namespace)
			}
		}
	}
	return t, err
}

func (t target) belongs(live *resource.Object) bool {
	return t.selector.Matches(resource.LabelSet(live.Labels()))
}

// label returns the one label that a deploy writes.
func (t target) label() (resource.Label, error) {
	if !t.byLabel {
		return t.record.Label(), nil
	}
	requirements, _ := t.selector.Requirements()
	if len(requirements) != 1 {
		return resource.Label{}, errors.New("Expected exactly one label selector")
	}
	only := requirements[0]
	if only.Operator() != selection.Equals && only.Operator() != selection.In || only.Values().Len() != 1 {
		return resource.Label{}, errors.New("Expected label selector to check for equality")
	}
	return resource.Label{Key: only.Key(), Value: only.ValuesUnsorted()[0]}, nil
}

// masker hides what the given rules say, and what the app was deployed with.
func (t target) masker(cfg *config.Config) (*mask.Masker, error) {
	if !t.record.Stored() {
		return mask.New(cfg.MaskRules), nil
	}
	stored, err := config.ParseMasks(t.record.Masks())
	if err != nil {
		return nil, fmt.Errorf("Reading the mask rules stored with app '%s': %w", t.record.Name, err)
	}
	return mask.New(cfg.MaskRules, stored), nil
}

// usage has nil Kinds if any kind may be in use.
func (t target) usage() app.Usage {
	if t.byLabel {
		return app.Usage{}
	}
	return t.record.Usage()
}

// Label returns the selector of an app's resources.
func (c *Client) Label(ctx context.Context, a App) (string, error) {
	t, err := c.existing(ctx, a)
	if err != nil {
		return "", err
	}
	return t.selector.String(), nil
}
