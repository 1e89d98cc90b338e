package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/outputs"
)

// Forget deletes changes from an app's history.
func (c *Client) Forget(ctx context.Context, entries []app.Entry) error {
	return c.apps.Records().DeleteEntries(ctx, entries)
}

// Rename moves an app's record, with all that is kept beside it, to another name or
// namespace; an empty one stays. Confirm, if not nil, is asked before anything is written.
// The returned notices tell what could not be moved along.
func (c *Client) Rename(ctx context.Context, from App, name, namespace string, confirm func(from, to App) error) (notices []string, err error) {
	from = c.apps.Resolve(from)
	found, err := c.apps.Find(ctx, from)
	if absent, ok := errors.AsType[*NotFoundError](err); ok {
		return nil, errors.New(absent.Brief())
	}
	if err != nil {
		return nil, err
	}
	store, named := found.(app.NamedStore)
	if !named {
		return nil, errors.New("Not supported")
	}
	to := App{Name: app.ShortName(cmp.Or(name, from.Name)), Namespace: cmp.Or(namespace, from.Namespace)}
	renamed := store.Record().Renamed(to.Namespace, to.Name, from.Suffixed || store.Record().Suffixed())
	if err := c.checkNameFree(ctx, store.Record(), renamed); err != nil {
		return nil, err
	}
	if err := c.checkUnlocked(store, Request{}); err != nil {
		return nil, err
	}
	if confirm != nil {
		if err := confirm(from, to); err != nil {
			return nil, err
		}
	}
	return c.move(ctx, store, renamed)
}

// checkNameFree accepts a copy of the same app, which an interrupted rename leaves.
func (c *Client) checkNameFree(ctx context.Context, old, renamed app.Record) error {
	other, err := c.apps.Records().Find(ctx, renamed.Namespace, renamed.Name)
	if err != nil && !renamed.Suffixed() {
		return err
	}
	if other.Stored() && (other.Label() != old.Label() || renamed.Key() == old.Key()) {
		return fmt.Errorf("Creating app: configmaps %q already exists", other.Key().Name)
	}
	return nil
}

func (c *Client) move(ctx context.Context, store app.NamedStore, renamed app.Record) (notices []string, err error) {
	ctx, cancel := app.WithGracePeriod(ctx)
	defer cancel()
	catalog, err := c.cluster.Discover(ctx)
	if err != nil {
		return nil, err
	}
	// These are read first, as the garbage collector takes them along with the old record.
	revisions, revisionsErr := c.revisions().Read(ctx, store.Record())
	publisher := outputs.NewPublisher(c.cluster, catalog)
	published, readErr := publisher.Published(ctx, store.Record())
	moved, leftBehind, err := store.MoveTo(ctx, renamed)
	if err != nil {
		return nil, err
	}
	if revisionsErr == nil {
		_, revisionsErr = c.revisions().Write(ctx, moved, revisions.Archive, revisions)
	}
	for _, err := range append(leftBehind, revisionsErr, readErr, publisher.Move(ctx, published, moved)) {
		if err != nil {
			notices = append(notices, "The app is renamed, but not all that is kept beside its record could follow: "+err.Error())
		}
	}
	return notices, nil
}
