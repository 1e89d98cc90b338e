package manifest

import (
	"slices"
	"strconv"
	"sync/atomic"

	"go.yaml.in/yaml/v4"

	"github.com/davit-deploy/davit/pkg/resource"
)

// builder turns the nodes of one chunk into objects.
type builder struct {
	chunkResult
	chunk *chunk
	// aliasedSize is the size that aliases have added to the whole input.
	aliasedSize *atomic.Int64
	scalars     map[string]any
	subtrees    *resource.Subtrees

	anchors map[*yaml.Node]anchored
	// size and deepest measure what was built so far as if aliases were written out.
	size    int64
	deepest int
}

// anchored is a value that aliases refer to. Its size counts once for each alias, because later
// steps walk every use of it.
type anchored struct {
	value  any
	size   int64
	height int
	// used says that an alias refers to the value.
	used bool
}

// nodeSize is about what a value costs in memory beside its text.
const nodeSize = 64

func (b *builder) value(node *yaml.Node, depth int) (any, error) {
	if node.Anchor == "" {
		return b.content(node, depth)
	}
	size := b.size
	deepest := b.deepest
	b.deepest = depth
	value, err := b.content(node, depth)
	if b.anchors == nil {
		b.anchors = map[*yaml.Node]anchored{}
	}
	b.anchors[node] = anchored{value: value, size: b.size - size, height: b.deepest - depth}
	b.deepest = max(b.deepest, deepest)
	return value, err
}

func (b *builder) content(node *yaml.Node, depth int) (any, error) {
	if err := b.grow(node, nodeSize+int64(len(node.Value)), depth); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.MappingNode:
		return b.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, child := range node.Content {
			item, err := b.value(child, depth+1)
			if err != nil {
				return nil, err
			}
			list[i] = item
		}
		return b.subtrees.List(list), nil
	case yaml.AliasNode:
		return b.alias(node, depth)
	default:
		return b.scalar(node)
	}
}

// grow counts a node towards the limits on size and nesting.
func (b *builder) grow(node *yaml.Node, size int64, depth int) error {
	if depth > maxDepth {
		return b.chunk.errorAt(node.Line, "%s", tooDeep)
	}
	b.size += size
	b.deepest = max(b.deepest, depth)
	return nil
}

func (b *builder) alias(node *yaml.Node, depth int) (any, error) {
	target, found := b.anchors[node.Alias]
	if !found {
		return nil, b.chunk.errorAt(node.Line, "%s", unknownAlias)
	}
	target.used = true
	b.anchors[node.Alias] = target
	total := b.aliasedSize.Add(target.size)
	if total > maxAliasedSize {
		return nil, b.chunk.errorAt(node.Line, "aliases expand to more than the limit of %d MiB", maxAliasedSize/mebibyte)
	}
	return target.value, b.grow(node, target.size, depth+target.height)
}

func isMergeKey(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Value == "<<" && key.Style&quotedStyles == 0
}

func (b *builder) mapping(node *yaml.Node, depth int) (resource.Tree, error) {
	tree := b.subtrees.NewMap(len(node.Content) / 2)
	// merged has the keys that a merge key set, which a written key is meant to replace.
	var merged map[string]bool
	for pair := range slices.Chunk(node.Content, 2) {
		keyNode := pair[0]
		key, err := b.key(keyNode, depth+1)
		if err != nil {
			return nil, err
		}
		value, err := b.value(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if isMergeKey(keyNode) {
			if merged == nil {
				merged = map[string]bool{}
			}
			if err := b.merge(tree, merged, keyNode, value); err != nil {
				return nil, err
			}
			continue
		}
		earlier, repeated := tree[key]
		switch {
		case !repeated:
		case merged[key]:
			delete(merged, key)
		case depth == 0:
			return nil, b.chunk.errorAt(keyNode.Line, "the top-level key %q is repeated; is a '---' missing between two resources?", key)
		case !resource.Equal(earlier, value):
			b.warn(keyNode.Line, "the key %q is repeated with another value; the last one is used", key)
		}
		tree[key] = value
	}
	return b.subtrees.Map(tree), nil
}

// merge lets the first of several maps win. As in kubectl, it also replaces keys written above it.
func (b *builder) merge(tree resource.Tree, merged map[string]bool, keyNode *yaml.Node, value any) error {
	sources, ok := value.([]any)
	if !ok {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		entries, ok := source.(resource.Tree)
		if !ok {
			return b.chunk.errorAt(keyNode.Line, "a merge key (<<) needs a map or a list of maps")
		}
		for _, key := range resource.SortedKeys(entries) {
			if earlier, found := tree[key]; found && !merged[key] && !resource.Equal(earlier, entries[key]) {
				b.warn(keyNode.Line, "the merge key (<<) replaces the key %q above it; put it first to let that key win", key)
			}
			tree[key] = entries[key]
			merged[key] = true
		}
	}
	return nil
}

func (b *builder) key(node *yaml.Node, depth int) (string, error) {
	value, err := b.value(node, depth)
	if err != nil {
		return "", err
	}
	var key string
	switch value := value.(type) {
	case string:
		return value, nil
	case bool:
		key = strconv.FormatBool(value)
	case int64:
		key = strconv.FormatInt(value, 10)
	case float64:
		key = strconv.FormatFloat(value, 'g', -1, 32)
	default:
		return "", b.chunk.explain(node.Line, node.Line, "a key must be a string, but is "+Describe(value))
	}
	if node.Kind == yaml.ScalarNode && key != node.Value {
		b.warn(node.Line, "YAML reads the key %s as %q; quote it to keep it as written", node.Value, key)
	}
	return key, nil
}

func (b *builder) warn(line int, format string, args ...any) {
	b.warnings = append(b.warnings, b.chunk.message(line, format, args...))
}

// Describe names the type of a tree value for a message, as in "a number".
func Describe(value any) string {
	switch value.(type) {
	case resource.Tree:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case nil:
		return "null"
	default:
		return "a number"
	}
}
