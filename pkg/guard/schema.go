package guard

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// This file follows the API server's pruning of custom resources by their structural schema.

const (
	preservesUnknown = "x-kubernetes-preserve-unknown-fields"
	embedsResource   = "x-kubernetes-embedded-resource"
)

var anyValue = resource.Tree{preservesUnknown: true}

// fieldSchema returns the schema of an object's field, or nil if the server drops that field.
func fieldSchema(schema resource.Tree, name string) resource.Tree {
	if resource.Bool(schema, embedsResource) && (name == "apiVersion" || name == "kind" || name == "metadata") {
		return anyValue
	}
	if field := resource.Map(schema, "properties", name); field != nil {
		return field
	}
	return unnamedFieldSchema(schema)
}

// unnamedFieldSchema returns the schema of the fields that an object's schema does not name, or nil.
func unnamedFieldSchema(schema resource.Tree) resource.Tree {
	if values := resource.Map(schema, "additionalProperties"); values != nil {
		return values
	}
	if resource.Bool(schema, preservesUnknown) || resource.Bool(schema, "additionalProperties") {
		return anyValue
	}
	return nil
}

func itemSchema(schema resource.Tree) resource.Tree {
	items := resource.Map(schema, "items")
	if resource.Bool(schema, preservesUnknown) {
		return resource.With(items, true, preservesUnknown)
	}
	return items
}

// narrows reports whether some value that passes the old schema whole loses a field to the new one.
// It spares the list of a CRD's objects for the usual update, which only adds fields.
func narrows(before, after resource.Tree) bool {
	if before == nil || after == nil {
		return before != nil
	}
	if resource.Equal(before, after) {
		return false
	}
	for _, name := range resource.KeysOfBoth(resource.Map(before, "properties"), resource.Map(after, "properties")) {
		if narrows(fieldSchema(before, name), fieldSchema(after, name)) {
			return true
		}
	}
	if resource.Bool(before, embedsResource) && !resource.Bool(after, embedsResource) {
		return true
	}
	hasItems := resource.Has(before, "items") || resource.Has(after, "items")
	return narrows(unnamedFieldSchema(before), unnamedFieldSchema(after)) || hasItems && narrows(itemSchema(before), itemSchema(after))
}

// prunedPaths returns the fields of a value that the new schema drops. A field that holds nothing
// but the old schema's defaults is no loss.
func prunedPaths(value any, before, after resource.Tree, path string) []string {
	var paths []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			paths = append(paths, prunedPaths(item, itemSchema(before), itemSchema(after), path+"[*]")...)
		}
	case resource.Tree:
		for name, child := range value {
			fieldPath := strings.TrimPrefix(path+"."+name, ".")
			if !resource.Has(before, "properties", name) && resource.Has(before, "additionalProperties") {
				fieldPath = path + ".*"
			}
			if schema := fieldSchema(after, name); schema != nil {
				paths = append(paths, prunedPaths(child, fieldSchema(before, name), schema, fieldPath)...)
			} else if !onlyDefaults(child, fieldSchema(before, name)) {
				paths = append(paths, fieldPath)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func onlyDefaults(value any, schema resource.Tree) bool {
	if resource.Equal(value, schema["default"]) {
		return true
	}
	fields, isObject := value.(resource.Tree)
	if !isObject || !resource.Has(schema, "default") {
		return false
	}
	for name, child := range fields {
		if !onlyDefaults(child, fieldSchema(schema, name)) {
			return false
		}
	}
	return true
}
