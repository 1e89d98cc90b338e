package manifest

import (
	"path/filepath"
	"slices"
	"strings"
	"weak"

	"go.yaml.in/yaml/v4"

	"github.com/davit-deploy/davit/pkg/resource"
)

// chunkResult is what one chunk held.
type chunkResult struct {
	objects   []parsedObject
	documents int
	warnings  []string
	err       error
}

// parsedObject is an object whose document number in the file is not known yet.
type parsedObject struct {
	tree    resource.Tree
	line    int
	locator *locator
}

func (b *builder) build() chunkResult {
	var roots []*yaml.Node
	for root, err := range b.chunk.documents() {
		if err == nil {
			err = b.document(root)
		}
		if err != nil {
			return chunkResult{err: err}
		}
		roots = append(roots, root)
		b.documents++
	}
	b.chunk.parsed = weak.Make(&roots)
	return b.chunkResult
}

func (b *builder) document(root *yaml.Node) error {
	clear(b.anchors)
	value, err := b.value(root, 0)
	if value == nil || err != nil {
		return err
	}
	if items, ok := value.([]any); ok {
		return b.items(items, nil, root, nil)
	}
	return b.object(value, root, nil)
}

// object adds the resource, or the list of resources, that is at path in a document.
func (b *builder) object(value any, root *yaml.Node, path resource.Path) error {
	node, line := locate(root, path)
	tree, ok := value.(resource.Tree)
	if !ok {
		return b.chunk.explain(line, line, "expected a resource, which is a map with apiVersion, kind and metadata, but found "+Describe(value))
	}
	if isSopsEncrypted(tree) {
		return b.chunk.errorAt(line, "this document is encrypted with sops; %s", decryptAdvice)
	}
	if isList(tree) {
		return b.items(resource.List(tree, "items"), tree, root, path.Append(resource.KeyPart("items")))
	}
	if advice := renderAdvice(tree, filepath.Base(b.chunk.text.name)); advice != "" {
		return b.chunk.errorAt(line, "%s", advice)
	}
	tree, wrong := checkMetadata(tree)
	if wrong != nil {
		_, line = locate(node, wrong.field)
		return b.chunk.errorAt(line, "%s", wrong)
	}
	if tree["kind"] == resource.Secret.Kind && tree["apiVersion"] == "v1" {
		if err := b.checkSecretValues(node); err != nil {
			return err
		}
	}
	at := &locator{chunk: b.chunk, document: b.documents, path: path}
	b.objects = append(b.objects, parsedObject{tree: tree, line: b.chunk.fileLine(line), locator: at})
	return nil
}

func (b *builder) items(items []any, list resource.Tree, root *yaml.Node, path resource.Path) error {
	// The API server leaves the type out of the items of, say, a ConfigMapList.
	kind, typed := strings.CutSuffix(resource.String(list, "kind"), "List")
	for i, item := range items {
		if tree, ok := item.(resource.Tree); ok && typed && kind != "" && tree["kind"] == nil && tree["apiVersion"] == nil {
			tree = resource.With(tree, kind, "kind")
			item = resource.With(tree, list["apiVersion"], "apiVersion")
		}
		if err := b.object(item, root, path.Append(resource.IndexPart(i))); err != nil {
			return err
		}
	}
	return nil
}

// isList tells a list of resources from a named resource that has a field called items.
func isList(tree resource.Tree) bool {
	value, found := tree["items"]
	items, ok := value.([]any)
	kind := resource.String(tree, "kind")
	switch {
	case !found || !ok && value != nil:
		return false
	case kind == "List":
		return true
	case !resource.Has(tree, "metadata", "name") && !resource.Has(tree, "metadata", "generateName"):
		return ok || strings.HasSuffix(kind, "List")
	}
	return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool {
		tree, _ := item.(resource.Tree)
		return !resource.Has(tree, "apiVersion") || !resource.Has(tree, "kind") || !resource.Has(tree, "metadata")
	})
}

// renderAdvice says how to deploy a kustomization or a Helm chart. For anything else it returns "".
func renderAdvice(tree resource.Tree, fileName string) string {
	kindless := tree["kind"] == nil
	switch {
	case strings.HasPrefix(resource.String(tree, "apiVersion"), "kustomize.config.k8s.io/"),
		kindless && strings.EqualFold(strings.TrimSuffix(fileName, filepath.Ext(fileName)), "kustomization"):
		return "this is a kustomization; deploy its folder with '-k FOLDER' (--kustomize) in place of -f"
	case kindless && fileName == "Chart.yaml":
		return "this is a Helm chart; deploy its folder with '--chart FOLDER' in place of -f"
	}
	return ""
}
