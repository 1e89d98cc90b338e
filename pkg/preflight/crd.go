package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
			var err error
			if live, err = cluster.Get(ctx, change.Object.Ref()); live == nil {
				return nil, err
			}
		}
		var findings []string
		for _, v := range crdViolations(live.Tree(), change.Object.Tree()) {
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

func crdViolations(live, next resource.Tree) []violation {
	var found []violation
	if from, to := resource.String(live, "spec", "scope"), resource.String(next, "spec", "scope"); from != to {
		found = append(found, violation{"NoScopeChange", fmt.Sprintf("scope changed from %q to %q", from, to)})
	}
	for _, name := range resource.Strings(live, "status", "storedVersions") {
		if crdVersion(next, name) == nil {
			found = append(found, violation{"NoStoredVersionRemoved", fmt.Sprintf("stored version %q removed", name)})
		}
	}
	for _, version := range resource.Maps(live, "spec", "versions") {
		comparison := schemaComparison{version: resource.String(version, "name")}
		if schema := resource.Map(crdVersion(next, comparison.version), "schema", "openAPIV3Schema"); schema != nil {
			comparison.compare(nil, resource.Map(version, "schema", "openAPIV3Schema"), schema)
		}
		found = append(found, comparison.found...)
	}
	return found
}

func crdVersion(crd resource.Tree, name string) resource.Tree {
	versions := resource.Maps(crd, "spec", "versions")
	if i := slices.IndexFunc(versions, func(v resource.Tree) bool { return resource.String(v, "name") == name }); i >= 0 {
		return versions[i]
	}
	return nil
}
