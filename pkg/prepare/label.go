package prepare

import (
	"fmt"
	"maps"
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Labeller marks objects, and the selectors in them, as an app's.
type Labeller struct {
	Config *config.Config
	App    resource.Label
	// SkipDefaultScoping leaves out the scoping rules marked isDefault.
	SkipDefaultScoping bool
}

// OwnershipLabels returns the labels that go on the object and on what it will create.
func (l Labeller) OwnershipLabels(obj *resource.Object) resource.Tree {
	labels := resource.Tree{}
	l.addOwnershipLabels(labels, obj)
	return labels
}

func (l Labeller) addOwnershipLabels(labels resource.Tree, obj *resource.Object) {
	for key, value := range l.Config.AdditionalLabels {
		labels[key] = value
	}
	labels[l.App.Key] = l.App.Value
	labels[resource.LabelAssociation] = obj.Key().Association()
}

// Label applies the ownership rules, then the scoping rules.
func (l Labeller) Label(obj *resource.Object) (*resource.Object, error) {
	tree := obj.Tree()
	labels := resource.Tree{} // made here, it stays on the stack
	l.addOwnershipLabels(labels, obj)
	var err error
	for _, rule := range l.Config.OwnershipLabelRules {
		if !rule.Matches(obj) {
			continue
		}
		tree, err = mergeAt(tree, rule.Path, labels)
		if err != nil {
			return nil, fmt.Errorf("Labelling %s (%s) by the rule at %s: %w", obj, obj.Origin().At(rule.Path), rule.Origin, err)
		}
	}
	for _, rule := range l.Config.LabelScopingRules {
		if rule.IsDefault && l.SkipDefaultScoping || !rule.Matches(obj) {
			continue
		}
		tree = rule.Path.Update(tree, func(_ resource.Path, value any) (any, bool) {
			selector, isMap := value.(resource.Tree)
			return resource.With(selector, l.App.Value, l.App.Key), isMap
		})
	}
	return obj.WithTree(tree), nil
}

// mergeAt adds labels to the map at a path, and makes the maps that are missing below its last list.
func mergeAt(tree resource.Tree, path resource.Path, labels resource.Tree) (resource.Tree, error) {
	items, keys := path.SplitAtLastList()
	var err error
	tree = items.Update(tree, func(_ resource.Path, item any) (any, bool) {
		for depth := range len(keys) + 1 {
			parent, _ := item.(resource.Tree)
			value, _ := resource.Get(parent, keys[:depth]...)
			if _, isMap := value.(resource.Tree); !isMap && value != nil {
				err = fmt.Errorf("expected a map at %s", path[:len(items)+depth])
			}
		}
		parent, _ := item.(resource.Tree)
		merged := resource.Clone(resource.Map(parent, keys...))
		maps.Copy(merged, labels)
		if len(keys) == 0 {
			return merged, true
		}
		return resource.With(parent, merged, keys...), true
	})
	return tree, err
}

// PodLabels returns the labels of each Pod that the object is, or has a labelled template for.
func (l Labeller) PodLabels(obj *resource.Object) []resource.Tree {
	if obj.GroupKind() == resource.Pod {
		return []resource.Tree{obj.Labels()}
	}
	var found []resource.Tree
	for _, rule := range l.Config.OwnershipLabelRules {
		ownLabels := len(rule.Path) == 2 && rule.Path[0].Key == "metadata"
		claims := slices.Contains(rule.Path, resource.KeyPart("volumeClaimTemplates"))
		if ownLabels || claims || !rule.Matches(obj) {
			continue
		}
		rule.Path.Visit(obj.Tree(), func(_ resource.Path, value any) {
			labels, _ := value.(resource.Tree)
			found = append(found, labels)
		})
	}
	return found
}
