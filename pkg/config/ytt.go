package config

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"carvel.dev/ytt/pkg/cmd/ui"
	"carvel.dev/ytt/pkg/orderedmap"
	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/template/core"
	"carvel.dev/ytt/pkg/yttlibrary"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/syntax"

	"github.com/davit-deploy/davit/pkg/resource"
)

// checkSyntax parses the Starlark of a template, which compiling it does not.
func checkSyntax(name string, compiled *template.CompiledTemplate) error {
	_, err := recovering(func() (*syntax.File, error) { return syntax.Parse(name, compiled.CodeAsString(), syntax.BlockScanner) })
	if err != nil {
		return template.NewCompiledTemplateMultiError(err, yttRun{compiled: compiled})
	}
	return nil
}

// recovering returns a panic as an error: that is how ytt reports some faults of a template.
func recovering[T any](run func() (T, error)) (result T, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("ytt failed: %v", cause)
		}
	}()
	return run()
}

// yttRun is one run of a compiled template. It stands in for ytt's workspace, which would parse and
// compile the template, and print the object as YAML, on every run.
type yttRun struct {
	compiled *template.CompiledTemplate
	values   resource.Tree
}

func (r yttRun) thread() *starlark.Thread {
	return &starlark.Thread{Load: r.Load, Print: func(*starlark.Thread, string) {}}
}

// Load serves the modules that are built into ytt.
func (r yttRun) Load(_ *starlark.Thread, module string) (starlark.StringDict, error) {
	name, builtIn := strings.CutPrefix(module, "@ytt:")
	if !builtIn {
		return nil, errNoFiles
	}
	var values starlark.Value = starlark.None
	if name == "data" {
		values = asStruct(r.values)
	}
	silent := ui.NewCustomWriterTTY(false, io.Discard, io.Discard)
	return yttlibrary.NewAPI(r.compiled.TplReplaceNode, yttlibrary.NewDataModule(values, r), nil, silent).FindModule(name)
}

var errNoFiles = errors.New("a rule has no files, only the @ytt: modules")

func (r yttRun) FindCompiledTemplate(string) *template.CompiledTemplate { return r.compiled }
func (yttRun) FilePaths(string) ([]string, error)                       { return nil, errNoFiles }
func (yttRun) FileData(string) ([]byte, error)                          { return nil, errNoFiles }

func asStruct(tree resource.Tree) starlark.Value {
	return core.NewGoValueWithOpts(toYtt(tree), core.GoValueOpts{MapIsStruct: true}).AsStarlarkValue()
}

// toYtt copies a tree value. ytt's own conversion changes lists in place.
func toYtt(value any) any {
	switch value := value.(type) {
	case resource.Tree:
		items := make([]orderedmap.MapItem, len(value))
		for i, key := range resource.SortedKeys(value) {
			items[i] = orderedmap.MapItem{Key: key, Value: toYtt(value[key])}
		}
		return orderedmap.NewMapWithItems(items)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = toYtt(item)
		}
		return list
	}
	return value
}

// fromYtt converts a script's result, found at that depth, to a tree value.
func fromYtt(value any, depth int) (any, error) {
	if depth > maxResultDepth {
		return nil, fmt.Errorf("the result is nested more than %d deep", maxResultDepth)
	}
	switch value := value.(type) {
	case *orderedmap.Map:
		tree := make(resource.Tree, value.Len())
		return tree, value.IterateErr(func(key, child any) (err error) {
			tree[fmt.Sprint(key)], err = fromYtt(child, depth+1)
			return err
		})
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			converted, err := fromYtt(item, depth+1)
			if err != nil {
				return nil, err
			}
			list[i] = converted
		}
		return list, nil
	case int:
		return int64(value), nil
	case uint64:
		return resource.Number(float64(value)), nil
	case float64:
		if !math.IsInf(value, 0) && !math.IsNaN(value) {
			return resource.Number(value), nil
		}
	case nil, string, bool, int64:
		return value, nil
	}
	return nil, fmt.Errorf("the result holds a %T that JSON cannot express", value)
}
