package inspect

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/outputs"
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
func (r Reader) List(ctx context.Context, options ListOptions) (apps []Listed, warnings []string, err error) {
	records, warnings, err := r.listRecords(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	apps = make([]Listed, len(records))
	var unsummarized []*Listed
	for i, record := range records {
		apps[i] = Listed{Record: record, Namespaces: record.Usage().Namespaces, Abandoned: record.Abandoned(r.cluster.Now())}
		if summary, current := record.Summary(); current {
			apps[i].Summary = &summary
		} else if options.Exact {
			unsummarized = append(unsummarized, &apps[i])
		}
	}
	if err := r.summarize(ctx, unsummarized); err != nil {
		return nil, nil, err
	}
	return apps, warnings, nil
}

// namespaceOf returns "" for all.
func (r Reader) namespaceOf(options ListOptions) string {
	if options.AllNamespaces {
		return ""
	}
	return cmp.Or(options.Namespace, r.cluster.Namespace())
}

func (r Reader) listRecords(ctx context.Context, options ListOptions) (records []app.Record, warnings []string, err error) {
	selector, err := labels.ValidatedSelectorFromSet(options.Labels)
	if err != nil {
		return nil, nil, err
	}
	records, damaged, err := r.apps.Records().List(ctx, r.namespaceOf(options), selector.String())
	for _, damage := range damaged {
		warnings = append(warnings, damage.Error())
	}
	return records, warnings, err
}

// summarize fills in what the records do not say, from the apps' resources.
func (r Reader) summarize(ctx context.Context, apps []*Listed) error {
	if len(apps) == 0 {
		return nil
	}
	catalog, err := r.cluster.Discover(ctx)
	if err != nil {
		return err
	}
	records := make([]app.Record, len(apps))
	for i, listed := range apps {
		records[i] = listed.Record
	}
	results, err := app.ListMany(ctx, live.Lister{Cluster: r.cluster}, live.Query{Catalog: catalog, MetadataOnly: true}, records)
	if err != nil {
		return err
	}
	for i, listed := range apps {
		var owned []*resource.Object
		for _, obj := range results[i].Objects {
			if !obj.Transient() {
				owned = append(owned, obj)
			}
		}
		declared, _ := outputs.Declared(plan.Newest(owned)) // faulty declarations are for a deploy to report
		listed.Namespaces = live.UsageOf(live.Refs(owned...)).Namespaces
		listed.Summary = &app.Summary{Resources: len(owned), Outputs: app.OutputNames(declared)}
	}
	return nil
}
