package execute

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// addressTaken is what the server says of a node port or a cluster IP that another Service has.
const addressTaken = "already allocated"

// sharedAddress returns a node port or a cluster IP that both Services name, or "".
func sharedAddress(service, other *resource.Object) string {
	if other == nil || other.Key() == service.Key() {
		return ""
	}
	if holders := order.Holders(service, addressTaken, []*resource.Object{other}); len(holders) > 0 {
		return holders[0].Holds
	}
	return ""
}

// addressGivenUp returns an address that the Service asks for and that the change's update frees, or "".
func addressGivenUp(service *resource.Object, change *plan.RawChange) string {
	if !change.Writes() || sharedAddress(service, change.Target) != "" {
		return ""
	}
	return sharedAddress(service, change.Live)
}

// awaitAddress reports whether a Service's write failed for an address that another update of the
// run frees. It returns an impasse if one of the app's Services will go on holding it.
func (s *scheduler) awaitAddress(t *task, cause string) (coming bool, impasse error) {
	if t.subject.GroupKind() != resource.Service || !strings.Contains(cause, addressTaken) {
		return false, nil
	}
	for _, change := range slices.Concat(s.Plan.Changes, s.Plan.Unchanged) {
		kept := cmp.Or(change.Live, change.Target)
		if change.Writes() {
			kept = change.Target
		}
		if address := sharedAddress(t.subject, kept); address != "" && change.Op != plan.Delete {
			return false, fmt.Errorf("%s has %s, and the input leaves it there", change.Object(), address)
		}
	}
	for _, holder := range s.addressHolders(t) {
		// An update that returned while this write was under way may have come too late for it.
		if holder.outcome.Applied && holder.wait.started.Before(t.since) {
			continue
		}
		if reason := s.whyNotFreed(holder, t); reason != "" {
			return false, fmt.Errorf("%s has %s, and %s", holder.subject, addressGivenUp(t.subject, holder.change), reason)
		}
		if holder.state == pending {
			s.order.Hasten(holder.index)
		}
		coming = true
	}
	return coming, nil
}

// addressHolders returns the tasks that free an address which this one asks for.
func (s *scheduler) addressHolders(t *task) []*task {
	return slices.DeleteFunc(slices.Clone(s.tasks), func(other *task) bool { return addressGivenUp(t.subject, other.change) == "" })
}

// whyNotFreed returns why the holder's update cannot come before the blocked task's, or "".
func (s *scheduler) whyNotFreed(holder, blocked *task) string {
	if holder.outcome.Applied {
		return ""
	}
	chain := []*task{holder}
	for i := 0; i < len(chain); i++ {
		if slices.Contains(s.Plan.Graph.Requires(chain[i].index), blocked.index) {
			return "a change rule puts the update that frees it after " + blocked.subject.String()
		}
		for _, next := range s.addressHolders(chain[i]) {
			if next == blocked {
				return "cannot give it up before this Service gives up its own. Move one of them to a free port in a deploy of its own"
			}
			if !next.outcome.Applied && !slices.Contains(chain, next) {
				chain = append(chain, next)
			}
		}
	}
	if holder.state == failed {
		return "its update has failed"
	}
	return ""
}
