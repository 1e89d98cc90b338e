package order

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Server returns the objects that have to exist for a Service to answer: the Service, the workloads
// that it selects, what their Pods use, their rights and their Namespace. The reference has the
// Service's namespace and name, as in a webhook's clientConfig.
func Server(reference resource.Tree, objects []*resource.Object) []*resource.Object {
	namespace := resource.String(reference, "namespace")
	serviceKey := resource.Key{GroupKind: resource.Service, Namespace: namespace, Name: resource.String(reference, "name")}
	at := slices.IndexFunc(objects, func(obj *resource.Object) bool { return obj.Key() == serviceKey })
	if at < 0 {
		return nil
	}
	selector := resource.Map(objects[at].Tree(), "spec", "selector")
	needed := map[resource.Key]bool{serviceKey: true, {GroupKind: resource.Namespace, Name: namespace}: true}
	for _, obj := range objects {
		if obj.Namespace() != namespace || len(selector) == 0 || !resource.Contains(resource.Map(obj.PodTemplate(), "metadata", "labels"), selector) {
			continue
		}
		needed[obj.Key()] = true
		for _, input := range obj.PodInputs() {
			needed[input] = true
		}
	}
	for _, obj := range objects {
		// A certificate's controller writes the Secret that it names.
		secret := resource.Key{GroupKind: resource.Secret, Namespace: obj.Namespace(), Name: resource.String(obj.Tree(), "spec", "secretName")}
		if needed[secret] {
			needed[obj.Key()] = true
		}
		if bindsAny(obj, needed) {
			needed[obj.Key()] = true
			needed[boundRole(obj)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(objects), func(obj *resource.Object) bool { return !needed[obj.Key()] })
}

func bindsAny(binding *resource.Object, accounts map[resource.Key]bool) bool {
	return slices.ContainsFunc(resource.Maps(binding.Tree(), "subjects"), func(subject resource.Tree) bool {
		key := resource.Key{GroupKind: resource.ServiceAccount, Namespace: resource.String(subject, "namespace"), Name: resource.String(subject, "name")}
		return resource.String(subject, "kind") == key.Kind && accounts[key]
	})
}

func boundRole(binding *resource.Object) resource.Key {
	ref := resource.Map(binding.Tree(), "roleRef")
	role := resource.Key{GroupKind: resource.GroupKind{Group: binding.Group(), Kind: resource.String(ref, "kind")}, Name: resource.String(ref, "name")}
	if role.Kind == "Role" {
		role.Namespace = binding.Namespace()
	}
	return role
}
