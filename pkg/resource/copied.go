package resource

import "strings"

// Copied reports whether the object is a copy, as a restore makes, of one that was deployed under
// the same name in another namespace.
func (o *Object) Copied() bool {
	identity, _ := o.Annotation(AnnotationIdentity)
	_, afterNamespace, _ := strings.Cut(identity, "/")
	return o.Transient() && strings.HasPrefix(afterNamespace, o.key.Group+"/"+o.key.Kind+"/"+o.key.Name+";")
}
