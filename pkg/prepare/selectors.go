package prepare

import (
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Selectors takes back what the label rules added wherever it would break something: a selector or
// template that the cluster holds immutable, or a Service that would lose its Pods.
type Selectors struct {
	Labeller
	live      func(resource.Key) *resource.Object
	templates func() templateIndex
}

// template is the labels of Pods that the app runs.
type template struct {
	labels resource.Tree
	// unlabelled means that its Pods are running without the app label yet.
	unlabelled bool
	// leaving means that the input no longer has it.
	leaving bool
}

type templateKey struct{ namespace, label, value string }

type templateIndex map[templateKey][]template

// Selectors needs every labelled input, the live object for a key, and the live objects that the
// input no longer names. Those are staying if this is a patch, and leaving otherwise.
func (l Labeller) Selectors(inputs []*resource.Object, live func(resource.Key) *resource.Object, staying, leaving []*resource.Object) Selectors {
	return Selectors{Labeller: l, live: live, templates: sync.OnceValue(func() templateIndex {
		index := templateIndex{}
		for i, obj := range slices.Concat(inputs, staying, leaving) {
			existing := live(obj.Key())
			unlabelled := existing != nil && slices.ContainsFunc(l.PodLabels(existing), func(labels resource.Tree) bool { return !l.scoped(labels) })
			for _, labels := range l.PodLabels(obj) {
				for label := range labels {
					key := templateKey{obj.Namespace(), label, resource.String(labels, label)}
					index[key] = append(index[key], template{labels, unlabelled, i >= len(inputs)+len(staying)})
				}
			}
		}
		return index
	})}
}

func (l Labeller) scoped(labels resource.Tree) bool { return labels[l.App.Key] == l.App.Value }

// Settle returns the labelled object as it can be deployed. It needs the object as it was before
// labelling too, to tell the user's labels from added ones.
func (s Selectors) Settle(labelled, plain *resource.Object) *resource.Object {
	existing := s.live(labelled.Key())
	switch kind := labelled.GroupKind(); {
	case kind == resource.Service:
		return s.settleService(labelled, plain, existing)
	case existing == nil:
		return labelled
	case kind == resource.Job:
		labelled = s.keepLabels(labelled, plain, existing, resource.NewPath("spec", "template", "metadata", "labels"))
	case kind == resource.StatefulSet:
		labelled = s.keepLabels(labelled, plain, existing, resource.NewPath("spec", "volumeClaimTemplates", "*", "metadata", "labels"))
	case kind != resource.Deployment && kind != resource.DaemonSet && kind != resource.ReplicaSet:
		return labelled
	}
	selector := []string{"spec", "selector", "matchLabels"}
	if !resource.Has(plain.Tree(), selector...) || resource.Has(plain.Tree(), append(selector, s.App.Key)...) {
		return labelled
	}
	if resource.Has(existing.Tree(), append(selector, s.App.Key)...) {
		return labelled.With(s.App.Value, append(selector, s.App.Key)...)
	}
	return labelled.Without(append(selector, s.App.Key)...)
}

// keepLabels leaves the labels of an immutable template as written if the live one never got the app's.
func (s Selectors) keepLabels(labelled, plain, existing *resource.Object, path resource.Path) *resource.Object {
	return labelled.WithTree(path.Update(labelled.Tree(), func(field resource.Path, _ any) (any, bool) {
		held, _ := field.Value(existing.Tree())
		heldLabels, _ := held.(resource.Tree)
		_, exists := field[:len(field)-2].Value(existing.Tree())
		written, _ := field.Value(plain.Tree())
		writtenLabels, _ := written.(resource.Tree)
		return resource.Clone(writtenLabels), exists && !resource.Has(heldLabels, s.App.Key)
	}))
}

func (s Selectors) settleService(labelled, plain, existing *resource.Object) *resource.Object {
	written, scoped := resource.Map(plain.Tree(), "spec", "selector"), resource.Map(labelled.Tree(), "spec", "selector")
	usersRule := slices.ContainsFunc(s.Config.LabelScopingRules, func(rule config.LabelRule) bool { return !rule.Default && rule.Matches(plain) })
	if len(written) == len(scoped) || usersRule {
		return labelled
	}
	var held resource.Tree
	if existing != nil {
		if held = resource.Map(existing.Tree(), "spec", "selector"); len(held) > 0 && !s.scoped(held) {
			return labelled.With(written, "spec", "selector")
		}
	}
	var own, unlabelled, leaving bool
	for _, match := range s.selected(labelled.Namespace(), written) {
		own, unlabelled, leaving = own || !match.leaving, unlabelled || match.unlabelled, leaving || match.leaving
	}
	// A selector that is deployed and unchanged stays, unless the Pods that it meant are leaving the app.
	if resource.Equal(held, scoped) && (own || !leaving) || own && !unlabelled {
		return labelled
	}
	return labelled.With(written, "spec", "selector")
}

func (s Selectors) selected(namespace string, selector resource.Tree) []template {
	var candidates []template
	for i, label := range resource.SortedKeys(selector) {
		if having := s.templates()[templateKey{namespace, label, resource.String(selector, label)}]; i == 0 || len(having) < len(candidates) {
			candidates = having
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(t template) bool { return !resource.Contains(t.labels, selector) })
}
