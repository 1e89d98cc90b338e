package config

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// IsDocument reports whether an object is a Config, which is not deployed.
func IsDocument(obj *resource.Object) bool {
	return obj.APIVersion() == apiVersion || obj.Group() == apiGroup && obj.Kind() == "Config"
}

// WithSections returns a Config with only these sections, or nil if it has none of them.
func WithSections(document *resource.Object, sections []string) *resource.Object {
	kept := resource.Tree{}
	for key, value := range document.Tree() {
		if slices.ContainsFunc(sections, func(section string) bool { return strings.EqualFold(section, key) }) {
			kept[key] = value
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return document.WithTree(kept).With(apiVersion, "apiVersion").With("Config", "kind")
}
