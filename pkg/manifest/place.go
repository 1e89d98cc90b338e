package manifest

import (
	"weak"

	"go.yaml.in/yaml/v4"

	"github.com/davit-deploy/davit/pkg/resource"
)

// place is where in a chunk an object was written. It holds no nodes, which take many times the
// memory of their text.
type place struct {
	chunk    *chunk
	document int
	// path leads from the root of the document to an item of a list.
	path resource.Path
}

// Line implements resource.Locator.
func (p *place) Line(path resource.Path) int {
	_, line := p.locate(path)
	return p.chunk.fileLine(line)
}

// isLiteral reports whether a field is a "|" block that starts on the line of its key.
func (p *place) isLiteral(path resource.Path) bool {
	node, line := p.locate(path)
	return node.Style&yaml.LiteralStyle != 0 && node.Line == line
}

func (p *place) locate(path resource.Path) (*yaml.Node, int) {
	return locate(p.chunk.roots()[p.document], p.path.Append(path...))
}

// roots parses a chunk again that was parsed without an error.
func (c *chunk) roots() []*yaml.Node {
	c.lock.Lock()
	defer c.lock.Unlock()
	if roots := c.parsed.Value(); roots != nil {
		return *roots
	}
	var roots []*yaml.Node
	for root := range c.documents() {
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
		node, line = value, key.Line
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
		key, value = mapping.Content[i], mapping.Content[i+1]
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
			if key, value = findEntry(followAlias(source), part); key != nil {
				return key, value
			}
		}
	}
	return nil, nil
}
