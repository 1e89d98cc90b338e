package execute

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/davit-deploy/davit/pkg/cluster"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// prerequisites are what a plan puts in place or clears away, and what other writes of it may need.
type prerequisites struct {
	namespaces map[string]bool
	redefined  map[resource.GroupKind]bool
	created    []string
	// credentials has the namespaces in which a Secret or a ServiceAccount is written.
	credentials map[string]bool
	deleted     []*resource.Object
	// services are the updates of Services, which may free an address.
	services []*plan.RawChange
}

func prerequisitesOf(p *plan.Plan) prerequisites {
	coming := prerequisites{namespaces: map[string]bool{}, redefined: map[resource.GroupKind]bool{}, credentials: map[string]bool{}}
	for _, change := range p.Changes {
		obj := change.Object()
		if change.Writes() && (obj.GroupKind() == resource.Secret || obj.GroupKind() == resource.ServiceAccount) {
			coming.credentials[obj.Namespace()] = true
		}
		appears := change.Op == plan.Create || change.Op == plan.Exists
		switch {
		case appears && obj.GroupKind() == resource.Namespace:
			coming.namespaces[obj.Name()] = true
		case change.Writes() && obj.GroupKind() == resource.CRD:
			coming.redefined[resource.DefinedKind(obj)] = true
		case change.Op == plan.Delete && change.Removes() && !holdsData(change):
			coming.deleted = append(coming.deleted, obj)
		case change.Op == plan.Update && obj.GroupKind() == resource.Service:
			coming.services = append(coming.services, change)
		case appears:
			coming.created = append(coming.created, obj.Name())
		}
	}
	return coming
}

// explain returns why a dry run was rejected only because an earlier change of the plan has not
// been made, or "" if the rejection stands.
func (p prerequisites) explain(obj *resource.Object, rejection error) string {
	status, _ := cluster.Status(rejection)
	if p.redefined[obj.GroupKind()] && (apierrors.IsInvalid(rejection) || apierrors.IsBadRequest(rejection)) {
		return "its CRD is about to change, and the present one rejects it"
	}
	if holders := order.Holders(obj, status.Message, p.deleted); len(holders) > 0 {
		return fmt.Sprintf("%s, which is to be deleted, still has %s", p.deleted[holders[0].Index], holders[0].Holds)
	}
	for _, change := range p.services {
		if address := addressGivenUp(obj, change); address != "" && strings.Contains(status.Message, addressTaken) {
			return fmt.Sprintf("%s, which is to be updated, still has %s", change.Object(), address)
		}
	}
	for _, name := range p.created {
		if strings.Contains(status.Message, `"`+name+`" not found`) || strings.Contains(status.Message, "with name "+name+" was found") {
			return "it needs '" + name + "', which does not exist yet"
		}
	}
	return ""
}
