package prepare

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

var (
	selectorLabels = []string{"spec", "selector", "matchLabels"}
	templateLabels = []string{"spec", "template", "metadata", "labels"}
)

func hasPodTemplate(kind resource.GroupKind) bool {
	return slices.Contains([]resource.GroupKind{resource.Deployment, resource.ReplicaSet, resource.StatefulSet, resource.DaemonSet, resource.Job}, kind)
}

// keepSelector gives a workload the app labels that its immutable selector has, which may be none or
// those of the app that it came from. Its Pods have to keep those too.
func (l Labeller) keepSelector(labelled, plain, live *resource.Object) *resource.Object {
	written := resource.Map(plain.Tree(), selectorLabels...)
	if written == nil {
		return labelled
	}
	deployed := resource.Map(live.Tree(), selectorLabels...)
	for _, key := range l.appKeys(labelled) {
		value, selected := deployed[key]
		switch {
		case resource.Has(written, key) && written[key] != value: // the input's own choice
		case selected:
			labelled = labelled.With(value, append(selectorLabels, key)...).With(value, append(templateLabels, key)...)
		default:
			labelled = labelled.Without(append(selectorLabels, key)...)
		}
	}
	return labelled
}

// withPreviousAppKey names, in an annotation, the key of the label app that a workload came from. That
// label leaves the workload with the move, but stays in its selector and its templates.
func (l Labeller) withPreviousAppKey(labelled, plain, live *resource.Object) *resource.Object {
	deployed := resource.Map(live.Tree(), templateLabels...)
	isLeftOver := func(key string) bool {
		return key != l.App.Key && resource.Has(deployed, key) && !resource.Has(plain.Tree(), append(templateLabels, key)...)
	}
	if key, found := live.Annotation(resource.AnnotationSelectorLabel); found && isLeftOver(key) {
		return labelled.WithAnnotation(resource.AnnotationSelectorLabel, key)
	}
	if live.Transient() || live.HasLabel(l.App) || resource.Has(deployed, resource.LabelApp) {
		return labelled
	}
	for _, key := range resource.SortedKeys(deployed) {
		if key != resource.LabelAssociation && isLeftOver(key) && live.Labels()[key] == deployed[key] {
			return labelled.WithAnnotation(resource.AnnotationSelectorLabel, key)
		}
	}
	return labelled
}

// appKeys returns the keys that can hold the label of this app, or of one that had the workload before.
func (l Labeller) appKeys(labelled *resource.Object) []string {
	keys := []string{l.App.Key, resource.LabelApp}
	if key, found := labelled.Annotation(resource.AnnotationSelectorLabel); found {
		keys = append(keys, key)
	}
	return keys
}

// keepClaimLabels leaves the ownership labels of immutable claim templates as they are, unless they
// are this app's.
func (l Labeller) keepClaimLabels(labelled, plain, live *resource.Object) *resource.Object {
	path := resource.NewPath("spec", "volumeClaimTemplates", "*", "metadata", "labels")
	labelsAt := func(field resource.Path, obj *resource.Object) resource.Tree {
		value, _ := field.Value(obj.Tree())
		labels, _ := value.(resource.Tree)
		return labels
	}
	return labelled.WithTree(path.Update(labelled.Tree(), func(field resource.Path, _ any) (any, bool) {
		_, exists := field[:len(field)-2].Value(live.Tree())
		deployed := labelsAt(field, live)
		if !exists || l.hasAppLabel(deployed) && resource.Has(deployed, resource.LabelAssociation) {
			return nil, false
		}
		labels := resource.Clone(labelsAt(field, plain))
		for _, key := range l.ownershipKeys(labelled) {
			if value, found := deployed[key]; found && !resource.Has(labels, key) {
				labels[key] = value
			}
		}
		return labels, true
	}))
}

// ownershipKeys returns the keys of the labels that this app, or one that had the object before, adds.
func (l Labeller) ownershipKeys(labelled *resource.Object) []string {
	return append(resource.SortedKeys(l.OwnershipLabels(labelled)), l.appKeys(labelled)...)
}

// WithLiveTemplateLabels returns a workload whose Pod template has the ownership labels of the live
// one, as adding the app's would restart its Pods. It reports false if the live one has them already.
func (l Labeller) WithLiveTemplateLabels(input, live *resource.Object) (*resource.Object, bool) {
	if !hasPodTemplate(input.GroupKind()) {
		return nil, false
	}
	wanted := resource.Map(input.Tree(), templateLabels...)
	deployed := resource.Map(live.Tree(), templateLabels...)
	labelledAlready := resource.Has(deployed, resource.LabelAssociation) && resource.Equal(deployed[l.App.Key], wanted[l.App.Key])
	if labelledAlready || !resource.Has(wanted, resource.LabelAssociation) {
		return nil, false
	}
	labels := resource.Clone(wanted)
	for _, key := range l.ownershipKeys(input) {
		value, found := deployed[key]
		switch {
		case resource.Has(input.Tree(), append(selectorLabels, key)...):
		case found:
			labels[key] = value
		default:
			delete(labels, key)
		}
	}
	return input.With(labels, templateLabels...), true
}
