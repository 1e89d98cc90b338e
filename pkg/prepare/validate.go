// Package prepare turns objects as they were read into objects as an app wants them: validated,
// placed in namespaces, labelled, and with references to versioned names.
package prepare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/resource"
)

// findings collects what is wrong with the input, to report all of it at once.
type findings struct{ lines, locations []string }

func (f *findings) add(text string, origins ...resource.Origin) {
	f.lines = append(f.lines, "- "+text)
	for _, origin := range origins {
		if location := origin.String(); location != "" {
			f.locations = append(f.locations, location)
		}
	}
}

// err keeps the lines that scripts match on as they are, and adds file and line below them.
func (f *findings) err(title string) error {
	if len(f.lines) == 0 {
		return nil
	}
	text := title + "\n" + strings.Join(f.lines, "\n")
	if len(f.locations) > 0 {
		text += "\nSee " + strings.Join(slices.Compact(f.locations), ", ")
	}
	return errors.New(text)
}

func document(obj *resource.Object) string {
	return fmt.Sprintf("(%s doc %d)", obj.Origin().Source, obj.Origin().Doc)
}

// Validate requires a type and a name of each object, and collapses equal duplicates.
func Validate(objects []*resource.Object) ([]*resource.Object, error) {
	var missing findings
	for _, obj := range objects {
		require := func(field, value string) {
			if value == "" {
				missing.add(fmt.Sprintf("Expected '%s' on resource '%s' to be non-empty %s", field, obj, document(obj)), obj.Origin())
			}
		}
		require("kind", obj.Kind())
		require("apiVersion", obj.APIVersion())
		require("metadata.name", obj.DisplayName())
	}
	if err := missing.err("Validation errors:"); err != nil {
		return nil, err
	}
	return unique(objects)
}

func unique(objects []*resource.Object) ([]*resource.Object, error) {
	var repeated findings
	// A key has several objects only where Helm hooks share it.
	seen := make(map[resource.Key][]*resource.Object, len(objects))
	kept := make([]*resource.Object, 0, len(objects))
	for _, obj := range objects {
		if obj.Name() == "" {
			kept = append(kept, obj)
			continue
		}
		earlier := seen[obj.Key()]
		switch at := slices.IndexFunc(earlier, func(other *resource.Object) bool { return !hooks.Distinct(other, obj) }); {
		case at < 0:
			seen[obj.Key()] = append(earlier, obj)
			kept = append(kept, obj)
		case !resource.Equal(earlier[at].Tree(), obj.Tree()):
			repeated.add(fmt.Sprintf("Found resource '%s' multiple times with different content", obj), earlier[at].Origin(), obj.Origin())
		}
	}
	return kept, repeated.err("Uniqueness errors:")
}

// Allowance limits where an app may have resources.
type Allowance struct {
	Namespaces []string
	// AllNamespaces has no effect once Namespaces are given.
	AllNamespaces, Cluster bool
}

// Check fails if a placed object lies outside the allowance and the placement's own namespaces.
func (a Allowance) Check(objects []*resource.Object, placement Placement) error {
	allowed := append(slices.Clone(a.Namespaces), placement.Namespace, placement.Into)
	for _, target := range placement.Map {
		allowed = append(allowed, target)
	}
	var outside findings
	for _, obj := range objects {
		switch {
		case obj.Namespace() == "":
			if !a.Cluster {
				outside.add(fmt.Sprintf("Cluster level resource '%s' is not allowed %s", obj, document(obj)), obj.Origin())
			}
		case !slices.Contains(allowed, obj.Namespace()) && (!a.AllNamespaces || len(a.Namespaces) > 0):
			outside.add(fmt.Sprintf("Resource '%s' is outside of allowed namespaces %s", obj, document(obj)), obj.Origin())
		}
	}
	return outside.err("Validation errors:")
}
