package config

import (
	"errors"
	"fmt"
	"slices"

	"carvel.dev/ytt/pkg/filepos"
	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/yamlmeta"
	"carvel.dev/ytt/pkg/yamltemplate"
	"carvel.dev/ytt/pkg/yttlibrary/overlay"

	"github.com/davit-deploy/davit/pkg/resource"
)

const overlayFile = "overlay.yml"

// Overlay is the ytt overlay of a rebase rule.
type Overlay struct{ script script }

// Apply returns current, the object as rebased so far, with the overlay applied. The overlay sees the
// arguments as data.values._current, .new and .existing. Apply is safe for concurrent use. An error
// may quote any of the three, so it must be masked like them.
func (o *Overlay) Apply(current, input, existing resource.Tree) (resource.Tree, error) {
	result, err := o.script.run(resource.Tree{"_current": current, "new": input, "existing": existing})
	if err != nil {
		return nil, err
	}
	tree, ok := result.(resource.Tree)
	if !ok {
		return nil, errors.New("expected the overlay to leave a resource, but it left something other than a map")
	}
	return tree, nil
}

func compileOverlay(source string) (*template.CompiledTemplate, error) {
	documents, err := yamlmeta.NewDocumentSetFromBytes([]byte(source), yamlmeta.DocSetOpts{AssociatedName: overlayFile})
	if err != nil {
		return nil, err
	}
	return yamltemplate.NewTemplate(overlayFile, yamltemplate.TemplateOpts{IgnoreUnknownComments: true}).Compile(documents)
}

func evaluateOverlay(run yttRun) (any, error) {
	current := yamlmeta.NewASTFromInterface(toYtt(run.values["_current"]))
	documents, err := run.overlay(&yamlmeta.Document{Value: current, Position: filepos.NewUnknownPosition()})
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("expected the overlay to leave one resource, but it left %d", len(documents))
	}
	return documents[0].AsInterface(), nil
}

// overlay evaluates the template, and applies its overlay documents to the object and its other documents.
func (r yttRun) overlay(object *yamlmeta.Document) ([]*yamlmeta.Document, error) {
	_, result, err := r.compiled.Eval(r.thread(), r)
	if err != nil {
		return nil, err
	}
	evaluated, _ := result.(*yamlmeta.DocumentSet)
	target := &yamlmeta.DocumentSet{Items: []*yamlmeta.Document{object}}
	var overlays []*yamlmeta.Document
	for _, document := range evaluated.Items {
		if template.NewAnnotations(document).Has(overlay.AnnotationMatch) {
			overlays = append(overlays, document)
		} else if !document.IsEmpty() {
			target.Items = append(target.Items, document)
		}
	}
	for _, document := range overlays {
		right := &yamlmeta.DocumentSet{Items: []*yamlmeta.Document{document}}
		// The left side is edited in place.
		if _, err := (overlay.Op{Left: []*yamlmeta.DocumentSet{target}, Right: right, Thread: r.thread()}).Apply(); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(target.Items, (*yamlmeta.Document).IsEmpty), nil
}
