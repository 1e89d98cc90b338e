package config

import (
	"errors"
	"time"

	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/template/core"
	"github.com/k14s/starlark-go/starlark"

	"github.com/davit-deploy/davit/pkg/resource"
)

const waitScriptFile = "resource.star"

// WaitScript is the Starlark program of a wait rule.
type WaitScript struct{ script script }

// Run calls the script's is_done with the live object, to which it adds startTime and currentTime in
// Unix seconds. It is safe for concurrent use. An error or message may quote the object.
func (s *WaitScript) Run(obj *resource.Object, start, now time.Time) (Verdict, error) {
	values := resource.Clone(WithManagedFields(obj, obj))
	values["startTime"] = start.Unix()
	values["currentTime"] = now.Unix()
	result, err := s.script.run(resource.Tree{"resource": values})
	if err != nil {
		return Verdict{}, err
	}
	return verdictOf(result)
}

func verdictOf(result any) (Verdict, error) {
	if result == nil {
		return Verdict{Message: "The wait rule's is_done returned None, and not a map with done: True"}, nil
	}
	doc := &document{origin: resource.Origin{File: "the result of is_done"}}
	get := (&field{doc: doc, value: result}).knownKeys("done", "successful", "message", "unblockChanges")
	verdict := Verdict{
		Done:           get("done").flag(),
		Successful:     get("successful").flag(),
		UnblockChanges: get("unblockChanges").flag(),
		Message:        get("message").text(),
	}
	return verdict, doc.err
}

func compileWaitScript(source string) (evaluator, error) {
	instructions := template.NewInstructionSet()
	p, err := newProgram(waitScriptFile, template.NewCodeFromBytes([]byte(source), instructions), instructions, nil)
	if err != nil {
		return nil, err
	}
	return func(objects resource.Tree) (any, error) { return evaluateWaitScript(p, objects["resource"]) }, nil
}

func evaluateWaitScript(p *program, obj any) (any, error) {
	loaded := &modules{template: p.source, values: toStarlark(obj)}
	globals, err := p.run(loaded.thread(), nil)
	if err != nil {
		return nil, err
	}
	isDone, found := globals["is_done"]
	if !found {
		return nil, errors.New("expected " + waitScriptFile + " to define is_done(resource)")
	}
	result, err := starlark.Call(loaded.thread(), isDone, starlark.Tuple{toStarlark(obj)}, nil)
	if err != nil {
		return nil, p.withLines(err)
	}
	return core.NewStarlarkValue(result).AsGoValue()
}
