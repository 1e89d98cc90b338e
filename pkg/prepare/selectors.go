package prepare

import (
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Workloads is what an app will run, from which the selectors of its Services are decided.
type Workloads struct {
	// Inputs are all the labelled inputs.
	Inputs []*resource.Object
	// Staying and Leaving are the live objects that the input does not name. A patch lets them stay.
	Staying, Leaving []*resource.Object
	// Live returns the live object for a key, or nil.
	Live func(resource.Key) *resource.Object
}

// Selectors takes back what the label rules added wherever it would break something: a selector or
// a claim template that is immutable, or a Service that would lose its Pods.
type Selectors struct {
	Labeller
	live      func(resource.Key) *resource.Object
	templates func() templateIndex
}

// podTemplate is the labels of Pods that the app runs.
type podTemplate struct {
	labels resource.Tree
	// unlabelled means that its Pods are running without the app label.
	unlabelled bool
	// leaving means that the input no longer has it.
	leaving bool
}

type templateKey struct{ namespace, label, value string }

// templateIndex finds the templates that have a label.
type templateIndex map[templateKey][]podTemplate

// Selectors indexes the workloads only when a Service asks for them.
func (l Labeller) Selectors(workloads Workloads) Selectors {
	return Selectors{Labeller: l, live: workloads.Live, templates: sync.OnceValue(func() templateIndex { return l.indexTemplates(workloads) })}
}

func (l Labeller) indexTemplates(workloads Workloads) templateIndex {
	index := templateIndex{}
	firstLeaving := len(workloads.Inputs) + len(workloads.Staying)
	lacksAppLabel := func(labels resource.Tree) bool { return !l.hasAppLabel(labels) }
	for i, obj := range slices.Concat(workloads.Inputs, workloads.Staying, workloads.Leaving) {
		live := workloads.Live(obj.Key())
		unlabelled := live != nil && slices.ContainsFunc(l.PodLabels(live), lacksAppLabel)
		for _, labels := range l.PodLabels(obj) {
			template := podTemplate{labels: labels, unlabelled: unlabelled, leaving: i >= firstLeaving}
			for label := range labels {
				key := templateKey{obj.Namespace(), label, resource.String(labels, label)}
				index[key] = append(index[key], template)
			}
		}
	}
	return index
}

func (l Labeller) hasAppLabel(labels resource.Tree) bool { return labels[l.App.Key] == l.App.Value }

// Adjust returns the labelled object as it can be deployed. It needs the object as it was before
// labelling too, to tell the user's labels from added ones.
func (s Selectors) Adjust(labelled, plain *resource.Object) *resource.Object {
	live := s.live(labelled.Key())
	if labelled.GroupKind() == resource.Service {
		return s.adjustService(labelled, plain, live)
	}
	if live == nil || !hasPodTemplate(labelled.GroupKind()) {
		return labelled
	}
	labelled = s.withPreviousAppKey(labelled, plain, live)
	labelled = s.keepClaimLabels(labelled, plain, live)
	return s.keepSelector(labelled, plain, live)
}

func (s Selectors) adjustService(labelled, plain, live *resource.Object) *resource.Object {
	written := resource.Map(plain.Tree(), "spec", "selector")
	scoped := resource.Map(labelled.Tree(), "spec", "selector")
	usersRule := slices.ContainsFunc(s.Config.LabelScopingRules, func(rule config.LabelRule) bool { return !rule.Default && rule.Matches(plain) })
	if len(written) == len(scoped) || usersRule {
		return labelled
	}
	var deployed resource.Tree
	if live != nil {
		deployed = resource.Map(live.Tree(), "spec", "selector")
	}
	selected := s.selected(labelled.Namespace(), written)
	hasOwnPods := slices.ContainsFunc(selected, func(t podTemplate) bool { return !t.leaving })
	losesPods := slices.ContainsFunc(selected, func(t podTemplate) bool { return t.unlabelled && !t.leaving })
	deployedUnscoped := len(deployed) > 0 && !s.hasAppLabel(deployed)
	// A selector that is deployed and unchanged stays, unless the Pods that it meant are leaving the app.
	unchanged := resource.Equal(deployed, scoped) && len(selected) == 0
	if !deployedUnscoped && !losesPods && (hasOwnPods || unchanged) {
		return labelled
	}
	return labelled.With(written, "spec", "selector")
}

func (s Selectors) selected(namespace string, selector resource.Tree) []podTemplate {
	var candidates []podTemplate
	for i, label := range resource.SortedKeys(selector) {
		having := s.templates()[templateKey{namespace, label, resource.String(selector, label)}]
		if i == 0 || len(having) < len(candidates) {
			candidates = having
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(t podTemplate) bool { return !resource.Contains(t.labels, selector) })
}
