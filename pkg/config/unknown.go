package config

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// reportUnknownKey warns of a key that is not allowed, as kapp ignores such keys and published
// Configs have them. It fails where the key is probably a typo, or where ignoring it could show a secret.
func (f *field) reportUnknownKey(key string, allowed []string) {
	unknown := f.child(key)
	choices := "allowed: " + strings.Join(allowed, ", ")
	if len(allowed) == 0 {
		choices = "none is allowed here"
	}
	meant := resource.NearMiss(key, slices.Values(allowed))
	switch {
	case meant != "":
		unknown.fail("unknown key (%s). Did you mean %q?", choices, meant)
	case holdsMaskRules(key, unknown.value):
		unknown.fail("unknown key (%s). Mask rules go under %s, at the top level", choices, masksKey)
	case f.doc.inMaskRule:
		unknown.fail("unknown key (%s)", choices)
	default:
		unknown.warn("unknown key, which is ignored (%s)", choices)
	}
}

// holdsMaskRules reports whether a key, or one below it, looks like misnamed or misplaced mask rules.
func holdsMaskRules(key string, value any) bool {
	folded := strings.ToLower(key)
	if strings.Contains(folded, "maskrule") || strings.Contains(folded, "diffmask") {
		return true
	}
	tree, _ := value.(resource.Tree)
	for key, child := range tree {
		if holdsMaskRules(key, child) {
			return true
		}
	}
	return false
}
