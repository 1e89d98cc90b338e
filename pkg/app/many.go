package app

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// ListMany reads the objects of many apps with one list for each kind. The query gives the catalog
// and the options of those lists. The results run parallel to the records, and have each object once.
func ListMany(ctx context.Context, lister live.Lister, query live.Query, records []Record) ([]live.Result, error) {
	byKey := map[string][]Record{}
	for _, record := range records {
		byKey[record.Spec.LabelKey] = append(byKey[record.Spec.LabelKey], record)
	}
	found := map[string]live.Result{}
	objects := map[resource.Label][]*resource.Object{}
	for key, group := range byKey {
		result, err := listByKey(ctx, lister, query, group)
		if err != nil {
			return nil, err
		}
		found[key] = result
		for _, obj := range plan.Distinct(result.Objects) {
			value, _ := obj.Label(key)
			label := resource.Label{Key: key, Value: value}
			objects[label] = append(objects[label], obj)
		}
	}
	results := make([]live.Result, len(records))
	for i, record := range records {
		results[i] = found[record.Spec.LabelKey]
		results[i].Objects = objects[record.Label()]
	}
	return results, nil
}

// listByKey lists for apps that share the key of their label.
func listByKey(ctx context.Context, lister live.Lister, query live.Query, records []Record) (_ live.Result, err error) {
	for _, record := range records {
		query.Expected = query.Expected.Join(record.Usage())
		query.AllKinds = query.AllKinds || record.Spec.UsedGKs == nil
	}
	query.Selector, err = selectorOfMany(records)
	if err != nil {
		return live.Result{}, err
	}
	query.Catalog, err = lister.Discovered(ctx, query.Catalog, query.Expected)
	if err != nil {
		return live.Result{}, err
	}
	query.AppNamespace = records[0].Namespace
	query.Namespaces = lister.Namespaces(ctx, append([]string{query.AppNamespace}, query.Expected.Namespaces...), false)
	if query.Required == nil {
		query.Required = func(at live.Location) bool {
			return slices.ContainsFunc(records, func(record Record) bool {
				usage := record.Usage()
				return slices.Contains(usage.Kinds, at.Kind) && slices.Contains(usage.Namespaces, at.Namespace)
			})
		}
	}
	return lister.List(ctx, query)
}

// selectorOfMany names each app while that makes a short selector, and otherwise asks for all apps.
func selectorOfMany(records []Record) (labels.Selector, error) {
	const shortSelector = 100
	operator := selection.Exists
	var values []string
	if len(records) <= shortSelector {
		operator = selection.In
		for _, record := range records {
			values = append(values, record.Spec.LabelValue)
		}
	}
	requirement, err := labels.NewRequirement(records[0].Spec.LabelKey, operator, values)
	if err != nil {
		return nil, err
	}
	return labels.NewSelector().Add(*requirement), nil
}
