package app

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/resource"
)

// OrphanedNamespace recognises the trace of a run that died between creating an app's namespace and
// its record: the namespace has an app label that no record names. It returns that label's value.
func (s Records) OrphanedNamespace(ctx context.Context, namespace *resource.Object, appName string) (labelValue string, orphaned bool) {
	if namespace == nil {
		return "", false
	}
	createdFor, _ := namespace.Annotation(resource.AnnotationCreatedFor)
	labelValue, labelled := namespace.Label(resource.LabelApp)
	if createdFor != appName || !labelled {
		return "", false
	}
	records, err := s.Visible(ctx, namespace.Name())
	recorded := slices.ContainsFunc(records, func(record Record) bool { return record.Spec.LabelValue == labelValue })
	return labelValue, err == nil && !recorded
}

// Visible returns the apps of all namespaces, or of this one for a user who may not see more.
func (s Records) Visible(ctx context.Context, namespace string) ([]Record, error) {
	records, _, err := s.List(ctx, "", "")
	if apierrors.IsForbidden(err) {
		records, _, err = s.List(ctx, namespace, "")
	}
	return records, err
}
