package schema

import (
	"maps"
	"slices"

	"github.com/davit-deploy/davit/pkg/manifest"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Problem is a field that a schema does not have, or whose value is of another type.
type Problem struct {
	Path  resource.Path
	Value any
	// Want names the right type, as in "a string". It is empty for an unknown field.
	Want string
	// Suggestion is the field that an unknown one is a near miss of, or "".
	Suggestion string
}

// Unknown reports whether the field does not exist at all.
func (p Problem) Unknown() bool { return p.Want == "" }

// Check returns the problems of an object in sorted order. A null is never one, as it sets nothing.
// A nil Kind finds none.
func (k *Kind) Check(tree resource.Tree) []Problem {
	if k == nil {
		return nil
	}
	c := checker{definitions: k.definitions}
	c.checkMap(k.root, tree, make(resource.Path, 0, 16))
	return c.problems
}

type checker struct {
	definitions map[string]*node
	problems    []Problem
}

func (c *checker) check(schema *node, value any, path resource.Path) {
	schema = c.resolve(schema)
	if schema == nil || value == nil {
		return
	}
	if want := wantedType(schema.Type, value); want != "" {
		c.problems = append(c.problems, Problem{Path: slices.Clone(path), Value: value, Want: want})
		return
	}
	switch value := value.(type) {
	case resource.Tree:
		c.checkMap(schema, value, path)
	case []any:
		items := schema.Items
		if schema.PreserveUnknownFields && items != nil {
			items = new(*items)
			items.PreserveUnknownFields = true
		}
		for i, item := range value {
			c.check(items, item, append(path, resource.IndexPart(i)))
		}
	}
}

// resolve follows a reference. It returns nil for a definition without properties, such as Quantity,
// IntOrString or RawExtension: the server reads those with code of their own.
func (c *checker) resolve(schema *node) *node {
	if schema == nil || schema.reference() == "" {
		return schema
	}
	definition := c.definitions[schema.reference()]
	if definition == nil || len(definition.Properties) == 0 {
		return nil
	}
	return definition
}

func (c *checker) checkMap(schema *node, tree resource.Tree, path resource.Path) {
	for _, key := range resource.SortedKeysIn(make([]string, 8), tree) {
		value := tree[key]
		field := append(path, resource.KeyPart(key)) //nolint:gocritic // the path is a stack, cloned when it is kept
		property, declared := schema.Properties[key]
		switch {
		case schema.EmbeddedResource && resourceFields[key] != nil:
			c.check(resourceFields[key], value, field)
		case declared:
			c.check(property, value, field)
		case schema.AdditionalProperties != nil:
			c.check(schema.AdditionalProperties, value, field)
		case value != nil && !schema.PreserveUnknownFields:
			c.problems = append(c.problems, Problem{Path: slices.Clone(field), Value: value, Suggestion: schema.nearMiss(key)})
		}
	}
}

func (n *node) nearMiss(key string) string {
	suggestion := resource.NearMiss(key, maps.Keys(n.Properties))
	if suggestion == "" && n.EmbeddedResource {
		return resource.NearMiss(key, maps.Keys(resourceFields))
	}
	return suggestion
}

var typeNames = map[string]string{
	"object": "a map", "array": "a list", "string": "a string", "boolean": "a boolean", "integer": "a number", "number": "a number",
}

// wantedType names the type that a value should have, or returns "" if it has that type.
func wantedType(schemaType string, value any) string {
	want := typeNames[schemaType]
	if want == manifest.Describe(value) {
		return ""
	}
	return want
}
