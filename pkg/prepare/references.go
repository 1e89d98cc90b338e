package prepare

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

const versionMark = "-ver-"

// VersionedName returns the name of one version of a resource.
func VersionedName(base string, version int) string {
	return base + versionMark + strconv.Itoa(version)
}

// SplitVersion returns the base key and the number of a live version of a versioned resource.
func SplitVersion(live *resource.Object) (base resource.Key, version int, ok bool) {
	base = live.Key()
	at := strings.LastIndex(base.Name, versionMark)
	if at < 0 || !live.HasAnnotation(resource.AnnotationVersioned) {
		return base, 0, false
	}
	version, err := strconv.Atoi(base.Name[at+len(versionMark):])
	if err != nil || VersionedName(base.Name[:at], version) != base.Name {
		return base, 0, false
	}
	base.Name = base.Name[:at]
	return base, version, true
}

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
				target := r.find(obj, fields, reference.NameKey, rule.Matches)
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
		nearby := resource.Has(reference, "namespace") || referrer.Namespace() == "" || target.Namespace() == "" || referrer.Namespace() == target.Namespace()
		if nearby && agrees("namespace", target.Namespace()) && agrees("kind", target.Kind()) && agrees("apiVersion", target.APIVersion()) && matches(target) {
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
	if place := obj.Origin().At(resource.Path{resource.KeyPart("metadata"), resource.KeyPart("annotations"), resource.KeyPart(name)}).String(); place != "" {
		text += " (" + place + ")"
	}
	return errors.New(text)
}

// Missed returns a warning for each field of a rewritten object that looks like a reference to a
// versioned resource, and still has a name that nothing will be deployed under.
func (r References) Missed(obj *resource.Object) []string {
	if len(r.byName) == 0 || obj.GroupKind() == resource.CRD {
		return nil
	}
	var warnings []string
	var walk func(field resource.Path, value any, kindBeside string)
	walk = func(field resource.Path, value any, kindBeside string) {
		switch value := value.(type) {
		case resource.Tree:
			for _, key := range resource.SortedKeys(value) {
				if key != "metadata" && key != "data" && key != "stringData" {
					walk(append(field, resource.KeyPart(key)), value[key], resource.String(value, "kind"))
				}
			}
		case []any:
			for i, item := range value {
				walk(append(field, resource.IndexPart(i)), item, "")
			}
		case string:
			for _, target := range r.byName[value] {
				if target.Namespace() == obj.Namespace() && !target.HasAnnotation(resource.AnnotationVersionedKeepOriginal) && refersTo(field, kindBeside, target.Kind()) {
					warnings = append(warnings, fmt.Sprintf("%s: field %s of %s still names '%s', which is deployed only under versioned names. "+
						"Add a template rule for the field, or annotate the %s with %s", obj.Origin().At(field), field, obj, value, target.Kind(), resource.AnnotationVersionedKeepOriginal))
				}
			}
		}
	}
	walk(nil, obj.Tree(), "")
	return warnings
}

// refersTo guesses from its name whether a field refers to a kind: secretName, configMapRef.name, {kind, name}.
func refersTo(field resource.Path, kindBeside, kind string) bool {
	keys := slices.DeleteFunc(slices.Clone(field), resource.Part.InList)
	telling := keys[len(keys)-1].Key
	if telling == "name" && len(keys) > 1 {
		if kindBeside != "" {
			return kindBeside == kind
		}
		telling = keys[len(keys)-2].Key
	}
	return strings.Contains(strings.ToLower(telling), strings.ToLower(kind)) || kind == "Secret" && telling == "credentialName"
}
