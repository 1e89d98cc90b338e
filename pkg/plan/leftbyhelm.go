package plan

import (
	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/resource"
)

// keepsHook reports whether a delete leaves a hook behind, as an uninstall does. Helm too loses one
// whose Namespace is an ordinary resource of the release.
func (b *builder) keepsHook(live *resource.Object) bool {
	if !b.Deleting || b.AllowDataLoss || live.Transient() || live.Terminating() || !isHook(live) || !hooks.MayHoldData(live) {
		return false
	}
	namespace := b.live[resource.Key{GroupKind: resource.Namespace, Name: live.Namespace()}]
	return namespace == nil || hooks.Is(namespace) || guard.Kept(namespace)
}

// keepHooks takes the hooks that may hold data out of the app, instead of deleting them.
func (b *builder) keepHooks(removals []*RawChange) {
	for _, change := range removals {
		if change.Strategy != Orphan && b.keepsHook(change.Live) {
			change.Strategy = Orphan
			b.plan.note(NoteKept, change.Live, "Keeping %s, as Helm would: it is a hook that may hold data. Delete it with kubectl", change.Live)
		}
	}
}
