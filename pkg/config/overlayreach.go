package config

import (
	"slices"

	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/yamlmeta"
	"carvel.dev/ytt/pkg/yttlibrary/overlay"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/starlarkstruct"
)

// matchAll is overlay.all, the one matcher that does not look at the object.
var matchAll = overlay.API["overlay"].(*starlarkstruct.Module).Members["all"]

// mayReach reports whether applying an overlay document could read or change the field at the keys.
// When in doubt, it could.
func mayReach(document *yamlmeta.Document, keys []string) bool {
	return matcherOf(document) != matchAll || reachesWithin(document, document.Value, keys)
}

// reachesWithin takes a document or map item that applies to a map around the field, and its value.
func reachesWithin(node template.EvaluationNode, value any, keys []string) bool {
	items, isMap := value.(*yamlmeta.Map)
	if !isMap || !onlyMerges(node) {
		return true
	}
	return slices.ContainsFunc(items.Items, func(item *yamlmeta.MapItem) bool {
		if matcherOf(item) != nil {
			return true // it may pick any key
		}
		return item.Key == keys[0] && (len(keys) == 1 || reachesWithin(item, item.Value, keys[1:]))
	})
}

func onlyMerges(node template.EvaluationNode) bool {
	for name := range template.NewAnnotations(node) {
		if name != overlay.AnnotationMatch && name != overlay.AnnotationMatchChildDefaults && name != overlay.AnnotationMerge {
			return false
		}
	}
	return true
}

// matcherOf returns the argument "by" of a node's @overlay/match, or nil.
func matcherOf(node template.EvaluationNode) (by starlark.Value) {
	for _, argument := range template.NewAnnotations(node).Kwargs(overlay.AnnotationMatch) {
		if argument[0] == starlark.String("by") {
			by = argument[1]
		}
	}
	return by
}
