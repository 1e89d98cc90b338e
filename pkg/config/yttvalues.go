package config

import (
	"errors"
	"fmt"
	"math"

	"carvel.dev/ytt/pkg/orderedmap"
	"carvel.dev/ytt/pkg/template/core"
	"carvel.dev/ytt/pkg/yamlmeta"
	"github.com/k14s/starlark-go/starlark"

	"github.com/davit-deploy/davit/pkg/resource"
)

// treeStruct shows a tree to a script as ytt's struct would. It converts a field only when that is
// read, and finds it without the linear search of ytt's own.
type treeStruct struct {
	tree resource.Tree
	// converted keeps what was read, as a script may change a list and read it again.
	converted map[string]starlark.Value
}

var (
	_ starlark.HasAttrs                     = (*treeStruct)(nil)
	_ starlark.IterableMapping              = (*treeStruct)(nil)
	_ starlark.Sequence                     = (*treeStruct)(nil)
	_ core.StarlarkValueToGoValueConversion = (*treeStruct)(nil)
)

func toStarlark(value any) starlark.Value {
	switch value := value.(type) {
	case withheldField:
		return toStarlark(value())
	case resource.Tree:
		return &treeStruct{tree: value}
	case []any:
		items := make([]starlark.Value, len(value))
		for i, item := range value {
			items[i] = toStarlark(item)
		}
		return starlark.NewList(items)
	}
	return core.NewGoValue(value).AsStarlarkValue()
}

// field returns nil for an absent field.
func (s *treeStruct) field(name string) starlark.Value {
	if value, found := s.converted[name]; found {
		return value
	}
	value, found := s.tree[name]
	if !found {
		return nil
	}
	if s.converted == nil {
		s.converted = map[string]starlark.Value{}
	}
	s.converted[name] = toStarlark(value)
	return s.converted[name]
}

func (*treeStruct) String() string                             { return "struct(...)" }
func (*treeStruct) Type() string                               { return "struct" }
func (*treeStruct) Freeze()                                    {}
func (*treeStruct) Hash() (uint32, error)                      { return 0, errors.New("unhashable type: struct") }
func (s *treeStruct) Truth() starlark.Bool                     { return s.Len() > 0 }
func (s *treeStruct) Len() int                                 { return len(s.tree) }
func (s *treeStruct) Attr(name string) (starlark.Value, error) { return s.field(name), nil }
func (s *treeStruct) AttrNames() []string                      { return resource.SortedKeys(s.tree) }

func (s *treeStruct) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, err := core.NewStarlarkValue(key).AsString()
	if err != nil {
		return starlark.None, false, err
	}
	if value := s.field(name); value != nil {
		return value, true, nil
	}
	return starlark.None, false, nil
}

func (s *treeStruct) Iterate() starlark.Iterator {
	names := make(starlark.Tuple, s.Len())
	for i, name := range s.AttrNames() {
		names[i] = starlark.String(name)
	}
	return names.Iterate()
}

func (s *treeStruct) Items() []starlark.Tuple {
	items := make([]starlark.Tuple, s.Len())
	for i, name := range s.AttrNames() {
		items[i] = starlark.Tuple{starlark.String(name), s.field(name)}
	}
	return items
}

// AsGoValue is how ytt's modules and templates take a struct.
func (s *treeStruct) AsGoValue() (any, error) {
	items := make([]orderedmap.MapItem, s.Len())
	for i, name := range s.AttrNames() {
		items[i].Key = name
		read, found := s.converted[name]
		if !found {
			items[i].Value = toYtt(s.tree[name])
			continue
		}
		var err error
		items[i].Value, err = core.NewStarlarkValue(read).AsGoValue()
		if err != nil {
			return nil, err
		}
	}
	return orderedmap.NewMapWithItems(items), nil
}

// toYtt copies a tree value. ytt's own conversion changes lists in place.
func toYtt(value any) any {
	switch value := value.(type) {
	case withheldField:
		return toYtt(value())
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
	case *yamlmeta.Map:
		return fromYAMLMap(value, depth)
	case *yamlmeta.Array:
		return fromYtt(itemValues(value), depth)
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

// fromYAMLMap stands in for ytt's own conversion, whose time is quadratic in the number of keys.
func fromYAMLMap(node *yamlmeta.Map, depth int) (resource.Tree, error) {
	tree := make(resource.Tree, len(node.Items))
	for _, item := range node.Items {
		key, isText := item.Key.(string)
		if !isText {
			key = fmt.Sprint(item.Key)
		} else if _, found := tree[key]; found {
			return nil, fmt.Errorf("the result has the key %q twice", key)
		}
		value, err := fromYtt(item.Value, depth+1)
		if err != nil {
			return nil, err
		}
		tree[key] = value
	}
	return tree, nil
}

func itemValues(node *yamlmeta.Array) []any {
	values := make([]any, len(node.Items))
	for i, item := range node.Items {
		values[i] = item.Value
	}
	return values
}
