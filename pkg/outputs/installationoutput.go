package outputs

import (
	"context"
	_ "embed"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// CRDs is the definition of InstallationOutput and its roles, as YAML.
//
//go:embed installationoutput.yaml
var CRDs string

var installationOutputs = cluster.API{APIVersion: "davit.dev/v1alpha1", Kind: "InstallationOutput", Resource: "installationoutputs", Namespaced: true}

// Publisher keeps an app's InstallationOutput. It does nothing on a cluster without that CRD.
type Publisher struct {
	cluster *cluster.Client
	served  bool
}

// NewPublisher returns the publisher for a cluster with this catalog.
func NewPublisher(client *cluster.Client, catalog *cluster.Catalog) Publisher {
	_, served := catalog.Find(installationOutputs.APIVersion, installationOutputs.Kind)
	return Publisher{cluster: client, served: served}
}

// After returns the publisher for the cluster as a plan leaves it, which may install or remove the CRD.
func (p Publisher) After(changes []*plan.RawChange) Publisher {
	for _, change := range changes {
		if obj := change.Object(); obj.GroupKind() == resource.CRD && resource.DefinedKind(obj) == installationOutputs.GroupKind() {
			p.served = !change.Removes()
		}
	}
	return p
}

// Publish makes the app's InstallationOutput agree with the record and the inventory. It writes
// nothing if it does already.
func (p Publisher) Publish(ctx context.Context, r app.Record, inventory app.Inventory) error {
	if !p.served {
		return nil
	}
	return p.publish(ctx, r, func(current *resource.Object) resource.Tree { return publishedStatus(r, inventory, current) })
}

// Published returns the app's InstallationOutput, or nil if it has none.
func (p Publisher) Published(ctx context.Context, r app.Record) (*resource.Object, error) {
	if !p.served {
		return nil, nil
	}
	return p.cluster.Get(ctx, installationOutputs, r.Namespace, r.Name)
}

// Move puts an InstallationOutput, if there is one, beside its app's renamed record.
func (p Publisher) Move(ctx context.Context, published *resource.Object, renamed app.Record) error {
	if published == nil {
		return nil
	}
	if err := p.remove(ctx, published); err != nil {
		return err
	}
	return p.publish(ctx, renamed, func(*resource.Object) resource.Tree { return resource.Map(published.Tree(), "status") })
}

// Unpublish removes the app's InstallationOutput.
func (p Publisher) Unpublish(ctx context.Context, r app.Record) error {
	published, err := p.Published(ctx, r)
	if err != nil || published == nil {
		return err
	}
	return p.remove(ctx, published)
}

func (p Publisher) remove(ctx context.Context, published *resource.Object) error {
	_, err := p.cluster.Delete(ctx, installationOutputs, published.Without("metadata", "resourceVersion"), cluster.Store)
	return err
}

func (p Publisher) publish(ctx context.Context, r app.Record, statusOf func(current *resource.Object) resource.Tree) error {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		err := p.tryToPublish(ctx, r, statusOf)
		// The garbage collector may be removing the object of an earlier record just now.
		raced := apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
		if !raced || attempt == attempts {
			return err
		}
	}
}

func (p Publisher) tryToPublish(ctx context.Context, r app.Record, statusOf func(current *resource.Object) resource.Tree) error {
	obj, err := p.Published(ctx, r)
	switch {
	case err != nil:
	case obj == nil:
		obj, err = p.cluster.Create(ctx, installationOutputs, resource.New(resource.Tree{
			"apiVersion": installationOutputs.APIVersion, "kind": installationOutputs.Kind,
			"metadata": resource.Tree{"name": r.Name, "namespace": r.Namespace, "ownerReferences": r.OwnerReferences()},
			"spec":     resource.Tree{"name": r.Name, "namespace": r.Namespace},
		}, resource.Origin{}), cluster.Store)
	case !resource.Equal(resource.List(obj.Tree(), "metadata", "ownerReferences"), r.OwnerReferences()):
		obj, err = p.cluster.Update(ctx, installationOutputs, obj.With(r.OwnerReferences(), "metadata", "ownerReferences"), cluster.Store)
	}
	if err != nil {
		return err
	}
	if status := statusOf(obj); !resource.Equal(status, resource.Map(obj.Tree(), "status")) {
		_, err = p.cluster.UpdateStatus(ctx, installationOutputs, obj.With(status, "status"))
	}
	return err
}

func publishedStatus(r app.Record, inventory app.Inventory, current *resource.Object) resource.Tree {
	const maxValueSize = 16 << 10
	outputs := []any{}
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
	usage := live.UsageOf(inventory.Resources)
	namespaces := []any{}
	for _, namespace := range usage.Namespaces {
		namespaces = append(namespaces, namespace)
	}
	kinds := []any{}
	for _, kind := range usage.Kinds {
		kinds = append(kinds, resource.Tree{"group": kind.Group, "kind": kind.Kind})
	}
	phase, ready := readyCondition(r.Spec.LastChange, current)
	return resource.Tree{
		"phase": phase, "conditions": []any{ready},
		"outputs": outputs, "outputNames": strings.Join(app.OutputNames(inventory.Outputs), ","),
		"deploy": resource.Tree{"usedNamespaces": namespaces, "usedGroupKinds": kinds, "resourceCount": int64(len(inventory.Resources))},
	}
}

func readyCondition(change app.Change, current *resource.Object) (phase string, condition resource.Tree) {
	status := "False"
	switch {
	case change.Unfinished():
		phase = "Running"
	case change.Failed():
		phase = "Failed"
	default:
		phase = "Succeeded"
		status = "True"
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
