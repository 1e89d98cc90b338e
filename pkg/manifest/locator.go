package manifest

import (
	"weak"

	"go.yaml.in/yaml/v4"

	"github.com/davit-deploy/davit/pkg/resource"
)

// locator finds the fields of one object in its chunk. It keeps no YAML nodes, which take many times
// the memory of their text, and parses the chunk again when it is asked.
type locator struct {
	chunk    *chunk
	document int
	// path leads from the root of the document to the object. It is empty unless the document is a list.
	path resource.Path
}

// Line implements resource.Locator.
func (l *locator) Line(path resource.Path) int {
	_, line := l.locate(path)
	return l.chunk.fileLine(line)
}

// isLiteral reports whether a field is a "|" block that starts on the line of its key.
func (l *locator) isLiteral(path resource.Path) bool {
	node, line := l.locate(path)
	return node.Style&yaml.LiteralStyle != 0 && node.Line == line
}

func (l *locator) locate(path resource.Path) (*yaml.Node, int) {
	return locate(l.chunk.roots()[l.document], l.path.Append(path...))
}

// roots returns the root node of each document. The chunk must have been parsed once without an error.
func (c *chunk) roots() []*yaml.Node {
	c.lock.Lock()
	defer c.lock.Unlock()
	if roots := c.parsed.Value(); roots != nil {
		return *roots
	}
	var roots []*yaml.Node
	for root := range c.unpacked().documents() {
		roots = append(roots, root)
	}
	c.parsed = weak.Make(&roots)
	return roots
}

// locate returns the node at a path, or its nearest ancestor, with the line of its key if it has one.
func locate(node *yaml.Node, path resource.Path) (*yaml.Node, int) {
	line := node.Line
	for _, part := range path {
		node = followAlias(node)
		if part.Type == resource.PartIndex && node.Kind == yaml.SequenceNode && part.Index < len(node.Content) {
			node = node.Content[part.Index]
			line = node.Line
			continue
		}
		key, value := findEntry(node, part)
		if key == nil {
			break
		}
		node = value
		line = key.Line
	}
	return node, line
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// findEntry searches from the end, as the last of repeated or merged keys wins.
func findEntry(mapping *yaml.Node, part resource.Part) (key, value *yaml.Node) {
	if mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key = mapping.Content[i]
		value = mapping.Content[i+1]
		if !isMergeKey(key) {
			if part.SelectsKey(key.Value) {
				return key, value
			}
			continue
		}
		sources := []*yaml.Node{followAlias(value)}
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		for _, source := range sources {
			if key, value := findEntry(followAlias(source), part); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}
