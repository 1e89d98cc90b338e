package prepare

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// References rewrites references to versioned resources.
type References struct {
	rules  []config.TemplateRule
	byName map[string][]*resource.Object
}

// NewReferences takes the versioned resources under their base names.
func NewReferences(rules []config.TemplateRule, versioned []*resource.Object) References {
	byName := map[string][]*resource.Object{}
	for _, obj := range versioned {
		byName[obj.Name()] = append(byName[obj.Name()], obj)
	}
	return References{rules: rules, byName: byName}
}

// NameOf returns the name that a versioned resource is deployed under.
type NameOf func(versioned *resource.Object) string

// Rewrite points the object's references at the versions that nameOf gives.
func (r References) Rewrite(obj *resource.Object, nameOf NameOf) (*resource.Object, error) {
	if len(r.byName) == 0 {
		return obj, nil
	}
	tree := obj.Tree()
	for _, rule := range r.rules {
		for _, reference := range rule.References {
			if !reference.Matches(obj) {
				continue
			}
			tree = reference.Path.Update(tree, func(_ resource.Path, value any) (any, bool) {
				fields, _ := value.(resource.Tree)
				described := fields
				if len(reference.Path) == 0 {
					// The kind and apiVersion at the top of an object are its own, not its target's.
					described = resource.Tree{reference.NameKey: fields[reference.NameKey]}
				}
				target := r.find(obj, described, reference.NameKey, rule.Matches)
				if target == nil || reference.UnlessOriginalKept && target.HasAnnotation(resource.AnnotationVersionedKeepOriginal) {
					return nil, false
				}
				return resource.With(fields, nameOf(target), reference.NameKey), true
			})
		}
	}
	return r.rewriteExplicit(obj.WithTree(tree), nameOf)
}

func (r References) find(referrer *resource.Object, reference resource.Tree, nameKey string, matches func(*resource.Object) bool) *resource.Object {
	agrees := func(key, actual string) bool { return !resource.Has(reference, key) || reference[key] == actual }
	for _, target := range r.byName[resource.String(reference, nameKey)] {
		// A reference that names no namespace means the referrer's own.
		sameNamespace := referrer.Namespace() == "" || target.Namespace() == "" || referrer.Namespace() == target.Namespace()
		if !sameNamespace && !resource.Has(reference, "namespace") {
			continue
		}
		if agrees("namespace", target.Namespace()) && agrees("kind", target.Kind()) && agrees("apiVersion", target.APIVersion()) && matches(target) {
			return target
		}
	}
	return nil
}

func (r References) rewriteExplicit(obj *resource.Object, nameOf NameOf) (*resource.Object, error) {
	for _, annotation := range obj.AnnotationFamily(resource.AnnotationVersionedExplicitRef) {
		asJSON, err := yaml.YAMLToJSON([]byte(annotation.Value))
		var reference *resource.Object
		if err == nil {
			reference, err = resource.ParseObject(asJSON)
		}
		if err != nil || reference.APIVersion() == "" || reference.Kind() == "" || resource.String(reference.Tree(), "name") == "" {
			return nil, AnnotationError(obj, annotation.Name, "to be a map with apiVersion, kind and name")
		}
		target := r.find(obj, reference.Tree(), "name", func(target *resource.Object) bool {
			return slices.ContainsFunc(r.rules, func(rule config.TemplateRule) bool { return rule.Matches(target) })
		})
		if target == nil {
			continue
		}
		rewritten, err := resource.YAML(resource.With(reference.Tree(), nameOf(target), "name"))
		if err != nil {
			return nil, err
		}
		obj = obj.WithAnnotation(annotation.Name, string(rewritten))
	}
	return obj, nil
}

// AnnotationError says what was expected of an annotation's value, and where it was written.
func AnnotationError(obj *resource.Object, name, expected string) error {
	text := fmt.Sprintf("Expected annotation '%s' on resource '%s' %s", name, obj, expected)
	if location := obj.Origin().At(resource.NewPath("metadata", "annotations", name)).String(); location != "" {
		text += " (" + location + ")"
	}
	return errors.New(text)
}
