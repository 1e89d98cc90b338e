package diff

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Fold returns a Secret as the server stores it, with stringData encoded into data.
// Any other object is returned as it is.
func Fold(obj *resource.Object) *resource.Object {
	if obj.GroupKind() != resource.Secret {
		return obj
	}
	data, plain := resource.Clone(resource.Map(obj.Tree(), "data")), resource.Clone(resource.Map(obj.Tree(), "stringData"))
	for key, value := range data {
		if text, isText := value.(string); isText || value == nil {
			data[key] = withoutLineEnds.Replace(text)
		}
	}
	for key, value := range plain {
		// Anything but text stays where it is, for the server to reject.
		if text, isText := value.(string); isText || value == nil {
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			delete(plain, key)
		}
	}
	return withData(obj, data, plain)
}

var withoutLineEnds = strings.NewReplacer("\n", "", "\r", "")

// unfold moves keys of a folded Secret back to stringData where the next version has them there,
// or, for keys that it drops, where the last one had, so that a diff compares like with like.
func unfold(folded, next, last *resource.Object) *resource.Object {
	if folded.GroupKind() != resource.Secret {
		return folded
	}
	data, plain := resource.Clone(resource.Map(folded.Tree(), "data")), resource.Tree{}
	for key := range data {
		spelled := next.Tree()
		if !resource.Has(spelled, "data", key) && !resource.Has(spelled, "stringData", key) {
			spelled = last.Tree()
		}
		decoded, err := base64.StdEncoding.DecodeString(resource.String(data, key))
		if resource.Has(spelled, "stringData", key) && err == nil && utf8.Valid(decoded) {
			plain[key] = string(decoded)
			delete(data, key)
		}
	}
	return withData(folded, data, plain)
}

func withData(secret *resource.Object, data, plain resource.Tree) *resource.Object {
	tree := resource.Clone(secret.Tree())
	for field, entries := range map[string]resource.Tree{"data": data, "stringData": plain} {
		if tree[field] = entries; len(entries) == 0 {
			delete(tree, field)
		}
	}
	return secret.WithTree(tree)
}
