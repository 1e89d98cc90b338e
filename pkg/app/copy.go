package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Original is the app that a record was copied from, as by a restore into another namespace. The
// two have the same label, so the copy would take the original's resources for its own.
type Original struct {
	Name, Namespace string
	// Namespaces are those in which the original has resources.
	Namespaces []string
	// labelValue is the one that both records had.
	labelValue string
}

// OriginalOf returns nil for a record that is no copy. An inventory is stored under its record's
// UID, which no copy has, so only a record without one costs a request.
func (s Records) OriginalOf(ctx context.Context, record Record, inventory Inventory) (*Original, error) {
	if !record.Stored() || len(inventory.parts) > 0 {
		return nil, nil
	}
	summary, _ := record.Summary()
	writtenElsewhere := summary.Namespace != "" && summary.Namespace != record.Namespace
	namespaces := live.Usage{Namespaces: []string{record.Namespace, summary.Namespace}}.Join(record.Usage()).Namespaces
	namespaces = slices.DeleteFunc(namespaces, func(name string) bool { return name == "" })
	replies, err := live.Across(live.Scope{Namespaces: func() []string { return namespaces }}, func(namespace string) ([]Record, error) {
		records, _, err := s.List(ctx, namespace, "")
		return records, err
	})
	if err != nil {
		return nil, fmt.Errorf("Listing apps: %w", err)
	}
	for _, reply := range replies {
		if reply.Forbidden != nil && writtenElsewhere && reply.Namespace == summary.Namespace {
			return &Original{record.Name, summary.Namespace, record.Usage().Namespaces, record.Spec.LabelValue}, nil
		}
		for _, other := range reply.Value {
			if record.sharesLabelWith(other) && (writtenElsewhere || !record.predates(other)) {
				return &Original{other.Name, other.Namespace, other.Usage().Namespaces, record.Spec.LabelValue}, nil
			}
		}
	}
	return nil, nil
}

// sharesLabelWith leaves out what an interrupted rename has left of the same app.
func (r Record) sharesLabelWith(other Record) bool {
	superseded := slices.ContainsFunc(r.superseded, func(obj *resource.Object) bool { return obj.Key() == other.Key() })
	return other.Label() == r.Label() && other.Key() != r.Key() && !superseded
}

// predates reports whether, of two records with one label, this is the original. A copy names the
// original's namespace as one in use, and is the younger unless the original was renamed since.
func (r Record) predates(other Record) bool {
	inUse := r.Usage().Namespaces
	if atHome := slices.Contains(inUse, r.Namespace); atHome != slices.Contains(inUse, other.Namespace) {
		return atHome
	}
	return r.CreatedAt().Before(other.CreatedAt())
}

// Relabelled returns a copied record as that of an app of its own, which has no resources yet.
func (r Record) Relabelled(labelValue string) Record {
	r.Spec.LabelValue = labelValue
	return r.WithUsage(live.Usage{}).annotated(annotationSummary, "")
}

// HasCopy reports whether an object with the original's label came along with the copied record.
func (o *Original) HasCopy(record Record, obj *resource.Object) bool {
	return obj.Namespace() == record.Namespace && obj.Transient() && !slices.Contains(o.Namespaces, obj.Namespace())
}

// DeleteCopiedHistory removes the changes that were copied along with a record. They have the
// original's label, so the copy no longer finds them once it has its own.
func (s Records) DeleteCopiedHistory(ctx context.Context, copied Record, original *Original) error {
	if original == nil || original.Namespace == copied.Namespace {
		return nil // beside the original, they are its own
	}
	copied.Spec.LabelValue = original.labelValue
	if !copied.object.HasAnnotation(annotationChangesUseLabel) {
		return nil // they are found by the app's name
	}
	_, err := s.Trim(ctx, copied, 0)
	return err
}
