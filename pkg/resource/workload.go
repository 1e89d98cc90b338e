package resource

import (
	"slices"
	"strings"
)

// ReplicationController is the forerunner of ReplicaSet.
var ReplicationController = GroupKind{"", "ReplicationController"}

// RunsPods reports whether the kind is Pod, or a built-in one that runs Pods.
func (k GroupKind) RunsPods() bool {
	return slices.Contains([]GroupKind{Pod, Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet, Job, CronJob}, k)
}

// IsWorkload reports whether the object is a Pod, or of a built-in kind that runs Pods.
func (o *Object) IsWorkload() bool { return o.GroupKind().RunsPods() }

// PodTemplate returns the metadata and spec of the Pods that a workload runs, and nil for any other object.
func (o *Object) PodTemplate() Tree {
	var template Tree
	switch kind := o.GroupKind(); {
	case kind == Pod:
		template = o.tree
	case kind == CronJob:
		template = Map(o.tree, "spec", "jobTemplate", "spec", "template")
	case kind.RunsPods():
		template = Map(o.tree, "spec", "template")
	default:
		return nil
	}
	if template == nil {
		return Tree{}
	}
	return template
}

// PodSelector returns a label selector that finds a workload's Pods, and perhaps others.
func (o *Object) PodSelector() string {
	labels := Map(o.tree, "spec", "selector", "matchLabels")
	if labels == nil {
		labels = Map(o.PodTemplate(), "metadata", "labels")
	}
	var terms []string
	for _, key := range SortedKeys(labels) {
		terms = append(terms, Label{Key: key, Value: String(labels, key)}.String())
	}
	return strings.Join(terms, ",")
}

// Containers returns the init containers and then the other containers of a workload's Pods.
func (o *Object) Containers() []Tree {
	spec := Map(o.PodTemplate(), "spec")
	return slices.Concat(Maps(spec, "initContainers"), Maps(spec, "containers"))
}

// PodInputs returns the ServiceAccount, ConfigMaps, Secrets and claims that a workload's Pods name.
func (o *Object) PodInputs() []Key {
	var inputs []Key
	visitPodInputs("", Map(o.PodTemplate(), "spec"), func(kind GroupKind, name string) {
		key := Key{GroupKind: kind, Namespace: o.Namespace(), Name: name}
		if name != "" && !slices.Contains(inputs, key) {
			inputs = append(inputs, key)
		}
	})
	return inputs
}

// visitPodInputs goes by the names of fields, which follow one pattern in every kind of volume and variable.
func visitPodInputs(field string, value any, visit func(kind GroupKind, name string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			visitPodInputs(field, item, visit)
		}
	case Tree:
		switch {
		case strings.HasPrefix(field, "configMap"):
			visit(ConfigMap, String(value, "name"))
		case strings.Contains(strings.ToLower(field), "secret"):
			visit(Secret, String(value, "name"))
		}
		for _, key := range SortedKeys(value) {
			visitPodInputs(key, value[key], visit)
		}
	case string:
		switch field {
		case "serviceAccountName", "serviceAccount":
			visit(ServiceAccount, value)
		case "secretName":
			visit(Secret, value)
		case "claimName":
			visit(Claim, value)
		}
	}
}

// OwnedBy reports whether one of the object's ownerReferences points at the other object.
func (o *Object) OwnedBy(other *Object) bool {
	return slices.ContainsFunc(o.Owners(), func(owner Owner) bool { return owner.UID == other.UID() })
}

// TokenAccount returns the ServiceAccount that a token Secret is for. It reports false for any other object.
func (o *Object) TokenAccount() (Key, bool) {
	if o.GroupKind() != Secret || String(o.tree, "type") != "kubernetes.io/service-account-token" {
		return Key{}, false
	}
	name, found := o.Annotation("kubernetes.io/service-account.name")
	return Key{GroupKind: ServiceAccount, Namespace: o.Namespace(), Name: name}, found
}

// IsWebhookConfiguration reports whether the object registers admission webhooks.
func (o *Object) IsWebhookConfiguration() bool {
	return o.Group() == "admissionregistration.k8s.io" && strings.HasSuffix(o.Kind(), "WebhookConfiguration")
}
