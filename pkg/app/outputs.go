package app

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Output is a value that an app produced.
type Output struct {
	Name string `json:"name"`
	// Type is string, number, boolean, array or object, and empty while the value is absent.
	Type      string `json:"type"`
	Sensitive bool   `json:"sensitive"`
	// Value is a string as it is, and anything else as JSON. It is empty for a sensitive output.
	Value string `json:"value"`
	// Resource and Path say where the value is read.
	Resource resource.Ref `json:"resource"`
	Path     string       `json:"path"`
}

// Absent reports whether the path selected nothing.
func (o Output) Absent() bool { return o.Type == "" }

// OutputNames returns the outputs' names.
func OutputNames(outputs []Output) []string {
	var names []string
	for _, output := range outputs {
		names = append(names, output.Name)
	}
	return names
}

var outputName = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`)

// DeclaredOutputs returns the outputs that objects declare, sorted by name and without values.
func DeclaredOutputs(objects []*resource.Object) ([]Output, error) {
	var outputs []Output
	declaredBy := map[string]*resource.Object{}
	for _, obj := range objects {
		for _, annotation := range obj.AnnotationFamily(resource.AnnotationOutput) {
			name := strings.TrimPrefix(annotation.Name[len(resource.AnnotationOutput):], ".")
			if !outputName.MatchString(name) {
				return nil, prepare.AnnotationError(obj, annotation.Name, "to be named "+resource.AnnotationOutput+".<name>")
			}
			if _, _, err := compile(annotation.Value); err != nil {
				return nil, prepare.AnnotationError(obj, annotation.Name, fmt.Sprintf("to be a JSONPath: %s", err))
			}
			switch first := declaredBy[name]; {
			case first == nil:
				declaredBy[name] = obj
				outputs = append(outputs, Output{Name: name, Resource: obj.Ref(), Path: annotation.Value})
			case !versionOf(first, obj) && !versionOf(obj, first):
				return nil, prepare.AnnotationError(obj, annotation.Name, fmt.Sprintf("not to repeat the output name '%s' of '%s'", name, first))
			}
		}
	}
	slices.SortFunc(outputs, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return outputs, nil
}

// versionOf knows the copy that versioned-keep-original makes, with the same annotations.
func versionOf(versioned, original *resource.Object) bool {
	base, _, ok := prepare.SplitVersion(versioned)
	return ok && base == original.Key()
}

var bareField = regexp.MustCompile(`^[.$]?[^\s{}]*[^\s{}.]$|^[.$]?[^\s{}]*\[\?\([^{}]*\)\][^\s{}]*$`)

// compile takes a template, as in -o jsonpath, or a bare path, as in -o custom-columns.
// A lone expression keeps the type of what it selects; any other template gives text.
func compile(expression string) (path *jsonpath.JSONPath, lone bool, err error) {
	if expression = strings.TrimSpace(expression); bareField.MatchString(expression) {
		expression = "{." + strings.TrimLeft(expression, "$.") + "}"
	}
	err = parallel.Guard(func() error {
		parsed, err := jsonpath.Parse("", expression)
		if err != nil {
			return err
		}
		selecting := false
		for _, node := range parsed.Root.Nodes {
			action, _ := node.(*jsonpath.ListNode)
			if action == nil || len(action.Nodes) == 0 {
				continue
			}
			if word, isWord := action.Nodes[0].(*jsonpath.IdentifierNode); isWord && word.Name != "range" && word.Name != "end" {
				return fmt.Errorf("a field starts with a dot, as in {.%s}", word.Name)
			}
			selecting = true
		}
		if !selecting {
			return errors.New("it selects nothing; write it like {.status.loadBalancer.ingress[0].ip}")
		}
		path, lone = jsonpath.New(""), len(parsed.Root.Nodes) == 1
		return path.Parse(expression)
	})
	return path, lone, err
}

// Read returns the output with its value in the live object, which may be nil. The value of a
// sensitive output is left out.
func (o Output) Read(live *resource.Object, masker *mask.Masker) Output {
	o.Type, o.Value, o.Sensitive = "", "", o.Resource.Key().GroupKind == resource.Secret && secretData.MatchString(o.Path)
	if live == nil {
		return o
	}
	// Whatever masking changes about the result overlaps a masked field, however the path gets there.
	_, masked := o.selectFrom(masker.View().Hide(live.WithoutBookkeeping()))
	if o.Type, o.Value = o.Reveal(live); o.Sensitive || o.Value != masked {
		o.Sensitive, o.Value = true, ""
	}
	return o
}

var secretData = regexp.MustCompile(`^\s*\{?\s*\$?\.?(data|stringData)\b`)

// Reveal returns the type and the value, sensitive or not. A Secret's data is decoded.
func (o Output) Reveal(live *resource.Object) (valueType, value string) {
	live = live.WithoutBookkeeping()
	if data := resource.Map(live.Tree(), "data"); live.GroupKind() == resource.Secret && data != nil {
		decoded := resource.MapLeaves(data, func(leaf any) any {
			encoded, _ := leaf.(string)
			plain, _ := base64.StdEncoding.DecodeString(encoded) // the server has validated it
			return string(plain)
		})
		live = live.With(decoded, "data").With(decoded, "stringData")
	}
	return o.selectFrom(live)
}

func (o Output) selectFrom(obj *resource.Object) (valueType, value string) {
	path, lone, err := compile(o.Path)
	if err != nil {
		return "", ""
	}
	var selected []any
	// A missing field or index is an error here, and means that the value is not there yet.
	_ = parallel.Guard(func() error {
		if !lone {
			var text strings.Builder
			if err := path.Execute(&text, obj.Tree()); err != nil {
				return err
			}
			selected = []any{text.String()}
			return nil
		}
		results, err := path.FindResults(obj.Tree())
		for _, result := range slices.Concat(results...) {
			if result.IsValid() && result.Interface() != nil {
				selected = append(selected, result.Interface())
			}
		}
		return err
	})
	if len(selected) == 0 {
		return "", ""
	}
	if len(selected) > 1 {
		if strings.Contains(o.Path, ".*") || strings.Contains(o.Path, "..") {
			// Maps are walked in no fixed order, and a value must not change from run to run.
			slices.SortFunc(selected, func(a, b any) int { return bytes.Compare(resource.JSON(a), resource.JSON(b)) })
		}
		return describe(selected)
	}
	return describe(selected[0])
}

func describe(value any) (valueType, text string) {
	switch value := value.(type) {
	case string:
		return "string", value
	case int:
		return describe(int64(value))
	case bool:
		valueType = "boolean"
	case []any:
		valueType = "array"
	case resource.Tree:
		valueType = "object"
	default:
		valueType = "number"
	}
	return valueType, string(resource.JSON(value))
}
