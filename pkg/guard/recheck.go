package guard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Rechecks reports whether a deletion is worth checking again when its turn comes: whether data
// is likely to have arrived since the plan.
func (v *Verdict) Rechecks() bool {
	if v == nil {
		return false
	}
	kind := v.Resource.Key().GroupKind
	gathersData := isData(kind) && kind != resource.Secret || kind.Custom() || kind == resource.StatefulSet
	return gathersData || len(v.Losses)+len(v.Releases) > 0 || v.Refusal != nil
}

// Revised returns the verdict of a later check, with what only the plan's check could see.
func (v *Verdict) Revised(later Verdict) Verdict {
	// The contents of a Namespace or CRD that the plan keeps are not read again.
	later.Releases = slices.Clone(later.Releases)
	for _, release := range v.Releases {
		if !slices.ContainsFunc(later.Releases, func(other Release) bool { return other.Resource == release.Resource }) {
			later.Releases = append(later.Releases, release)
		}
	}
	// A run may delete the very RoleBinding that let it look.
	if v.Refusal == nil && later.Refusal.onlyForbidden() {
		later.Refusal = nil
	}
	return later
}

func (r *Refusal) onlyForbidden() bool {
	if r == nil || len(r.Dangers) > 1 {
		return false
	}
	danger, isUnread := errors.AsType[*UnreadError](r)
	return isUnread && !slices.ContainsFunc(danger.Unread, func(unread Unread) bool { return !unread.Forbidden })
}

// Rechecker checks a plan again while it is carried out. Deletions that are due together share one
// reading of the cluster. It is safe for concurrent use.
type Rechecker struct {
	// Check judges the plan by the cluster as it is now, and returns the verdicts by their objects' UIDs.
	Check func(context.Context) (map[string]*Verdict, error)

	mu        sync.Mutex
	verdicts  map[string]*Verdict
	checkedAt time.Time
}

const (
	// sharedFor is how long one reading lets deletions pass.
	sharedFor = 5 * time.Second
	// discoveryLag bounds the time for which the server still reports an API whose APIService is gone.
	discoveryLag = 30 * time.Second
)

// Verdict judges the deletion of an object that the plan saw as planned, and that is now current.
func (r *Rechecker) Verdict(ctx context.Context, planned, current *resource.Object) (*Verdict, error) {
	asked := time.Now()
	if planned.ResourceVersion() == current.ResourceVersion() {
		verdict, err := r.verdictSince(ctx, planned, asked.Add(-sharedFor))
		// What stops a deletion may have gone since an earlier reading.
		if err != nil || verdict == nil || verdict.Refusal == nil && verdict.Stay == nil {
			return verdict, err
		}
	}
	for since := asked; ; since = time.Now() {
		verdict, err := r.verdictSince(ctx, planned, since)
		if err != nil || !verdict.awaitsDiscovery() || time.Since(asked) > discoveryLag {
			return verdict, err
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (v *Verdict) awaitsDiscovery() bool {
	return v != nil && slices.ContainsFunc(v.After, func(key resource.Key) bool { return key.GroupKind == apiService })
}

func (r *Rechecker) verdictSince(ctx context.Context, obj *resource.Object, since time.Time) (*Verdict, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.checkedAt.Before(since) {
		startedAt := time.Now()
		verdicts, err := r.Check(ctx)
		if err != nil {
			return nil, err
		}
		r.verdicts = verdicts
		r.checkedAt = startedAt
	}
	return r.verdicts[obj.UID()], nil
}
