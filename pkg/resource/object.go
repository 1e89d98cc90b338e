// Package resource holds the types that all other packages share: objects, their keys,
// field paths, filters, and the label and annotation names.
package resource

import (
	"strings"
	"time"
)

// Object is one Kubernetes object. It never changes once built: an edit returns a new Object that
// shares every part of the tree which the edit did not touch.
type Object struct {
	tree       Tree
	apiVersion string
	key        Key
	// annotations is kept at hand, as every step of a plan asks for some.
	annotations Tree
	// origin is nil for a live object.
	origin *Origin
	// managedFields stays undecoded, as few runs need it and it is often half of the object.
	managedFields []byte
}

// New wraps a tree, which must not be changed afterwards.
func New(tree Tree, origin Origin) *Object {
	return (&Object{origin: &origin}).WithTree(tree)
}

// WithTree returns an object with other content and the same origin.
func (o *Object) WithTree(tree Tree) *Object {
	if identical(tree, o.tree) {
		return o
	}
	apiVersion := String(tree, "apiVersion")
	group, _ := SplitAPIVersion(apiVersion)
	metadata := Map(tree, "metadata")
	return &Object{
		tree:       tree,
		apiVersion: apiVersion,
		key: Key{
			GroupKind: GroupKind{Group: group, Kind: String(tree, "kind")},
			Namespace: String(metadata, "namespace"),
			Name:      String(metadata, "name"),
		},
		annotations:   Map(metadata, "annotations"),
		origin:        o.origin,
		managedFields: o.managedFields,
	}
}

// With returns the object with value at the given map keys.
func (o *Object) With(value any, keys ...string) *Object {
	return o.WithTree(With(o.tree, value, keys...))
}

// Without returns the object without the field at the given map keys.
func (o *Object) Without(keys ...string) *Object {
	if _, found := Get(o.tree, keys...); !found {
		return o
	}
	return o.WithTree(Without(o.tree, keys...))
}

// WithAnnotation returns the object with one annotation set.
func (o *Object) WithAnnotation(name, value string) *Object {
	return o.With(value, "metadata", "annotations", name)
}

// Tree returns the content, without managedFields if the object came from a cluster.
// Callers must not change it.
func (o *Object) Tree() Tree { return o.tree }

// Origin returns where the object was read, or the zero Origin for a live object.
func (o *Object) Origin() Origin {
	if o.origin == nil {
		return Origin{}
	}
	return *o.origin
}

// Managers decodes metadata.managedFields of a live object. It returns nil if there are none.
func (o *Object) Managers() []any {
	if len(o.managedFields) == 0 {
		return nil
	}
	entries, _ := NewDecoder(o.managedFields).value() // it was checked when the object was read
	list, _ := entries.([]any)
	return list
}

// ManagedFields returns metadata.managedFields of a live object as JSON, or nil. Callers must not change it.
func (o *Object) ManagedFields() []byte { return o.managedFields }

// Key returns what pairs an input object with a live one.
func (o *Object) Key() Key { return o.key }

// APIVersion returns the apiVersion field.
func (o *Object) APIVersion() string { return o.apiVersion }

// GroupKind returns the API group and the kind.
func (o *Object) GroupKind() GroupKind { return o.key.GroupKind }

// Group returns the API group, "" for the core group.
func (o *Object) Group() string { return o.key.Group }

// Kind returns the kind field.
func (o *Object) Kind() string { return o.key.Kind }

// Namespace returns metadata.namespace.
func (o *Object) Namespace() string { return o.key.Namespace }

// Name returns metadata.name.
func (o *Object) Name() string { return o.key.Name }

// GenerateName returns metadata.generateName.
func (o *Object) GenerateName() string { return String(o.tree, "metadata", "generateName") }

// DisplayName returns the name, or "prefix*" while the name is still to be generated.
func (o *Object) DisplayName() string {
	if o.key.Name == "" && o.GenerateName() != "" {
		return o.GenerateName() + "*"
	}
	return o.key.Name
}

// UID returns metadata.uid.
func (o *Object) UID() string { return String(o.tree, "metadata", "uid") }

// ResourceVersion returns metadata.resourceVersion.
func (o *Object) ResourceVersion() string { return String(o.tree, "metadata", "resourceVersion") }

// Generation returns metadata.generation.
func (o *Object) Generation() int64 { return Int(o.tree, "metadata", "generation") }

// CreatedAt returns the creation time, or the zero time for an input object.
func (o *Object) CreatedAt() time.Time {
	created, _ := time.Parse(time.RFC3339, String(o.tree, "metadata", "creationTimestamp"))
	return created
}

// Terminating reports whether the object has a deletion timestamp.
func (o *Object) Terminating() bool { return String(o.tree, "metadata", "deletionTimestamp") != "" }

// Finalizers returns metadata.finalizers.
func (o *Object) Finalizers() []string { return Strings(o.tree, "metadata", "finalizers") }

// Labels returns metadata.labels, which may be nil.
func (o *Object) Labels() Tree { return Map(o.tree, "metadata", "labels") }

// Annotations returns metadata.annotations, which may be nil.
func (o *Object) Annotations() Tree { return o.annotations }

// Label returns a label's value and whether it is set.
func (o *Object) Label(name string) (string, bool) { return textEntry(o.Labels(), name) }

// Annotation returns an annotation's value and whether it is set.
func (o *Object) Annotation(name string) (string, bool) { return textEntry(o.Annotations(), name) }

// HasAnnotation reports whether an annotation is set, to any value.
func (o *Object) HasAnnotation(name string) bool {
	_, found := o.Annotations()[name]
	return found
}

func textEntry(entries Tree, name string) (string, bool) {
	value, found := entries[name]
	text, _ := value.(string)
	return text, found
}

// Annotation is one entry of metadata.annotations.
type Annotation struct{ Name, Value string }

// AnnotationFamily returns the annotation called name and those called "name.<suffix>", sorted.
func (o *Object) AnnotationFamily(name string) []Annotation {
	var family []Annotation
	annotations := o.Annotations()
	for _, key := range SortedKeys(annotations) {
		if suffix, ok := strings.CutPrefix(key, name); ok && (suffix == "" || suffix[0] == '.') {
			family = append(family, Annotation{Name: key, Value: String(annotations, key)})
		}
	}
	return family
}

// Owner is one of an object's ownerReferences.
type Owner struct{ APIVersion, Kind, Name, UID string }

// Owners returns metadata.ownerReferences.
func (o *Object) Owners() []Owner {
	var owners []Owner
	for _, ref := range Maps(o.tree, "metadata", "ownerReferences") {
		owners = append(owners, Owner{
			APIVersion: String(ref, "apiVersion"),
			Kind:       String(ref, "kind"),
			Name:       String(ref, "name"),
			UID:        String(ref, "uid"),
		})
	}
	return owners
}

// Ref returns the object's address.
func (o *Object) Ref() Ref {
	return Ref{APIVersion: o.apiVersion, Kind: o.key.Kind, Name: o.DisplayName(), Namespace: o.key.Namespace}
}

// String describes the object as every message does: "deployment/web (apps/v1) namespace: default".
func (o *Object) String() string { return o.Ref().String() }
