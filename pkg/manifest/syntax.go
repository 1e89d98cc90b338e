package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// documents yields the root node of each document, or an error as the last thing.
func (c *chunk) documents() iter.Seq2[*yaml.Node, error] {
	var jsonErr error
	if startsLikeJSON(c.data) {
		roots, err := c.jsonValues()
		if err == nil {
			return eachRoot(roots)
		}
		// This may be YAML's flow style. If YAML fails too, and a whole JSON value came first,
		// the text is a JSON stream and the JSON error is the one that helps.
		if len(roots) > 0 {
			jsonErr = err
		}
	}
	if roots, ok := c.withJSONLists(); ok {
		return eachRoot(roots)
	}
	return func(yield func(*yaml.Node, error) bool) {
		for root, err := range yamlDocuments(c.data) {
			if err != nil {
				err = cmp.Or(jsonErr, c.syntaxError(err))
			}
			if !yield(root, err) {
				return
			}
		}
	}
}

func eachRoot(roots []*yaml.Node) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		for _, root := range roots {
			if !yield(root, nil) {
				return
			}
		}
	}
}

// yamlDocuments yields the root node of each document, or the library's error as the last thing.
func yamlDocuments(data []byte) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		decoder := yaml.NewDecoder(bytes.NewReader(withoutVersion(data)))
		for {
			var document yaml.Node
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if len(document.Content) > 0 && !yield(document.Content[0], nil) {
				return
			}
		}
	}
}

// withoutVersion turns the directive "%YAML 1.2", which the library refuses, into a comment.
func withoutVersion(data []byte) []byte {
	const directive = "%YAML 1.2"
	if !bytes.Contains(data, []byte(directive)) {
		return data
	}
	return bytes.ReplaceAll(append([]byte("\n"), data...), []byte("\n"+directive), []byte("\n#"))[1:]
}

func (c *chunk) errorAt(line int, format string, args ...any) error {
	return errors.New(c.message(line, format, args...))
}

var (
	tooDeep      = fmt.Sprintf("nested deeper than the limit of %d levels", maxDepth)
	unknownAlias = "an alias names no anchor that ends earlier in this document (quote a value that starts with '*')"
)

// syntaxError rewords an error of the YAML library. Only those of its scanner and parser are fixed
// texts; the others may quote the input.
func (c *chunk) syntaxError(err error) error {
	problem, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return c.errorAt(1, "invalid YAML")
	}
	line := max(problem.Mark.Line, 1)
	opened := problem.ContextMark.Line
	switch {
	case problem.Stage == yaml.ReaderStage && strings.HasSuffix(c.text.name, ".tgz"):
		return c.errorAt(1, "this is an archive; if it is a Helm chart, deploy it with --chart in place of -f")
	case problem.Stage == yaml.ReaderStage:
		at := bytes.IndexFunc(c.data, func(r rune) bool {
			return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\u0085' || r == '\ufffe' || r == '\uffff'
		})
		line = 1 + bytes.Count(c.data[:max(at, 0)], []byte("\n"))
		return c.errorAt(line, "found a control character; expected text in UTF-8, or in UTF-16 with a byte-order mark")
	case strings.Contains(problem.Message, "max depth"):
		return c.errorAt(line, "%s", tooDeep)
	case strings.Contains(problem.Message, "unknown anchor"):
		return c.errorAt(line, "%s", unknownAlias)
	case strings.Contains(problem.Message, "YAML tag"):
		return c.errorAt(line, "invalid YAML: malformed tag (quote a value that starts with '!')")
	case problem.Stage != yaml.ScannerStage && problem.Stage != yaml.ParserStage:
		return c.explain(line, line, "invalid YAML")
	case opened == 0 || opened == line:
		return c.explain(line, line, "invalid YAML: "+problem.Message)
	case strings.Contains(problem.ContextMsg, "simple key") || strings.Contains(problem.ContextMsg, "quoted scalar"):
		// The library notices an unclosed quote or a missing colon only lines later.
		return c.explain(opened, line, "invalid YAML: "+problem.Message+" "+problem.ContextMsg)
	}
	context := fmt.Sprintf("%s that starts on line %d", problem.ContextMsg, c.fileLine(opened))
	return c.explain(line, line, "invalid YAML: "+problem.Message+" "+context)
}

// explain returns the error for a syntax problem between two lines. If the text shows a well-known
// cause, such as a merge conflict or a tab, the error names that cause instead.
func (c *chunk) explain(line, last int, problem string) error {
	var cause error
	number := 0
	for content := range bytes.Lines(c.data) {
		number++
		if bytes.HasPrefix(content, []byte("<<<<<<< ")) {
			return c.errorAt(number, "found a merge conflict marker; resolve the conflict first")
		}
		// The cause can be on the first line, or on the line before the one that the library blames.
		suspect := number <= last && (number == 1 || number >= line-1)
		if cause != nil || !suspect {
			continue
		}
		mistake := foreignSyntax(content)
		if mistake == "" && number >= line {
			mistake = c.mistakeInBlamedLine(content)
		}
		if mistake != "" {
			cause = c.errorAt(number, "%s", mistake)
		}
	}
	if start := bytes.TrimSpace(c.data); bytes.HasPrefix(start, []byte("<")) && !bytes.HasPrefix(start, []byte("<<")) {
		return c.errorAt(1, "found HTML or XML in place of YAML or JSON; a URL must lead to the raw file")
	}
	if cause != nil {
		return cause
	}
	// The end of the input counts as a line of its own for the library.
	return c.errorAt(max(min(line, number), 1), "%s", problem)
}

const foundTemplate = "found a template expression ({{ }}); deploy a Helm chart with --chart, and render other templates first"

// foreignSyntax describes what a line has that YAML never allows, or returns "".
func foreignSyntax(line []byte) string {
	body := bytes.TrimLeft(line, " \t")
	switch {
	case bytes.HasPrefix(body, []byte("#")):
		return ""
	case bytes.HasPrefix(line, []byte("```")):
		return "found a Markdown code fence (```); remove it"
	case bytes.HasPrefix(body, []byte("//")) || bytes.HasPrefix(body, []byte("/*")):
		return "found a comment in a style that neither JSON nor YAML has; remove it"
	case bytes.Contains(line, []byte(":\u00a0")) || bytes.HasPrefix(body, []byte("\u00a0")):
		return "found a no-break space (U+00A0) in place of a space"
	case bytes.HasPrefix(body, []byte("{{")):
		return foundTemplate
	}
	return ""
}

// mistakeInBlamedLine describes what can be valid elsewhere, but is the likely cause in a line that
// failed to parse. It returns "" if there is nothing.
func (c *chunk) mistakeInBlamedLine(line []byte) string {
	body := bytes.TrimLeft(line, " \t")
	indentation := line[:len(line)-len(body)]
	switch {
	case bytes.HasPrefix(body, []byte("#")):
		return ""
	case bytes.Contains(body, []byte(" {{")):
		return foundTemplate
	case bytes.ContainsRune(indentation, '\t') && !startsLikeJSON(c.data):
		return "found a tab in the indentation, where YAML allows only spaces"
	}
	return ""
}
