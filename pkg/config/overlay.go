package config

import (
	"errors"
	"fmt"
	"slices"

	"carvel.dev/ytt/pkg/filepos"
	"carvel.dev/ytt/pkg/orderedmap"
	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/yamlmeta"
	"carvel.dev/ytt/pkg/yamltemplate"
	"carvel.dev/ytt/pkg/yttlibrary/overlay"
	"github.com/k14s/starlark-go/starlark"

	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	overlayFile   = "overlay.yml"
	currentObject = "_current"
)

// Overlay is the ytt overlay of a rebase rule.
type Overlay struct{ script script }

// Apply returns current, the object as rebased so far, with the overlay applied. The overlay sees the
// arguments as data.values._current, .new and .existing. A field of their metadata may be a
// jsontext.Value, which is decoded only if the overlay needs it. Apply is safe for concurrent use. An
// error may quote any of the three, so it must be masked like them.
func (o *Overlay) Apply(current, input, existing resource.Tree) (resource.Tree, error) {
	result, err := o.script.run(resource.Tree{currentObject: current, "new": input, "existing": existing})
	if err != nil {
		return nil, err
	}
	if result == nil {
		return current, nil
	}
	reply, _ := result.(resource.Tree)
	tree, ok := reply["object"].(resource.Tree)
	if !ok {
		return nil, errors.New("expected the overlay to leave a resource, but it left something other than a map")
	}
	for _, path := range resource.List(reply, "untouched") {
		value, _ := resource.Get(current, keysOf(path)...)
		tree = resource.With(tree, value, keysOf(path)...)
	}
	return tree, nil
}

func compileOverlay(source string) (evaluator, error) {
	documents, err := yamlmeta.NewDocumentSetFromBytes([]byte(source), yamlmeta.DocSetOpts{AssociatedName: overlayFile})
	if err != nil {
		return nil, err
	}
	compiled, err := yamltemplate.NewTemplate(overlayFile, yamltemplate.TemplateOpts{IgnoreUnknownComments: true}).Compile(documents)
	if err != nil {
		return nil, err
	}
	p, err := newYAMLProgram(overlayFile, compiled)
	if err != nil {
		return nil, err
	}
	return func(objects resource.Tree) (any, error) { return evaluateOverlay(p, objects) }, nil
}

// evaluateOverlay returns the object that is left and the paths of the fields to put back into it, or
// nil if the template gives no document.
func evaluateOverlay(p *yamlProgram, objects resource.Tree) (any, error) {
	loaded := &modules{template: p.launcher, values: toStarlark(objects)}
	result, err := p.evaluate(loaded)
	if err != nil {
		return nil, err
	}
	evaluated, _ := result.(*yamlmeta.DocumentSet)
	var overlays, others []*yamlmeta.Document
	for _, document := range evaluated.Items {
		if template.NewAnnotations(document).Has(overlay.AnnotationMatch) {
			overlays = append(overlays, document)
		} else if !document.IsEmpty() {
			others = append(others, document)
		}
	}
	if len(overlays)+len(others) == 0 {
		return nil, nil
	}
	current, untouched := withoutUntouched(resource.Map(objects, currentObject), overlays)
	object, err := applyDocuments(current, overlays, others, loaded.thread())
	if err != nil {
		return nil, err
	}
	return orderedmap.NewMapWithItems([]orderedmap.MapItem{{Key: "object", Value: object}, {Key: "untouched", Value: untouched}}), nil
}

// withoutUntouched puts null in place of each withheld field that no overlay can reach, and returns
// their paths. The parent then need not send them, nor read them back.
func withoutUntouched(current resource.Tree, overlays []*yamlmeta.Document) (_ resource.Tree, untouched []any) {
	for path, value := range withholdable(current) {
		_, withheld := value.(withheldField)
		if withheld && !slices.ContainsFunc(overlays, func(document *yamlmeta.Document) bool { return mayReach(document, keysOf(path)) }) {
			current = resource.With(current, nil, keysOf(path)...)
			untouched = append(untouched, path)
		}
	}
	return current, untouched
}

// applyDocuments applies overlay documents to the object and the template's other documents, of which one must be left.
func applyDocuments(object resource.Tree, overlays, others []*yamlmeta.Document, thread *starlark.Thread) (any, error) {
	first := &yamlmeta.Document{Value: yamlmeta.NewASTFromInterface(toYtt(object)), Position: filepos.NewUnknownPosition()}
	target := &yamlmeta.DocumentSet{Items: append([]*yamlmeta.Document{first}, others...)}
	for _, document := range overlays {
		right := &yamlmeta.DocumentSet{Items: []*yamlmeta.Document{document}}
		// The left side is edited in place.
		if _, err := (overlay.Op{Left: []*yamlmeta.DocumentSet{target}, Right: right, Thread: thread}).Apply(); err != nil {
			return nil, err
		}
	}
	left := slices.DeleteFunc(target.Items, (*yamlmeta.Document).IsEmpty)
	if len(left) != 1 {
		return nil, fmt.Errorf("expected the overlay to leave one resource, but it left %d", len(left))
	}
	return left[0].Value, nil
}
