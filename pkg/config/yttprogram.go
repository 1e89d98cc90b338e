package config

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"carvel.dev/ytt/pkg/cmd/ui"
	"carvel.dev/ytt/pkg/template"
	"carvel.dev/ytt/pkg/yttlibrary"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/syntax"
)

// program is the bytecode of a template. ytt itself would parse and compile the template's Starlark
// on every run, which takes longer than running it.
type program struct {
	// source gives errors their lines.
	source   *template.CompiledTemplate
	bytecode *starlark.Program
	// unresolved is a fault such as an undefined name. It fails only a rule that runs, as in kapp.
	unresolved error
}

// newProgram compiles a template whose code may call the named builtins.
func newProgram(file string, code []template.Line, instructions *template.InstructionSet, builtins []string) (*program, error) {
	p := &program{source: template.NewCompiledTemplate(file, slices.Clone(code), instructions, nil, nil)}
	parsed, err := recovering(func() (*syntax.File, error) { return syntax.Parse(file, p.source.CodeAsString(), syntax.BlockScanner) })
	if err != nil {
		return nil, p.withLines(err)
	}
	p.bytecode, p.unresolved = recovering(func() (*starlark.Program, error) {
		template.NewProgramAST(parsed, instructions).InsertTplCtxs()
		return starlark.FileProgram(parsed, func(name string) bool { return slices.Contains(builtins, name) })
	})
	return p, nil
}

// run executes the top level of the program, and returns its globals.
func (p *program) run(thread *starlark.Thread, builtins starlark.StringDict) (starlark.StringDict, error) {
	if p.unresolved != nil {
		return nil, p.withLines(p.unresolved)
	}
	globals, err := recovering(func() (starlark.StringDict, error) { return p.bytecode.Init(thread, builtins) })
	if err != nil {
		return nil, p.withLines(err)
	}
	globals.Freeze()
	return globals, nil
}

func (p *program) withLines(err error) error {
	return template.NewCompiledTemplateMultiError(err, &modules{template: p.source})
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

// modules serves the @ytt: modules to one run of a template. It stands in for ytt's workspace, which
// would read the template, and the objects as YAML, on every run.
type modules struct {
	template *template.CompiledTemplate
	// values is data.values.
	values starlark.Value
	api    *yttlibrary.API
}

func (m *modules) thread() *starlark.Thread {
	return &starlark.Thread{Load: m.Load, Print: func(*starlark.Thread, string) {}}
}

// Load serves the modules that are built into ytt.
func (m *modules) Load(_ *starlark.Thread, module string) (starlark.StringDict, error) {
	name, builtIn := strings.CutPrefix(module, "@ytt:")
	if !builtIn {
		return nil, errNoFiles
	}
	if m.api == nil {
		silent := ui.NewCustomWriterTTY(false, io.Discard, io.Discard)
		m.api = new(yttlibrary.NewAPI(m.template.TplReplaceNode, yttlibrary.NewDataModule(m.values, m), nil, silent))
	}
	return m.api.FindModule(name)
}

var errNoFiles = errors.New("a rule has no files, only the @ytt: modules")

func (m *modules) FindCompiledTemplate(string) *template.CompiledTemplate { return m.template }
func (*modules) FilePaths(string) ([]string, error)                       { return nil, errNoFiles }
func (*modules) FileData(string) ([]byte, error)                          { return nil, errNoFiles }

// yamlProgram is the program of a YAML template.
//
// Its code builds documents by calling builtins that ytt hands out only within Eval, which also
// compiles. So Eval gets a launcher of two lines, which passes the builtins on to the bytecode.
type yamlProgram struct {
	*program
	launcher *template.CompiledTemplate
	builtins []string
}

// newYAMLProgram turns its argument into the launcher.
func newYAMLProgram(file string, compiled *template.CompiledTemplate) (*yamlProgram, error) {
	code := compiled.Code()
	instructions, builtins := instructionsOf(code)
	p, err := newProgram(file, code, instructions, builtins)
	if err != nil {
		return nil, err
	}
	clear(code)
	code[0].Instruction = instructions.NewCode(`load("launcher", "launch")`)
	code[1].Instruction = instructions.NewCode("launch(" + strings.Join(builtins, ", ") + ")")
	return &yamlProgram{program: p, launcher: compiled, builtins: builtins}, nil
}

// instructionsOf returns the builtins of a YAML template's code. ytt gives their names a prefix for
// each template, which the first line shows.
func instructionsOf(code []template.Line) (instructions *template.InstructionSet, names []string) {
	prefix := strings.TrimSuffix(code[0].Instruction.Op().Name, "set_ctx_type")
	builtin := func(name string) template.InstructionOp {
		names = append(names, prefix+name)
		return template.InstructionOp{Name: prefix + name}
	}
	instructions = &template.InstructionSet{
		SetCtxType:            builtin("set_ctx_type"),
		StartCtx:              builtin("start_ctx"),
		EndCtx:                builtin("end_ctx"),
		StartNodeAnnotation:   builtin("start_node_annotation"),
		CollectNodeAnnotation: builtin("collect_node_annotation"),
		StartNode:             builtin("start_node"),
		SetNode:               builtin("set_node"),
		SetMapItemKey:         builtin("set_map_item_key"),
	}
	return instructions, names
}

// evaluate returns what ytt's Eval would of the whole template.
func (p *yamlProgram) evaluate(loaded *modules) (any, error) {
	var failure error
	launch := starlark.NewBuiltin("launch", func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		builtins := make(starlark.StringDict, len(args))
		for i, name := range p.builtins {
			builtins[name] = args[i]
		}
		_, failure = p.run(loaded.thread(), builtins) // on a thread of its own, so that no traceback shows the launcher
		return starlark.None, nil
	})
	load := func(*starlark.Thread, string) (starlark.StringDict, error) {
		return starlark.StringDict{"launch": launch}, nil
	}
	_, result, err := p.launcher.Eval(&starlark.Thread{Load: load}, loaded)
	if failure != nil {
		return nil, failure
	}
	return result, err
}
