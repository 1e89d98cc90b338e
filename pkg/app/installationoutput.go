package app

import (
	"context"
	_ "embed"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
)

// CRDs is the definition of InstallationOutput and its roles, as YAML.
//
//go:embed installationoutput.yaml
var CRDs string

// InstallationOutputs shows apps to kubectl, on clusters that have its definition.
var InstallationOutputs = cluster.API{APIVersion: "davit.dev/v1alpha1", Kind: "InstallationOutput", Resource: "installationoutputs", Namespaced: true}

// Publish makes the app's InstallationOutput agree with the record and the inventory. It writes
// nothing if it does already.
func (s Store) Publish(ctx context.Context, r Record, inventory Inventory) error {
	return s.publish(ctx, r, func(current *resource.Object) resource.Tree { return publishedStatus(r, inventory, current) })
}

// Published returns the app's InstallationOutput, or nil if it has none.
func (s Store) Published(ctx context.Context, r Record) (*resource.Object, error) {
	return s.Cluster.Get(ctx, InstallationOutputs, r.Namespace, r.Name)
}

// Republish puts an InstallationOutput beside its app's renamed record.
func (s Store) Republish(ctx context.Context, old *resource.Object, renamed Record) error {
	if err := s.remove(ctx, InstallationOutputs, old); err != nil {
		return err
	}
	return s.publish(ctx, renamed, func(*resource.Object) resource.Tree { return resource.Map(old.Tree(), "status") })
}

func (s Store) publish(ctx context.Context, r Record, statusOf func(current *resource.Object) resource.Tree) error {
	const attempts = 3
	err := s.tryToPublish(ctx, r, statusOf)
	// The garbage collector may be removing the object of an earlier record just now.
	for attempt := 1; attempt < attempts && (apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)); attempt++ {
		err = s.tryToPublish(ctx, r, statusOf)
	}
	return err
}

func (s Store) tryToPublish(ctx context.Context, r Record, statusOf func(current *resource.Object) resource.Tree) error {
	obj, err := s.Published(ctx, r)
	switch {
	case err != nil:
	case obj == nil:
		obj, err = s.Cluster.Create(ctx, InstallationOutputs, resource.New(resource.Tree{
			"apiVersion": InstallationOutputs.APIVersion, "kind": InstallationOutputs.Kind,
			"metadata": resource.Tree{"name": r.Name, "namespace": r.Namespace, "ownerReferences": r.ownerReference()},
			"spec":     resource.Tree{"name": r.Name, "namespace": r.Namespace},
		}, resource.Origin{}), cluster.Store)
	case !resource.Equal(resource.List(obj.Tree(), "metadata", "ownerReferences"), r.ownerReference()):
		obj, err = s.Cluster.Update(ctx, InstallationOutputs, obj.With(r.ownerReference(), "metadata", "ownerReferences"), cluster.Store)
	}
	if err != nil {
		return err
	}
	if status := statusOf(obj); !resource.Equal(status, resource.Map(obj.Tree(), "status")) {
		_, err = s.Cluster.UpdateStatus(ctx, InstallationOutputs, obj.With(status, "status"))
	}
	return err
}

// Unpublish removes the app's InstallationOutput.
func (s Store) Unpublish(ctx context.Context, r Record) error {
	obj, err := s.Published(ctx, r)
	if err != nil || obj == nil {
		return err
	}
	return s.remove(ctx, InstallationOutputs, obj)
}

func publishedStatus(r Record, inventory Inventory, current *resource.Object) resource.Tree {
	const maxValueSize = 16 << 10
	outputs, namespaces, kinds := []any{}, []any{}, []any{}
	for _, output := range inventory.Outputs {
		entry := resource.Tree{"name": output.Name, "sensitive": output.Sensitive}
		if !output.Absent() {
			entry["type"] = output.Type
			if !output.Sensitive && len(output.Value) <= maxValueSize {
				entry["value"] = output.Value
			}
		}
		outputs = append(outputs, entry)
	}
	usage := UsageOf(inventory.Resources)
	for _, namespace := range usage.Namespaces {
		namespaces = append(namespaces, namespace)
	}
	for _, kind := range usage.Kinds {
		kinds = append(kinds, resource.Tree{"group": kind.Group, "kind": kind.Kind})
	}
	phase, ready := readyCondition(r.Spec.LastChange, current)
	return resource.Tree{
		"phase": phase, "conditions": []any{ready},
		"outputs": outputs, "outputNames": strings.Join(OutputNames(inventory.Outputs), ","),
		"deploy": resource.Tree{"usedNamespaces": namespaces, "usedGroupKinds": kinds, "resourceCount": int64(len(inventory.Resources))},
	}
}

func readyCondition(change Change, current *resource.Object) (phase string, condition resource.Tree) {
	phase, status := "Succeeded", "True"
	if change.Unfinished() {
		phase, status = "Running", "False"
	} else if change.Failed() {
		phase, status = "Failed", "False"
	}
	since := time.Now().UTC().Format(time.RFC3339)
	for _, previous := range resource.Maps(current.Tree(), "status", "conditions") {
		if previous["type"] == "Ready" && previous["status"] == status {
			since = resource.String(previous, "lastTransitionTime")
		}
	}
	return phase, resource.Tree{
		"type": "Ready", "status": status, "reason": phase, "message": change.Description,
		"observedGeneration": current.Generation(), "lastTransitionTime": since,
	}
}
