package prepare

import (
	"cmp"
	"fmt"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Placement says which namespace each namespaced object goes to.
type Placement struct {
	// Namespace is for objects that name none.
	Namespace string
	// Into, if set, is for all of them.
	Into string
	// Map, if set, then renames every namespace.
	Map map[string]string
}

// Scopes reports whether a kind is namespaced, and whether it is known at all.
type Scopes func(apiVersion, kind string) (namespaced, known bool)

// Place gives namespaced objects their namespace and takes it from the others.
func (p Placement) Place(objects []*resource.Object, scopes Scopes) ([]*resource.Object, error) {
	placed := make([]*resource.Object, len(objects))
	for i, obj := range objects {
		namespaced, known := scopes(obj.APIVersion(), obj.Kind())
		if !known {
			return nil, unknownKind(obj)
		}
		if !namespaced {
			placed[i] = obj.Without("metadata", "namespace")
			continue
		}
		namespace := cmp.Or(p.Into, obj.Namespace(), p.Namespace)
		if len(p.Map) > 0 {
			if p.Map[namespace] == "" {
				return nil, fmt.Errorf("Expected to find mapped namespace for '%s'", namespace)
			}
			namespace = p.Map[namespace]
		}
		placed[i] = obj
		if namespace != obj.Namespace() {
			placed[i] = obj.With(namespace, "metadata", "namespace")
		}
	}
	return unique(placed)
}

func unknownKind(obj *resource.Object) error {
	var reasons findings
	reasons.add("Kubernetes API server did not have matching apiVersion + kind")
	reasons.add("No matching CRD was found in given configuration", obj.Origin())
	return reasons.err(fmt.Sprintf("Expected to find kind '%s/%s', but did not:", obj.APIVersion(), obj.Kind()))
}
