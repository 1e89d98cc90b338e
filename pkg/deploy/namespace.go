package deploy

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// appNamespace is what a deploy has to know of the namespace that holds the app's record.
type appNamespace struct {
	// orphanedLabel is the app label of a run that created the namespace and died before its record.
	orphanedLabel string
	warnings      []string
}

// holdsRecord returns a test for the Namespace that an app's record is in.
func holdsRecord(store app.Store) func(*resource.Object) bool {
	name := store.Record().Namespace
	return func(obj *resource.Object) bool { return obj.GroupKind() == resource.Namespace && obj.Name() == name }
}

// namespaceLookup is what is known of the namespace for a new app's record.
type namespaceLookup struct {
	missing bool
	uid     string
}

// lookForNamespace starts to read the namespace for a new app's record. A user who may not read
// namespaces finds out on writing whether it is missing.
func (d deployer) lookForNamespace(ctx context.Context, found app.Found) func() namespaceLookup {
	if !found.Store.IsNew() {
		return func() namespaceLookup { return namespaceLookup{} }
	}
	get := parallel.Start(func() (*resource.Object, error) {
		return d.client.cluster.Get(ctx, cluster.Namespaces, "", found.ID.Namespace)
	})
	return func() namespaceLookup {
		namespace, err := get()
		if namespace == nil {
			return namespaceLookup{missing: err == nil}
		}
		return namespaceLookup{uid: namespace.UID()}
	}
}

func (d deployer) checkNamespace(ctx context.Context, snapshot app.Snapshot, input []*resource.Object, lookup namespaceLookup) (appNamespace, error) {
	record := snapshot.Store.Record()
	isAppNamespace := holdsRecord(snapshot.Store)
	declared := slices.ContainsFunc(input, func(obj *resource.Object) bool {
		return isAppNamespace(obj) && plan.Managed(obj) && d.request.Filter.Matches(obj)
	})
	if !declared {
		switch {
		case !lookup.missing, slices.ContainsFunc(d.request.previewed(), isAppNamespace):
			return appNamespace{}, nil
		case d.request.DryRun:
			return appNamespace{warnings: []string{fmt.Sprintf("Namespace '%s', which is to hold the app's record, does not exist", record.Namespace)}}, nil
		}
		return appNamespace{}, fmt.Errorf("namespaces %q not found", record.Namespace)
	}
	objects := slices.Concat(snapshot.Labelled.Objects, snapshot.Named)
	switch at := slices.IndexFunc(objects, isAppNamespace); {
	case at < 0:
	case objects[at].Terminating() && !d.request.DryRun:
		return appNamespace{}, terminatingNamespace(record.Namespace)
	case snapshot.Store.IsNew():
		if label, orphaned := d.client.apps.Records().OrphanedNamespace(ctx, objects[at], record.Name); orphaned {
			return appNamespace{orphanedLabel: label}, nil
		}
	}
	return appNamespace{}, nil
}

// terminatingNamespace is the name of a namespace that has to go before it can hold a record again.
type terminatingNamespace string

func (t terminatingNamespace) Error() string { return t.notice() }

func (t terminatingNamespace) notice() string { return "Waiting for " + t.awaited() }

func (t terminatingNamespace) awaited() string {
	return fmt.Sprintf("namespace '%s', which is being deleted, to go", string(t))
}

func (t terminatingNamespace) after(waited time.Duration) error {
	return fmt.Errorf("Timed out after %s waiting for %s", waited, t.awaited())
}

// createNamespace creates the namespace for a new app's record ahead of the other changes, if the plan creates it.
func (d deployer) createNamespace(ctx context.Context, r *run) error {
	store := r.plan.snapshot.Store
	isAppNamespace := holdsRecord(store)
	changes := r.plan.raw.Changes
	at := slices.IndexFunc(changes, func(change *plan.RawChange) bool {
		return change.Op == plan.Create && change.Live == nil && isAppNamespace(change.Input)
	})
	if at < 0 || !store.IsNew() {
		return nil
	}
	// Once the namespace is on its way, the record has to follow, or nothing would account for it.
	ctx, cancel := app.WithGracePeriod(ctx)
	defer cancel()
	err := r.executor.CreateAppNamespace(ctx, changes[at], r.plan.App.Name)
	if apierrors.IsAlreadyExists(err) && !d.request.SkipLookup {
		return app.ErrStale
	}
	return err
}

// What a deploy and a delete say of a namespace to which the user has no access.
const (
	passedOver = "Passing over namespace '%s', to which you have no access. It stays in the app's record, and what the app has there is not pruned"
	givenUp    = "Giving up namespace '%s', to which you have no access. What the app has there is not deleted"
)

func closedNamespaces(snapshot app.Snapshot, format string) []string {
	var warnings []string
	for _, namespace := range snapshot.Labelled.NoAccess {
		warnings = append(warnings, fmt.Sprintf(format, namespace))
	}
	return warnings
}
