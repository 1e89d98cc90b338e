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
	data := resource.Clone(resource.Map(obj.Tree(), "data"))
	plain := resource.Clone(resource.Map(obj.Tree(), "stringData"))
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
	data := resource.Clone(resource.Map(folded.Tree(), "data"))
	plain := resource.Tree{}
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

// respell returns a folded Secret with the input's own data and stringData, as rules and readers
// expect them. The keys that it has beyond those, or with another value, go into data.
func respell(folded, input *resource.Object) *resource.Object {
	if folded.GroupKind() != resource.Secret {
		return folded
	}
	tree := resource.Clone(folded.Tree())
	for _, field := range []string{"data", "stringData"} {
		delete(tree, field)
		if value, found := input.Tree()[field]; found {
			tree[field] = value
		}
	}
	written := resource.Map(Fold(input).Tree(), "data")
	data := resource.Clone(resource.Map(tree, "data"))
	for key, value := range resource.Map(folded.Tree(), "data") {
		if resource.Equal(value, written[key]) {
			continue
		}
		data[key] = value
		tree["data"] = data
		if written[key] != nil {
			tree = resource.Without(tree, "stringData", key)
		}
	}
	return folded.WithTree(tree)
}

func withData(secret *resource.Object, data, plain resource.Tree) *resource.Object {
	tree := resource.Clone(secret.Tree())
	for field, entries := range map[string]resource.Tree{"data": data, "stringData": plain} {
		if _, isMap := tree[field].(resource.Tree); !isMap && tree[field] != nil {
			continue // the server will reject it
		}
		tree[field] = entries
		if len(entries) == 0 {
			delete(tree, field)
		}
	}
	return secret.WithTree(tree)
}
