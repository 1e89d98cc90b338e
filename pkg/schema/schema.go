// Package schema finds the fields of an object that its kind does not have, by the server's OpenAPI
// or by a CustomResourceDefinition.
package schema

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/resource"
)

// node is the part of an OpenAPI v3 schema that says which fields exist, and of what type.
type node struct {
	Type                  string           `json:"type,omitzero"`
	Properties            map[string]*node `json:"properties,omitzero"`
	AdditionalProperties  *node            `json:"additionalProperties,omitzero"`
	Items                 *node            `json:"items,omitzero"`
	PreserveUnknownFields bool             `json:"x-kubernetes-preserve-unknown-fields,omitzero"`
	EmbeddedResource      bool             `json:"x-kubernetes-embedded-resource,omitzero"`
	Kinds                 []versionedKind  `json:"x-kubernetes-group-version-kind,omitzero"`
	// Ref names a definition. The server wraps it in AllOf if the field also has a description.
	Ref   string  `json:"$ref,omitzero"`
	AllOf []*node `json:"allOf,omitzero"`
}

type versionedKind struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// UnmarshalJSONFrom also reads the boolean that additionalProperties can be, as a schema for anything.
func (n *node) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		n.PreserveUnknownFields = true
		return decoder.SkipValue()
	}
	type plain node
	return json.UnmarshalDecode(decoder, (*plain)(n))
}

// reference returns the name of the definition that the node stands for, or "".
func (n *node) reference() string {
	ref := n.Ref
	if len(n.AllOf) == 1 && n.AllOf[0] != nil {
		ref = n.AllOf[0].Ref
	}
	return strings.TrimPrefix(ref, "#/components/schemas/")
}

// Kind is the schema of one version of a kind.
type Kind struct {
	root        *node
	definitions map[string]*node
}

// document is the OpenAPI document of one API version, without all that a check does not need.
type document struct {
	Components struct {
		Schemas map[string]*node `json:"schemas"`
	} `json:"components"`
}

// kinds returns the schema of each kind of an API version, by its name.
func (d document) kinds(apiVersion string) map[string]*Kind {
	group, version := resource.SplitAPIVersion(apiVersion)
	kinds := map[string]*Kind{}
	for _, definition := range d.Components.Schemas {
		// A kind without properties has no published schema, and may hold anything.
		if definition == nil || len(definition.Properties) == 0 {
			continue
		}
		for _, kind := range definition.Kinds {
			if kind.Group == group && kind.Version == version {
				kinds[kind.Kind] = &Kind{root: definition, definitions: d.Components.Schemas}
			}
		}
	}
	return kinds
}

// FromCRD returns the schema that a CustomResourceDefinition gives one of its versions. It returns
// nil if there is none, or if it is malformed, which the server will report.
func FromCRD(crd *resource.Object, version string) *Kind {
	if resource.Bool(crd.Tree(), "spec", "preserveUnknownFields") {
		return nil
	}
	for _, entry := range resource.Maps(crd.Tree(), "spec", "versions") {
		written := resource.Map(entry, "schema", "openAPIV3Schema")
		if resource.String(entry, "name") != version || written == nil {
			continue
		}
		root := &node{}
		if err := json.Unmarshal(resource.JSON(written), root); err != nil {
			return nil
		}
		root.EmbeddedResource = true
		return &Kind{root: root}
	}
	return nil
}
