package drift

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

var immutableFields = map[resource.GroupKind][]resource.Path{
	resource.Job:         paths("spec.template spec.selector spec.completionMode"),
	resource.Deployment:  paths("spec.selector"),
	resource.ReplicaSet:  paths("spec.selector"),
	resource.DaemonSet:   paths("spec.selector"),
	resource.StatefulSet: paths("spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates"),
	resource.Secret:      paths("type"),
	resource.CRD:         paths("spec.group spec.names.plural spec.names.kind spec.scope"),
	resource.Claim:       paths("spec.accessModes spec.volumeMode"),

	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}:        paths("roleRef"),
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}: paths("roleRef"),
	{Group: "storage.k8s.io", Kind: "StorageClass"}:                  paths("provisioner parameters reclaimPolicy volumeBindingMode"),
}

var frozenData = paths("data binaryData stringData immutable")

func paths(dotted string) []resource.Path {
	var all []resource.Path
	for path := range strings.FieldsSeq(dotted) {
		all = append(all, resource.NewPath(strings.Split(path, ".")...))
	}
	return all
}

func isImmutable(kind resource.GroupKind, field resource.Path) bool {
	return slices.ContainsFunc(immutableFields[kind], func(path resource.Path) bool { return path.Overlaps(field) })
}

// ImmutableFields returns the fields of a live object that the server is known to let no update change.
func ImmutableFields(live *resource.Object) []resource.Path {
	switch kind := live.GroupKind(); {
	case kind == resource.Job && resource.Bool(live.Tree(), "spec", "suspend"):
		return nil // a suspended Job may change where it will run
	case (kind == resource.Secret || kind == resource.ConfigMap) && resource.Bool(live.Tree(), "immutable"):
		return slices.Concat(immutableFields[kind], frozenData)
	}
	return immutableFields[live.GroupKind()]
}
