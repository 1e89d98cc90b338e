package outputs

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/resource"
)

// template is a parsed JSONPath. It keeps state while it runs, so it serves once.
type template struct {
	*jsonpath.JSONPath
	// lone is one expression and nothing else, which keeps the type of what it selects.
	lone    bool
	selects bool
	ranges  bool
	// unordered walks maps, which have no fixed order.
	unordered bool
}

// relaxedPath is what custom columns and kubectl wait take: one path, of which the braces and the
// first dot are optional. Only its subscripts may hold spaces.
var relaxedPath = regexp.MustCompile(`^\{?\$?\.?(\.?[\w*](?:[^\s{}\[]|\[[^{}]*\])*)\}?$`)

func parseTemplate(expression string) (template, error) {
	expression = strings.TrimSpace(expression)
	if match := relaxedPath.FindStringSubmatch(expression); match != nil && strings.HasPrefix(expression, "{") == strings.HasSuffix(expression, "}") {
		expression = "{." + match[1] + "}"
	}
	parsed, err := jsonpath.Parse("", expression)
	if err != nil {
		return template{}, err
	}
	t := template{JSONPath: jsonpath.New("").AllowMissingKeys(true), lone: len(parsed.Root.Nodes) == 1}
	if err := t.examine(parsed.Root.Nodes); err != nil {
		return template{}, err
	}
	return t, t.Parse(expression)
}

// examine notes what the nodes do, and finds the mistakes that the parser leaves until there is data.
func (t *template) examine(nodes []jsonpath.Node) error {
	for _, node := range nodes {
		var err error
		switch node := node.(type) {
		case *jsonpath.ListNode:
			t.selects = true
			err = t.examine(node.Nodes)
		case *jsonpath.WildcardNode, *jsonpath.RecursiveNode:
			t.unordered = true
		case *jsonpath.IdentifierNode:
			t.ranges = true
			if node.Name != "range" && node.Name != "end" {
				err = fmt.Errorf("a field starts with a dot, as in {.%s}, and text is quoted", node.Name)
			}
		case *jsonpath.FieldNode:
			if node.Value == "" {
				err = errors.New("a dot is followed by a field's name")
			}
		case *jsonpath.FilterNode:
			if !slices.Contains([]string{"exists", "==", "!=", "<", "<=", ">", ">="}, node.Operator) {
				return fmt.Errorf("a filter has no operator %s", node.Operator)
			}
			err = t.examine(slices.Concat(node.Left.Nodes, node.Right.Nodes))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkPath(expression string) error {
	return parallel.Guard(func() error {
		t, err := parseTemplate(expression)
		if err != nil {
			return err
		} else if !t.selects || strings.TrimSpace(expression) == "{}" {
			return errors.New("it selects nothing; write it like {.status.loadBalancer.ingress[0].ip}")
		}
		_, err = t.FindResults(resource.Tree{})
		return err
	})
}

// selection is what a JSONPath gave. The zero value is nothing.
type selection struct {
	valueType string
	pieces    []string
}

func (s selection) text() string { return strings.Join(s.pieces, "") }

// same disregards the order, which a range over a map does not keep.
func (s selection) same(other selection) bool {
	return slices.Equal(slices.Sorted(slices.Values(s.pieces)), slices.Sorted(slices.Values(other.pieces)))
}

func evaluate(expression string, obj *resource.Object) (selected selection) {
	// An index past the end of a list is an error here, and means that the value is not there yet.
	_ = parallel.Guard(func() error {
		t, err := parseTemplate(expression)
		if err == nil {
			selected, err = t.selectFrom(obj)
		}
		return err
	})
	return selected
}

func (t template) selectFrom(obj *resource.Object) (selection, error) {
	results, err := t.FindResults(obj.Tree())
	if err != nil {
		return selection{}, err
	}
	var pieces []string
	for _, values := range results {
		values = slices.DeleteFunc(values, func(value reflect.Value) bool { return !value.IsValid() || value.Interface() == nil })
		if t.unordered {
			// A value must not change from run to run.
			slices.SortFunc(values, func(a, b reflect.Value) int {
				return bytes.Compare(resource.JSON(a.Interface()), resource.JSON(b.Interface()))
			})
		}
		switch {
		case len(values) == 0 && !t.ranges:
			return selection{}, nil // half an address is no address
		case t.lone && len(values) > 0:
			return typed(values), nil
		}
		var piece strings.Builder
		if err := t.PrintResults(&piece, values); err != nil {
			return selection{}, err
		}
		pieces = append(pieces, piece.String())
	}
	if len(pieces) == 0 {
		return selection{}, nil
	}
	return selection{"string", pieces}, nil
}

// typed returns one value as it is, and several as an array.
func typed(values []reflect.Value) selection {
	items := make([]any, len(values))
	for i, value := range values {
		items[i] = value.Interface()
		if value.CanInt() {
			items[i] = value.Int()
		}
	}
	value := items[0]
	valueType := "number"
	if len(items) > 1 {
		value = items
	}
	switch value := value.(type) {
	case string:
		return selection{"string", []string{value}}
	case bool:
		valueType = "boolean"
	case []any:
		valueType = "array"
	case resource.Tree:
		valueType = "object"
	}
	return selection{valueType, []string{string(resource.JSON(value))}}
}
