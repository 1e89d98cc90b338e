package input

import (
	"context"
	"errors"
	"slices"

	"github.com/davit-deploy/davit/pkg/app"
	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/revision"
)

// Rollback is the part of an input that goes back to earlier manifests.
type Rollback struct {
	Manifests revision.Manifests
	// To is the number of their revision, or 0 for the state before a failed deploy.
	To int

	// supplied are the user's manifests, which placement has yet to put into namespaces.
	supplied      []*resource.Object
	placement     prepare.Placement
	maskedChanges map[resource.Key][]string
}

// FromRevision returns the input that goes back to a revision: for 0, the last good one. The
// supplied sources, if there are any, only give masked values.
func FromRevision(ctx context.Context, history revision.History, number int, supplied Sources, placement prepare.Placement) (Input, error) {
	target, err := history.Target(number)
	if err != nil {
		return Input{}, err
	}
	manifests, err := history.Manifests(ctx, target.Number)
	if err != nil {
		return Input{}, err
	}
	in := FromManifests(manifests)
	in.Notices = []string{"Going back to: " + target.Heading()}
	if number == 0 {
		in.Notices = append(in.Notices, history.DefaultNotices(target)...)
	}
	in.Rollback.maskedChanges = history.MaskedSince(target.Number)
	in.Rollback.To = target.Number
	in.Rollback.placement = placement
	if supplied.Empty() {
		return in, nil
	}
	values, err := supplied.Read(ctx)
	in.Rollback.supplied = values.Objects
	return in, err
}

// FromManifests returns an input that is enough to read the cluster by. Complete makes it one that can be planned.
func FromManifests(manifests revision.Manifests) Input {
	return Input{Objects: manifests.Resources(), SkipDefaultScoping: manifests.SkipDefaultScoping, Rollback: &Rollback{Manifests: manifests}}
}

// Complete fits the manifests of a rollback to the app as it is now. Any other input is complete already.
func (in Input) Complete(snapshot app.Snapshot) (Input, error) {
	back := in.Rollback
	if back == nil {
		return in, nil
	}
	if snapshot.Original != nil {
		return Input{}, errors.New("The app's record is a copy, so its revisions are those of the original. Deploy the app once first")
	}
	supplied, err := back.placement.Place(back.supplied, snapshot.Kinds.Namespaced)
	if err != nil {
		return Input{}, err
	}
	label, _ := snapshot.Store.Label() // it has been checked
	owned := slices.DeleteFunc(plan.Distinct(snapshot.Labelled.Objects), (*resource.Object).Transient)
	now := revision.Cluster{Label: label, Owned: owned, Named: snapshot.Named, MaskedChanges: back.maskedChanges}
	fitted, err := back.Manifests.Rollback(now, supplied)
	if err != nil {
		return Input{}, err
	}
	in.Notes = fitted.Notes
	in.Configs = back.Manifests.Configs()
	in.Objects, in.Config, err = config.Extract(fitted.Objects)
	return in, err
}
