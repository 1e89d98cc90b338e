package deploy

import (
	"context"
	"errors"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// Revision is one run that changed an app.
type Revision = revision.Revision

// RevisionDetails are a revision's manifests, and how they differ from those before.
type RevisionDetails struct {
	Revision Revision
	// Manifests include the Config documents. Each masked value is a placeholder.
	Manifests []*resource.Object
	// Before is the number of the revision that Differences go from, or 0 if none is stored.
	Before      int
	Differences []*plan.Change
}

// storedRevisions are an app's revisions as they were read.
type storedRevisions struct {
	store     app.Store
	archive   revision.Archive
	revisions []Revision
}

func (c *Client) readRevisions(ctx context.Context, a App) (storedRevisions, error) {
	store, err := c.findExisting(ctx, a)
	if err != nil {
		return storedRevisions{}, err
	}
	if !store.Record().Stored() {
		return storedRevisions{}, errors.New("An app that is named by a label has no record, and so no revisions")
	}
	stored, err := c.revisions().Read(ctx, store.Record())
	return storedRevisions{store, stored.Archive, stored.Archive.Revisions(store.Record(), c.cluster.Now())}, err
}

func (c *Client) revisions() revision.Store { return revision.Store{Cluster: c.cluster} }

// Revisions returns an app's revisions, oldest first.
func (c *Client) Revisions(ctx context.Context, a App) ([]Revision, error) {
	stored, err := c.readRevisions(ctx, a)
	return stored.revisions, err
}

// Revision returns what one revision consisted of.
func (c *Client) Revision(ctx context.Context, a App, number int) (RevisionDetails, error) {
	stored, err := c.readRevisions(ctx, a)
	if err != nil {
		return RevisionDetails{}, err
	}
	found, err := revision.Find(stored.revisions, number)
	if err != nil {
		return RevisionDetails{}, err
	}
	manifests, err := c.manifestsOf(ctx, a, stored, number)
	if err != nil {
		return RevisionDetails{}, err
	}
	masker, err := newMasker(stored.store, config.Default())
	if err != nil {
		return RevisionDetails{}, err
	}
	manifests = manifests.Masked(masker)
	details := RevisionDetails{Revision: found, Manifests: manifests.ForDisplay()}
	var before revision.Manifests
	if at := slices.IndexFunc(stored.revisions, func(r Revision) bool { return r.Number == number }); at > 0 {
		if earlier, err := stored.archive.Manifests(stored.revisions[at-1].Number); err == nil {
			before = earlier.Masked(masker)
			details.Before = stored.revisions[at-1].Number
		}
	}
	for _, change := range revision.Compare(manifests, before) {
		details.Differences = append(details.Differences, change.Masked(masker))
	}
	return details, nil
}

// manifestsOf reads the app's resources for a latest revision that is not stored, such as one by kapp.
func (c *Client) manifestsOf(ctx context.Context, a App, stored storedRevisions, number int) (revision.Manifests, error) {
	if number != stored.archive.NextNumber() {
		return stored.archive.Manifests(number)
	}
	found, err := c.openExisting(ctx, a, ReadOptions{})
	if err != nil {
		return revision.Manifests{}, err
	}
	result, masker, err := found.list(ctx, found.query(ctx))
	manifests := revision.FromLive(slices.DeleteFunc(result.Objects, (*resource.Object).Transient), stored.store.Record().Label(), masker)
	configs, _ := stored.archive.LatestConfigs()
	manifests.Objects = slices.Concat(configs, manifests.Objects)
	return manifests, err
}
