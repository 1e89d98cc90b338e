package mask

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/config"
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

// readStoredMasks masks what was masked when a live object was written. A label app needs this, as
// it has no record to keep its rules in.
func (m *Masker) readStoredMasks(live *resource.Object) {
	var fields Fields
	storedRules, _ := live.Annotation(resource.AnnotationMaskRules)
	rules, _ := config.ParseMasks(storedRules) // if someone has damaged them, there is nothing to go by
	for _, rule := range rules {
		fields = append(fields, rule.Path)
	}
	// JSON escapes the placeholder's first character.
	stored, _ := live.Annotation(resource.AnnotationOriginal)
	if !isSecret(live) && strings.Contains(stored, Placeholder[1:]) {
		if input := storedInput(live); input != nil {
			fields = append(fields, Placeholders(input)...)
		}
	}
	if len(fields) > 0 {
		m.storedMasks.Store(live.UID(), fields)
	}
}

// RulesFor returns the value of resource.AnnotationMaskRules for an input, or "" if it needs none.
func (m *Masker) RulesFor(input *resource.Object) string {
	var matched config.Config
	for _, rule := range m.rules {
		if matches(rule, input) {
			matched.MaskRules = append(matched.MaskRules, rule)
		}
	}
	return matched.UserMasksJSON()
}

// storedInput returns the input in a live object's annotation, or nil. It may be that of the object's
// owner, as controllers copy annotations.
func storedInput(live *resource.Object) *resource.Object {
	stored, _ := live.Annotation(resource.AnnotationOriginal)
	input, err := resource.ParseObject([]byte(stored))
	if err != nil {
		return nil
	}
	return input
}

// Placeholders returns the fields of a stored object that stand for masked values.
func Placeholders(stored *resource.Object) Fields {
	return placeholders(make(resource.Path, 0, 32), stored.Tree())
}

func placeholders(path resource.Path, value any) (fields Fields) {
	switch value := value.(type) {
	case resource.Tree:
		for _, key := range resource.SortedKeys(value) {
			fields = append(fields, placeholders(append(path, resource.KeyPart(key)), value[key])...)
		}
	case []any:
		for i, item := range value {
			fields = append(fields, placeholders(append(path, resource.IndexPart(i)), item)...)
		}
	case string:
		if value == Placeholder {
			return Fields{slices.Clone(path)}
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
		// A ReplicaSet has the field at the same path, a ControllerRevision under data, and a Job or
		// a Pod at the path inside its template.
		copies = append(copies, path, resource.NewPath("data").Append(path...))
		for rest := path; startsInTemplate(rest); {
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

func startsInTemplate(path resource.Path) bool {
	return len(path) > 1 && path[0].SelectsKey("spec") && (path[1].SelectsKey("template") || path[1].SelectsKey("jobTemplate"))
}
