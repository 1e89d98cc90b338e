package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"carvel.dev/ytt/pkg/template"
	"github.com/k14s/starlark-go/starlark"
	"github.com/k14s/starlark-go/syntax"
)

// ytt's interpreter cannot be stopped, and overflows the stack on endless recursion. So a script is
// made to pass everything that it calls or loops over through a function that fails past these limits.
const (
	maxSteps     = 2_000_000
	maxCallDepth = 1000

	stepFunction = "__davit_step"
	stepsKey     = "steps"
)

func step(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	steps, _ := thread.Local(stepsKey).(int)
	steps += min(max(1, starlark.Len(args[0])), maxSteps+1)
	if thread.SetLocal(stepsKey, steps); steps > maxSteps {
		return nil, fmt.Errorf("the script made more than %d calls and turns of loops", maxSteps)
	}
	if thread.CallStackDepth() > maxCallDepth {
		return nil, fmt.Errorf("the script's calls are nested more than %d deep", maxCallDepth)
	}
	return args[0], nil
}

// limit checks a script's syntax, which ytt would do only on the first run, in some later deploy,
// and rewrites it to count its steps. It needs yttLock.
func limit(name string, compiled *template.CompiledTemplate) error {
	source := compiled.CodeAsString()
	file, err := recovering(func() (*syntax.File, error) { return syntax.Parse(name, source, syntax.BlockScanner) })
	if err != nil {
		return template.NewCompiledTemplateMultiError(err, yttRun{compiled: compiled})
	}
	starlark.Universe[stepFunction] = starlark.NewBuiltin("limit", step)

	// The scanner also ends a line at a lone CR, which would shift every position after it.
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), "\n")
	if len(lines) != strings.Count(source, "\n")+1 {
		return fmt.Errorf("expected the lines of %s to end in a line feed", name)
	}
	for _, insert := range stepCalls(file) {
		line := []rune(lines[insert.at.Line-1])
		lines[insert.at.Line-1] = string(line[:insert.at.Col-1]) + insert.text + string(line[insert.at.Col-1:])
	}
	code, instructions := compiled.Code(), template.NewInstructionSet()
	for i := range code {
		count := strings.Count(code[i].Instruction.AsString(), "\n") + 1
		code[i].Instruction, lines = instructions.NewCode(strings.Join(lines[:count], "\n")), lines[count:]
	}
	return nil
}

type insertion struct {
	at   syntax.Position
	text string
}

// stepCalls returns what to insert into a script, from its end to its start.
func stepCalls(file *syntax.File) []insertion {
	var counted []syntax.Expr
	endsShort := map[syntax.Position]bool{} // the span of x[i] leaves out the last bracket
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			// ytt finds its own instructions by name, and they call nothing.
			if name, named := node.Fn.(*syntax.Ident); !named || !strings.HasPrefix(name.Name, "__ytt_") {
				counted = append(counted, node.Fn)
			}
		case *syntax.WhileStmt:
			counted = append(counted, node.Cond)
			syntax.Walk(&syntax.IfStmt{Cond: node.Cond, True: node.Body}, visit) // Walk does not know "while"
			return false
		case *syntax.ForStmt:
			counted = append(counted, node.X)
		case *syntax.ForClause:
			counted = append(counted, node.X)
		case *syntax.IndexExpr:
			endsShort[node.Rbrack] = true
		case *syntax.SliceExpr:
			endsShort[node.Rbrack] = true
		}
		return true
	}
	syntax.Walk(file, visit)
	var inserts []insertion
	for _, expr := range counted {
		start, end := expr.Span()
		if endsShort[end] {
			end.Col++
		}
		inserts = append(inserts, insertion{start, " " + stepFunction + "(("}, insertion{end, "))"})
	}
	slices.SortFunc(inserts, func(a, b insertion) int {
		return cmp.Or(cmp.Compare(b.at.Line, a.at.Line), cmp.Compare(b.at.Col, a.at.Col))
	})
	return inserts
}
