package mask

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/schema"
)

// Rules name what to hide. For a Secret that is not enough, as a slip of the hand or another tool can
// put a value anywhere in it. So a Secret shows only what is known to be harmless.

// isSecret also accepts "kind: secret" and "apiVersion: core/v1", which offline commands print.
func isSecret(obj *resource.Object) bool {
	return strings.EqualFold(obj.Kind(), resource.Secret.Kind) && (obj.Group() == "" || obj.Group() == "core")
}

var secretValues = Fields{resource.NewPath("data"), resource.NewPath("stringData")}

// withStrayFields adds, for a Secret, each field that Secrets do not have or that has the wrong type.
func (f Fields) withStrayFields(obj *resource.Object) Fields {
	if !isSecret(obj) {
		return f
	}
	f = slices.Concat(f, secretValues)
	for _, problem := range schema.Secret.Check(obj.Tree()) {
		f = append(f, problem.Path)
	}
	return f
}

// foreignAnnotations returns the annotations of a Secret that no input is known to have written.
// Controllers and other deploy tools keep tokens and encoded copies of the Secret there.
func (m *Masker) foreignAnnotations(obj *resource.Object) Fields {
	if !isSecret(obj) {
		return nil
	}
	var fields Fields
	for _, annotation := range annotationsOf(obj) {
		if !slices.Contains(harmlessAnnotations, annotation.Name) && !m.writtenByInput(annotation) {
			fields = append(fields, annotationPath(annotation.Name))
		}
	}
	return fields
}

// harmlessAnnotations get their values from a deploy or from Helm: a name, or a time.
var harmlessAnnotations = []string{
	resource.AnnotationIdentity, resource.AnnotationNonce, resource.AnnotationLastRenewedTime,
	resource.AnnotationHelmRelease, resource.AnnotationHelmNamespace,
}

// writtenByInput reports whether the input, or the last input, gives any Secret this name and value.
func (m *Masker) writtenByInput(annotation resource.Annotation) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inputAnnotations == nil {
		m.inputAnnotations = inputAnnotations(m.objects)
	}
	return m.inputAnnotations[annotation]
}

func inputAnnotations(objects []*resource.Object) map[resource.Annotation]bool {
	written := map[resource.Annotation]bool{}
	for _, obj := range objects {
		if !isSecret(obj) {
			continue
		}
		input := obj
		if isLive(obj) {
			input = storedInput(obj)
		}
		if input == nil {
			continue
		}
		for _, annotation := range annotationsOf(input) {
			written[annotation] = true
		}
	}
	return written
}

// isLive tells an object that was read from a cluster from one that was exported to a file.
func isLive(obj *resource.Object) bool { return obj.UID() != "" && obj.Origin().File == "" }

func annotationsOf(obj *resource.Object) []resource.Annotation {
	var all []resource.Annotation
	for _, name := range resource.SortedKeys(obj.Annotations()) {
		value, _ := obj.Annotation(name)
		all = append(all, resource.Annotation{Name: name, Value: value})
	}
	return all
}
