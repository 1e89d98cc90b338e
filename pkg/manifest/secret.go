package manifest

import (
	"cmp"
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
			value := followAlias(pair[1])
			err = cmp.Or(b.checkSecretKey(node, pair[0], value), b.checkSecretEntry(pair[0], value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// InvalidSecretKey says what is wrong with a key without showing it, as it may be a piece of a password.
const InvalidSecretKey = "a key of this Secret is not valid: it may have only letters, digits, '-', '_' and '.'. Is a value indented too little?"

func isAbsent(value *yaml.Node) bool {
	return value.Kind == yaml.ScalarNode && value.Style&quotedStyles == 0 && value.Value == ""
}

// checkSecretKey never shows the key: in "{password:abc}" and "{password: abc,def}" it holds a part of the value.
func (b *builder) checkSecretKey(mapping, key, value *yaml.Node) error {
	valid := len(validation.IsConfigMapKey(followAlias(key).Value)) == 0
	switch {
	case !valid && isAbsent(value):
		return b.chunk.errorAt(key.Line, "a key of this Secret is not valid and has no value; is a space missing after a colon, or a value not in quotes?")
	case !valid:
		return b.chunk.errorAt(key.Line, "%s", InvalidSecretKey)
	case isAbsent(value) && mapping.Style&yaml.FlowStyle != 0 && value.Style&yaml.TaggedStyle == 0:
		return b.chunk.errorAt(key.Line, "a key of this Secret has no value; between { and }, put a value that has a comma in quotes")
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
	switch {
	case value.Tag == "!" || value.Style&yaml.TaggedStyle != 0 && !slices.Contains(scalarTags, value.ShortTag()):
		return b.chunk.errorAt(value.Line, misread, name, "a tag", '!')
	case unquoted && value.Anchor != "" && !b.anchors[value].used:
		return b.chunk.errorAt(value.Line, misread, name, "an anchor", '&')
	case isAbsent(value) && len(key.LineComment) > 1 && !strings.ContainsAny(key.LineComment, " \t"):
		return b.chunk.errorAt(key.Line, misread, name, "a comment", '#')
	case isSopsCiphertext(value.Value):
		return b.chunk.errorAt(value.Line, "the value of %q in this Secret is encrypted with sops; decrypt its source first", name)
	}
	return nil
}
