package handover

import (
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// operation is one step of a go-patch, the form in which kapp hashes a difference.
type operation struct {
	Type   string `yaml:"type"`
	Path   string `yaml:"path"`
	Value  *any   `yaml:"value,omitempty"`
	Absent bool   `yaml:"absent,omitempty"`
}

// patch turns the live object into the rebased input.
type patch []operation

func (p *patch) add(tested, path string, value any) {
	*p = append(*p, operation{Type: "test", Path: tested, Absent: true}, operation{Type: "replace", Path: path, Value: asKappReadsIt(value)})
}

func (p *patch) remove(path string, value any) {
	*p = append(*p, operation{Type: "test", Path: path, Value: &value}, operation{Type: "remove", Path: path})
}

func (p *patch) replace(path string, from, to any) {
	*p = append(*p, operation{Type: "test", Path: path, Value: &from}, operation{Type: "replace", Path: path, Value: asKappReadsIt(to)})
}

// asKappReadsIt returns a value of the stored input with floats for numbers, which YAML spells
// differently from a million on.
func asKappReadsIt(value any) *any {
	return new(resource.MapLeaves(value, func(leaf any) any {
		if whole, isWhole := leaf.(int64); isWhole {
			return float64(whole)
		}
		return leaf
	}))
}

func (p *patch) compare(path string, from, to any) {
	fromMap, wasMap := from.(resource.Tree)
	toMap, isMap := to.(resource.Tree)
	fromList, wasList := from.([]any)
	toList, isList := to.([]any)
	switch {
	case wasMap && isMap:
		p.compareMaps(path, fromMap, toMap)
	case wasList && isList:
		p.compareLists(path, fromList, toList)
	case !resource.Equal(from, to):
		p.replace(path, from, to)
	}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1", ":", "~7")

func (p *patch) compareMaps(path string, from, to resource.Tree) {
	for _, key := range resource.KeysOfBoth(from, to) {
		old, had := from[key]
		current, has := to[key]
		field := path + "/" + pointerEscapes.Replace(key)
		switch {
		case !had:
			p.add(field, field+"?", current)
		case !has:
			p.remove(field, old)
		default:
			p.compare(field, old, current)
		}
	}
}

func (p *patch) compareLists(path string, from, to []any) {
	for i := range max(len(from), len(to)) {
		item := path + "/" + strconv.Itoa(min(i, len(to)))
		switch {
		case i >= len(from):
			p.add(item, path+"/-", to[i])
		case i >= len(to):
			p.remove(item, from[i])
		default:
			p.compare(item, from[i], to[i])
		}
	}
}
