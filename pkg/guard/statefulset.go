package guard

import (
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

func retention(statefulSet *resource.Object, when string) string {
	return resource.String(statefulSet.Tree(), "spec", "persistentVolumeClaimRetentionPolicy", when)
}

// ordinals is the range of a StatefulSet's Pod numbers. It does not include end.
type ordinals struct{ start, end int64 }

func ordinalsOf(statefulSet *resource.Object) ordinals {
	replicas := int64(1)
	if resource.Has(statefulSet.Tree(), "spec", "replicas") {
		replicas = resource.Int(statefulSet.Tree(), "spec", "replicas")
	}
	start := resource.Int(statefulSet.Tree(), "spec", "ordinals", "start")
	return ordinals{start, start + replicas}
}

// claimPrefixes returns how the names of a StatefulSet's claims start. A Pod's number follows.
func claimPrefixes(statefulSet *resource.Object) []string {
	var prefixes []string
	for _, template := range resource.Maps(statefulSet.Tree(), "spec", "volumeClaimTemplates") {
		prefixes = append(prefixes, resource.String(template, "metadata", "name")+"-"+statefulSet.Name()+"-")
	}
	return prefixes
}

// RetainedClaimPrefixes returns how the names of the claims start that Kubernetes leaves when it deletes a StatefulSet.
func RetainedClaimPrefixes(statefulSet *resource.Object) []string {
	if retention(statefulSet, "whenDeleted") == "Delete" {
		return nil
	}
	return claimPrefixes(statefulSet)
}

// claimsOf returns the claims that a StatefulSet's templates make for a range of Pods.
func (g *graph) claimsOf(statefulSet *resource.Object, pods ordinals) []*resource.Object {
	var claims []*resource.Object
	for _, prefix := range claimPrefixes(statefulSet) {
		for _, claim := range g.byKind[resource.Claim] {
			suffix, named := strings.CutPrefix(claim.Name(), prefix)
			if !named || claim.Namespace() != statefulSet.Namespace() {
				continue
			}
			if ordinal, err := strconv.ParseInt(suffix, 10, 64); err == nil && ordinal >= pods.start && ordinal < pods.end {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

// linkRetainedClaims makes claims the dependents of a StatefulSet with whenDeleted: Delete. Its
// controller does the same through ownerReferences, but may not have got to it yet.
func (g *graph) linkRetainedClaims() {
	for _, statefulSet := range g.byKind[resource.StatefulSet] {
		if retention(statefulSet, "whenDeleted") == "Delete" {
			uid := statefulSet.UID()
			g.dependents[uid] = append(g.dependents[uid], g.claimsOf(statefulSet, ordinalsOf(statefulSet))...)
		}
	}
}

// dropsClaims reports whether a change scales a StatefulSet down under whenScaled: Delete.
func (c Change) dropsClaims() bool {
	if c.Live.GroupKind() != resource.StatefulSet || c.Target == nil || retention(c.Target, "whenScaled") != "Delete" {
		return false
	}
	before := ordinalsOf(c.Live)
	after := ordinalsOf(c.Target)
	return before.start < after.start || before.end > after.end
}

// deletesLive reports whether a change deletes its object together with the dependents. A
// StatefulSet is replaced without them.
func (c Change) deletesLive() bool {
	replaces := c.Action == Replace || c.Action == ReplaceIfRejected
	return c.Action == Delete || replaces && c.Live.GroupKind() != resource.StatefulSet
}

// deletedBy returns the objects that a change deletes first-hand.
func (g *graph) deletedBy(change Change) []*resource.Object {
	if live := g.byUID[change.Live.UID()]; live != nil && change.deletesLive() && !live.Terminating() {
		return []*resource.Object{live}
	}
	if !change.dropsClaims() {
		return nil
	}
	remaining := setOf(g.claimsOf(change.Live, ordinalsOf(change.Target)))
	return slices.DeleteFunc(g.claimsOf(change.Live, ordinalsOf(change.Live)), remaining.has)
}
