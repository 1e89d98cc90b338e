package revision

import (
	"context"
	"errors"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/live"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// History is an app's revisions as they were read.
type History struct {
	// Revisions are oldest first.
	Revisions []Revision

	apps    app.Finder
	id      app.ID
	store   app.Store
	archive Archive
}

// ReadHistory fails with an *app.NotFoundError for an app that does not exist.
func ReadHistory(ctx context.Context, apps app.Finder, id app.ID) (History, error) {
	store, err := apps.FindExisting(ctx, id)
	if err != nil {
		return History{}, err
	}
	if !store.Record().Stored() {
		return History{}, errors.New("An app that is named by a label has no record, and so no revisions")
	}
	stored, err := Store{Cluster: apps.Cluster}.Read(ctx, store.Record())
	revisions := stored.Archive.Revisions(store.Record(), apps.Cluster.Now())
	return History{Revisions: revisions, apps: apps, id: id, store: store, archive: stored.Archive}, err
}

// Manifests reads the app's resources for a latest revision that is not stored, such as one by kapp.
func (h History) Manifests(ctx context.Context, number int) (Manifests, error) {
	if number != h.archive.NextNumber() {
		return h.archive.Manifests(number)
	}
	found, err := h.apps.OpenExisting(ctx, h.id, live.Options{})
	if err != nil {
		return Manifests{}, err
	}
	result, masker, err := found.List(ctx, found.Query(ctx))
	if err != nil {
		return Manifests{}, err
	}
	manifests := fromLive(slices.DeleteFunc(result.Objects, (*resource.Object).Transient), h.store.Record().Label(), masker)
	configs, _ := h.archive.LatestConfigs()
	manifests.Objects = slices.Concat(configs, manifests.Objects)
	return manifests, nil
}

// Details are a revision's manifests, and how they differ from those before.
type Details struct {
	Revision Revision
	// Manifests include the Config documents. Each masked value is a placeholder.
	Manifests []*resource.Object
	// Before is the number of the revision that Differences go from, or 0 if none is stored.
	Before      int
	Differences []*plan.Change
}

// Details returns what one revision consisted of.
func (h History) Details(ctx context.Context, number int) (Details, error) {
	found, err := find(h.Revisions, number)
	if err != nil {
		return Details{}, err
	}
	manifests, err := h.Manifests(ctx, number)
	if err != nil {
		return Details{}, err
	}
	masker, err := app.NewMasker(h.store, config.Default())
	if err != nil {
		return Details{}, err
	}
	manifests = manifests.Masked(masker)
	details := Details{Revision: found, Manifests: manifests.ForDisplay()}
	var before Manifests
	if at := slices.IndexFunc(h.Revisions, func(r Revision) bool { return r.Number == number }); at > 0 {
		if earlier, err := h.archive.Manifests(h.Revisions[at-1].Number); err == nil {
			before = earlier.Masked(masker)
			details.Before = h.Revisions[at-1].Number
		}
	}
	for _, change := range compare(manifests, before) {
		details.Differences = append(details.Differences, change.Masked(masker))
	}
	return details, nil
}
