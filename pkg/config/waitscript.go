package config

import (
	"errors"
	"time"

	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/template/core"
	"github.com/k14s/starlark-go/starlark"

	"github.com/davit-deploy/davit/pkg/resource"
)

const scriptFile = "resource.star"

// WaitScript is the Starlark program of a wait rule.
type WaitScript struct{ compiled *template.CompiledTemplate }

func compileWaitScript(text string) (*WaitScript, error) {
	return withYtt(func() (*WaitScript, error) {
		instructions := template.NewInstructionSet()
		code := template.NewCodeFromBytes([]byte(text), instructions)
		compiled := template.NewCompiledTemplate(scriptFile, code, instructions, template.NewNodes(), nil)
		return &WaitScript{compiled: compiled}, limit(scriptFile, compiled)
	})
}

// Run calls the script's is_done with the live object, to which it adds startTime and currentTime in
// Unix seconds. It is safe for concurrent use. An error or message may quote the object.
func (s *WaitScript) Run(obj resource.Tree, start, now time.Time) (Verdict, error) {
	values := resource.Clone(obj)
	values["startTime"], values["currentTime"] = start.Unix(), now.Unix()
	run := yttRun{compiled: s.compiled, values: values}
	return withYtt(func() (Verdict, error) {
		globals, _, err := s.compiled.Eval(run.thread(), run)
		if err != nil {
			return Verdict{}, err
		}
		isDone, found := globals["is_done"]
		if !found {
			return Verdict{}, errors.New("expected " + scriptFile + " to define is_done(resource)")
		}
		result, err := starlark.Call(run.thread(), isDone, starlark.Tuple{asStruct(values)}, nil)
		if err != nil {
			return Verdict{}, template.NewCompiledTemplateMultiError(err, run)
		}
		return verdictOf(result)
	})
}

func verdictOf(result starlark.Value) (Verdict, error) {
	value, err := core.NewStarlarkValue(result).AsGoValue()
	if err == nil {
		value, err = fromYtt(value)
	}
	if err != nil {
		return Verdict{}, err
	}
	doc := &document{origin: resource.Origin{File: "the result of is_done"}}
	get := (&field{doc: doc, value: value}).keys("done", "successful", "message", "unblockChanges")
	verdict := Verdict{
		Done:           get("done").flag(),
		Successful:     get("successful").flag(),
		UnblockChanges: get("unblockChanges").flag(),
		Message:        get("message").scalarText(),
	}
	return verdict, doc.err
}
