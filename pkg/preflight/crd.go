package preflight

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/guard"
	"github.com/davit-deploy/davit/pkg/resource"
)

// violation is one way in which a new CRD breaks the objects or the clients of the old one.
type violation struct{ check, text string }

func checkCRDUpgrades(ctx context.Context, cluster Cluster, changes []Change) error {
	findings, err := collectFindings(changes, func(change Change) ([]string, error) {
		if !change.upserts() || change.Object.GroupKind() != resource.CRD {
			return nil, nil
		}
		// Plans drop status, which holds the stored versions, and a replaced CRD comes as a create.
		live := change.Existing
		if live == nil || !resource.Has(live.Tree(), "status") {
			stored, err := cluster.Get(ctx, change.Object.Ref())
			if stored == nil {
				return nil, err
			}
			live = stored
		}
		var findings []string
		for _, v := range crdViolations(live, change.Object) {
			findings = append(findings, fmt.Sprintf(
				"CustomResourceDefinition %s failed upgrade safety validation. %q validation failed: %s", live.Name(), v.check, v.text))
		}
		return findings, nil
	})
	if len(findings) > 0 {
		return errors.New("validation for safe CRD upgrades failed\n" + strings.Join(findings, "\n"))
	}
	return err
}

func crdViolations(live, next *resource.Object) []violation {
	var found []violation
	oldScope := resource.String(live.Tree(), "spec", "scope")
	newScope := resource.String(next.Tree(), "spec", "scope")
	if oldScope != newScope {
		found = append(found, violation{"NoScopeChange", fmt.Sprintf("scope changed from %q to %q", oldScope, newScope)})
	}
	for _, name := range guard.DroppedVersions(live, next) {
		found = append(found, violation{"NoStoredVersionRemoved", fmt.Sprintf("stored version %q removed", name)})
	}
	for _, version := range resource.Maps(live.Tree(), "spec", "versions") {
		comparison := schemaComparison{version: resource.String(version, "name")}
		if schema := resource.Map(guard.Version(next, comparison.version), "schema", "openAPIV3Schema"); schema != nil {
			comparison.compare(nil, resource.Map(version, "schema", "openAPIV3Schema"), schema)
		}
		found = append(found, comparison.found...)
	}
	return found
}
