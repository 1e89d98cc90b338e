package consequence

import (
	"strings"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
)

// addKeptClaims finds the claims that outlive their StatefulSet. They need not be the app's, so the
// plan may not have read them, and they go by the pattern of their names.
func addKeptClaims(p Plan, all []Effects) {
	namespaces := deletedOrCreatedNamespaces(p)
	deleted := map[resource.Key]bool{}
	for _, c := range p.Changes {
		if key := c.Ref.Key(); key.GroupKind == resource.Claim && c.Action == Delete {
			key.Name = strings.TrimRight(key.Name, "0123456789")
			deleted[key] = true
		}
	}
	for at, c := range p.Changes {
		if c.Ref.Key().GroupKind != resource.StatefulSet || c.Action != Delete || c.DestroysData || namespaces[c.Ref.Namespace] == Delete {
			continue
		}
		for _, prefix := range guard.RetainedClaimPrefixes(c.Live) {
			if !deleted[resource.Key{GroupKind: resource.Claim, Namespace: c.Ref.Namespace, Name: prefix}] {
				all[at].KeptClaims = append(all[at].KeptClaims, prefix+"*")
			}
		}
	}
}
