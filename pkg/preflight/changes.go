package preflight

import "github.com/davit-deploy/davit/pkg/plan"

// ChangesOf returns the writes that a change of a plan needs. Resource is the plural name of its kind.
func ChangesOf(change *plan.RawChange, resource string) []Change {
	var changes []Change
	for _, verb := range verbsOf(change) {
		changes = append(changes, Change{Verb: verb, Object: change.Target, Existing: change.Live, Resource: resource})
	}
	return changes
}

func verbsOf(change *plan.RawChange) []Verb {
	switch {
	case change.Strategy == plan.Orphan:
		return []Verb{Patch}
	case change.Op == plan.Delete:
		return []Verb{Delete}
	case !change.Writes():
		return nil
	case change.Op == plan.Create:
		return []Verb{Create}
	case change.Strategy == plan.AlwaysReplace:
		return []Verb{Delete, Create}
	}
	return []Verb{Update}
}
