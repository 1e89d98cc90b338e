package mask

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// learnedFields returns what is masked in a live object although no rule at hand matches it.
func (m *Masker) learnedFields(obj *resource.Object) Fields {
	if obj.UID() == "" {
		return nil
	}
	found, _ := m.storedMasks.Load(obj.UID())
	fields, _ := found.(Fields)
	if resource.Has(obj.Tree(), "metadata", "ownerReferences") {
		association, _ := obj.Label(resource.LabelAssociation)
		found, _ = m.inheritedMasks.Load(association)
		inherited, _ := found.(Fields)
		fields = slices.Concat(fields, inherited)
	}
	return fields
}

// readStoredMasks masks the fields that have a placeholder in the object's stored input. A label app
// needs this, as it has no record to keep its rules in.
func (m *Masker) readStoredMasks(live *resource.Object) {
	stored, _ := live.Annotation(resource.AnnotationOriginal)
	// JSON escapes the placeholder's first character.
	if live.GroupKind() == resource.Secret || !strings.Contains(stored, Placeholder[1:]) {
		return
	}
	if input, err := resource.ParseObject([]byte(stored)); err == nil {
		m.storedMasks.Store(live.UID(), placeholders(nil, input.Tree()))
	}
}

func placeholders(path resource.Path, value any) (fields Fields) {
	switch value := value.(type) {
	case resource.Tree:
		for _, key := range resource.SortedKeys(value) {
			fields = append(fields, placeholders(path.Append(resource.KeyPart(key)), value[key])...)
		}
	case []any:
		for i, item := range value {
			fields = append(fields, placeholders(path.Append(resource.IndexPart(i)), item)...)
		}
	case string:
		if value == Placeholder {
			return Fields{path}
		}
	}
	return fields
}

// inheritMasks masks a workload's templates in what is made from them. ReplicaSets, revisions, Jobs and
// Pods outlive a change, so they hold values that no input has any more.
func (m *Masker) inheritMasks(workload *resource.Object) {
	spec := resource.Map(workload.Tree(), "spec")
	if spec["template"] == nil && spec["jobTemplate"] == nil || workload.UID() != "" && workload.Transient() {
		return
	}
	var copies Fields
	for _, path := range m.Fields(workload) {
		if !path[0].SelectsKey("spec") {
			continue
		}
		copies = append(copies, path, resource.NewPath("data").Append(path...))
		for rest := path; len(rest) > 1 && rest[0].SelectsKey("spec") && (rest[1].SelectsKey("template") || rest[1].SelectsKey("jobTemplate")); {
			rest = rest[2:]
			if len(rest) == 0 {
				rest = resource.NewPath("spec")
			}
			copies = append(copies, rest)
		}
	}
	if association, found := workload.Label(resource.LabelAssociation); found && len(copies) > 0 {
		earlier, _ := m.inheritedMasks.Load(association)
		known, _ := earlier.(Fields)
		m.inheritedMasks.Store(association, append(copies, known...))
	}
}
