// Package inspect answers questions about deployed apps without their manifests. It only reads.
// A deploy.Client has all of its methods.
package inspect

import (
	"context"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// Reader reads the apps of one cluster. It is safe for concurrent use.
type Reader struct {
	cluster *cluster.Client
	apps    app.Finder
}

// NewReader sends no request.
func NewReader(client *cluster.Client) Reader {
	return Reader{cluster: client, apps: app.Finder{Cluster: client}}
}

// Label returns the selector of an app's resources.
func (r Reader) Label(ctx context.Context, id app.ID) (string, error) {
	store, err := r.apps.FindExisting(ctx, id)
	if err != nil {
		return "", err
	}
	return store.Selector().String(), nil
}

// History returns an app's changes, newest first. A label app has none.
func (r Reader) History(ctx context.Context, id app.ID) ([]app.Entry, error) {
	store, err := r.apps.FindExisting(ctx, id)
	if err != nil {
		return nil, err
	}
	return store.History(ctx)
}

// Nodes returns the name of the oldest node and how many there are, or 0 if they cannot be listed.
func (r Reader) Nodes(ctx context.Context) (oldest string, count int) {
	list, _ := r.cluster.List(ctx, cluster.Query{API: cluster.Nodes, MetadataOnly: true, Once: true})
	if len(list.Items) == 0 {
		return "", 0
	}
	byAge := func(a, b *resource.Object) int { return a.CreatedAt().Compare(b.CreatedAt()) }
	return slices.MinFunc(list.Items, byAge).Name(), len(list.Items)
}

// Namespaces returns the names of the cluster's namespaces. It asks once, as for a shell's completion.
func (r Reader) Namespaces(ctx context.Context) ([]string, error) {
	list, err := r.cluster.List(ctx, cluster.Query{API: cluster.Namespaces, MetadataOnly: true, Once: true})
	names := make([]string, len(list.Items))
	for i, namespace := range list.Items {
		names[i] = namespace.Name()
	}
	return names, err
}

// Revisions returns an app's revisions, oldest first.
func (r Reader) Revisions(ctx context.Context, id app.ID) ([]revision.Revision, error) {
	history, err := revision.ReadHistory(ctx, r.apps, id)
	return history.Revisions, err
}

// Revision returns what one revision consisted of.
func (r Reader) Revision(ctx context.Context, id app.ID, number int) (revision.Details, error) {
	history, err := revision.ReadHistory(ctx, r.apps, id)
	if err != nil {
		return revision.Details{}, err
	}
	return history.Details(ctx, number)
}
