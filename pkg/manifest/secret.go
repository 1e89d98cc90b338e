package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/davit-deploy/davit/pkg/resource"
)

// checkSecretValues fails if a Secret would get a value other than the one that was meant. Generated
// passwords can start with any character, and YAML gives some of those a meaning.
func (b *builder) checkSecretValues(secret *yaml.Node) error {
	for _, field := range []string{"data", "stringData"} {
		_, entries := findEntry(followAlias(secret), resource.KeyPart(field))
		if entries == nil {
			continue
		}
		if err := b.checkSecretEntries(entries); err != nil {
			return err
		}
	}
	return nil
}

// checkSecretEntries takes a map of values, or the list of maps that a merge key can have.
func (b *builder) checkSecretEntries(node *yaml.Node) error {
	node = followAlias(node)
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			if err := b.checkSecretEntries(item); err != nil {
				return err
			}
		}
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		var err error
		if isMergeKey(pair[0]) {
			err = b.checkSecretEntries(pair[1])
		} else {
			err = b.checkSecretEntry(pair[0], followAlias(pair[1]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var scalarTags = []string{"!!str", "!!binary", "!!null", "!!bool", "!!int", "!!float", "!!timestamp"}

func (b *builder) checkSecretEntry(key, value *yaml.Node) error {
	if value.Kind != yaml.ScalarNode {
		return nil
	}
	const misread = "YAML reads the value of %q in this Secret as %s, because it starts with '%c'; put it in quotes"
	name := followAlias(key).Value
	unquoted := value.Style&quotedStyles == 0
	absent := unquoted && value.Value == ""
	switch {
	case absent && len(validation.IsConfigMapKey(name)) > 0:
		// In "{password:abc}" the value is part of the key, so the key cannot be shown.
		return b.chunk.errorAt(key.Line, "a key of this Secret is not valid and has no value; is a space missing after a colon?")
	case value.Tag == "!" || value.Style&yaml.TaggedStyle != 0 && !slices.Contains(scalarTags, value.ShortTag()):
		return b.chunk.errorAt(value.Line, misread, name, "a tag", '!')
	case unquoted && value.Anchor != "" && !b.anchors[value].used:
		return b.chunk.errorAt(value.Line, misread, name, "an anchor", '&')
	case absent && len(key.LineComment) > 1 && !strings.ContainsAny(key.LineComment, " \t"):
		return b.chunk.errorAt(key.Line, misread, name, "a comment", '#')
	case isSopsCiphertext(value.Value):
		return b.chunk.errorAt(value.Line, "the value of %q in this Secret is encrypted with sops; decrypt its source first", name)
	}
	return nil
}
