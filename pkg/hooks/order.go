package hooks

import (
	"cmp"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// installOrder is the order of kinds in which Helm lists a chart's resources.
var installOrder = []string{
	"PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy", "PodDisruptionBudget",
	"ServiceAccount", "Secret", "ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim",
	"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Service",
	"DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet",
	"Job", "CronJob", "IngressClass", "Ingress", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

func kindRank(obj *resource.Object) int {
	if rank := slices.Index(installOrder, obj.Kind()); rank >= 0 {
		return rank
	}
	return len(installOrder)
}

// inOrder sorts hooks as Helm does: by weight, then name, then kind. The one exception is for a hook
// whose Pods need a later one, for which Helm would wait until it times out.
func inOrder(hooks []*resource.Object) []*resource.Object {
	sorted := slices.SortedStableFunc(slices.Values(hooks), func(a, b *resource.Object) int {
		return cmp.Or(
			cmp.Compare(weight(a), weight(b)),
			cmp.Compare(a.Name(), b.Name()),
			cmp.Compare(kindRank(a), kindRank(b)),
			cmp.Compare(a.Kind(), b.Kind()),
		)
	})
	byKey := make(map[resource.Key]*resource.Object, len(sorted))
	for _, hook := range sorted {
		byKey[hook.Key()] = hook
	}
	var ordered []*resource.Object
	placed := map[*resource.Object]bool{}
	place := func(hook *resource.Object) {
		if hook != nil && !placed[hook] {
			placed[hook] = true
			ordered = append(ordered, hook)
		}
	}
	for _, hook := range sorted {
		for _, key := range hook.PodInputs() {
			place(byKey[key])
		}
		place(hook)
	}
	return ordered
}
