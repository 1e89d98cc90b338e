package diff

import (
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

var immutableFields = map[resource.GroupKind]string{
	resource.Job:         "spec.template spec.selector spec.completionMode",
	resource.Deployment:  "spec.selector",
	resource.ReplicaSet:  "spec.selector",
	resource.DaemonSet:   "spec.selector",
	resource.StatefulSet: "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates",
	resource.Secret:      "type",
	resource.Claim:       "spec.accessModes spec.volumeMode",

	{Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"}:        "roleRef",
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}: "roleRef",
	{Group: "storage.k8s.io", Kind: "StorageClass"}:                  "provisioner parameters reclaimPolicy volumeBindingMode",
}

// ImmutableField returns a field that the update changes although the server is known not to allow
// that, or "". The server has the last word: this only lets a plan say so in advance.
func (r Result) ImmutableField() string {
	fields := immutableFields[r.Target.GroupKind()]
	if resource.Bool(r.Baseline.Tree(), "immutable") && !r.Target.GroupKind().Custom() {
		fields += " data binaryData stringData immutable"
	}
	if resource.Bool(r.Baseline.Tree(), "spec", "suspend") {
		return "" // a suspended Job may change where it will run
	}
	for field := range strings.FieldsSeq(fields) {
		keys := strings.Split(field, ".")
		before, had := resource.Get(r.Baseline.Tree(), keys...)
		// A field that the baseline lacks may have the very value that the target now spells out.
		if after, _ := resource.Get(r.Target.Tree(), keys...); had && !resource.Equal(before, after) {
			return field
		}
	}
	return ""
}
