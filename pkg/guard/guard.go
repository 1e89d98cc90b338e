// Package guard works out what a plan's deletions take along, and refuses those that destroy what
// nobody asked to destroy.
//
// Check reads the cluster into a graph (read.go), sets aside what is to be kept (keep.go), follows
// the deletions through the rest (graph.go), says whose each lost object is (loss.go), and applies
// one rule for each danger (rules.go).
package guard

import (
	"context"
	"slices"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Action is what a plan does to a live object.
type Action string

// The actions.
const (
	Delete  Action = "delete"
	Replace Action = "replace"
	// ReplaceIfRejected is an update that becomes a replacement if the server rejects it.
	ReplaceIfRejected Action = "replace if rejected"
	Update            Action = "update"
	Orphan            Action = "orphan"
)

// Change is one change to a live object.
type Change struct {
	Action Action
	Live   *resource.Object
	// Target is what an update or a replacement sends.
	Target *resource.Object
	// Cause says why a replacement is needed, if it was not asked for outright.
	Cause string
}

// Request is a plan, as the guard sees it.
type Request struct {
	Changes []Change
	// Input is all that the input names, whatever the filters.
	Input []*resource.Object
	// Live is the objects that the plan was made from.
	Live []*resource.Object
	// Belongs reports whether a live object has the app's label.
	Belongs func(*resource.Object) bool
	// Record has the keys of the app's record, if it has one.
	Record []resource.Key
	// CreatedAt is when the app was first deployed, or zero if that is unknown.
	CreatedAt time.Time
	// DeleteRequested says that the user asked to delete the app, and so its claims and what is in
	// its Namespaces. It is false for a deploy.
	DeleteRequested bool
	// RecordGoes says that the run ends by deleting the record.
	RecordGoes    bool
	AllowDataLoss bool
	// Recreated are the live objects that the plan creates again once they have gone.
	Recreated []resource.Key
}

// DeletesNamespaceOrCRD reports whether the verdicts depend on all that the cluster serves.
func (r Request) DeletesNamespaceOrCRD() bool {
	return slices.ContainsFunc(r.Changes, func(c Change) bool {
		return c.deletesLive() && (c.Live.GroupKind() == resource.Namespace || c.Live.GroupKind() == resource.CRD)
	})
}

// Report is the outcome of a check.
type Report struct {
	// Verdicts[i] is about Request.Changes[i]. It is nil for a change that can destroy nothing.
	Verdicts []*Verdict
	// Unlisted are the kinds that could not be searched for dependents.
	Unlisted []resource.GroupKind
}

// TouchesOtherApps reports whether any change takes along an object of another app.
func (r *Report) TouchesOtherApps() bool {
	return slices.ContainsFunc(r.Verdicts, func(verdict *Verdict) bool {
		return verdict != nil && slices.ContainsFunc(verdict.Losses, func(loss Loss) bool { return loss.Reason == OtherApp })
	})
}

// Verdict is what one change destroys. It names objects and holds none of their values.
type Verdict struct {
	Resource resource.Ref
	Action   Action
	// Losses go along with the resource. What the plan deletes in its own right is left out, and so
	// is what the cluster makes again by itself, such as Pods.
	Losses []Loss
	// Erased is what the update of a CRD takes from stored objects. Only CheckCRDUpdates sets it.
	Erased []ErasedField
	// Unread is what could not be listed of a Namespace's or a CRD's contents.
	Unread []Unread
	// Finalizers are those of operators that will run, and may remove more than davit can see.
	Finalizers []string
	// Stay is set if the resource has to be orphaned instead of deleted.
	Stay *Stay
	// Releases are the kept objects that must lose their owners before the deletion.
	Releases []Release
	// AllowedByAnnotation says that only davit.dev/allow-data-loss spares the change a refusal.
	AllowedByAnnotation bool
	// Refusal is nil if the change may go ahead.
	Refusal *Refusal
	// After has the plan's deletions that may remove every cause of the refusal. If there are any,
	// the change is to follow them, and be checked again then.
	After []resource.Key
}

// HoldsData reports whether the change destroys data, in the resource itself or along with it.
func (v *Verdict) HoldsData() bool {
	return v != nil && (isData(v.Resource.Key().GroupKind) || len(v.Losses)+len(v.Unread) > 0)
}

// Check judges what the changes delete. An error means that the cluster could not be read; refusals are in the report.
func Check(ctx context.Context, cluster Cluster, request Request) (*Report, error) {
	found, err := read(ctx, cluster, request)
	if err != nil {
		return nil, err
	}
	report := &Report{Verdicts: make([]*Verdict, len(request.Changes)), Unlisted: found.unlistedKinds()}

	// A replacement that may never happen must not count against the changes that will.
	certain := slices.Clone(request.Changes)
	for i, change := range certain {
		if change.Action == ReplaceIfRejected {
			certain[i].Action = Update
		}
	}
	expected := newOutlook(request, found, certain)
	for i, change := range certain {
		report.Verdicts[i] = expected.judge(change)
	}

	var worst *outlook
	for i, change := range request.Changes {
		if change.Action != ReplaceIfRejected || report.Verdicts[i] != nil {
			continue
		}
		if worst == nil {
			worst = newOutlook(request, found, request.Changes)
		}
		report.Verdicts[i] = worst.judge(change)
	}
	return report, nil
}

// isData reports whether objects of a kind hold what a deploy cannot bring back.
func isData(kind resource.GroupKind) bool {
	switch kind {
	case resource.Claim, resource.Volume, resource.Secret, resource.Namespace, resource.CRD:
		return true
	}
	return false
}
