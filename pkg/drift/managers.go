package drift

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Manager is a writer of an object, as managedFields names it. The zero value is an unknown one.
type Manager struct {
	Name        string `json:"manager"`
	Subresource string `json:"subresource"`
	// Time is that of the manager's last write to any field of the object. A scale may leave it zero.
	Time time.Time `json:"time"`
}

// The names of managers, in lower case. A name also stands for those that add a suffix to it, such
// as kubectl-edit and kubectl.exe.
var (
	// personalTools are what people edit objects with. "mozilla" is any console in a browser, and "node-fetch" is Lens.
	personalTools = strings.Fields(`kubectl oc k9s lens freelens openlens node-fetch headlamp dashboard kubernetes-dashboard
		mozilla googlecloudconsole rancher argocd-server octant kubenav aptakube curl httpie postmanruntime`)
	deployTools = strings.Fields(`helm kubectl-client-side-apply kustomize-controller argocd-controller argocd-application-controller
		nelm werf kluctl tanka timoni yoke terraform pulumi-kubernetes fleetagent`)
)

func (m Manager) isOneOf(tools []string) bool {
	name := strings.ToLower(m.Name)
	return slices.ContainsFunc(tools, func(tool string) bool {
		suffix, found := strings.CutPrefix(name, tool)
		return found && (suffix == "" || suffix[0] == '-' || suffix[0] == '.')
	})
}

// IsPerson reports whether the manager is a tool that people edit objects with.
func (m Manager) IsPerson() bool {
	return m.isOneOf(personalTools) && !strings.Contains(m.Name, "controller") && !strings.Contains(m.Name, "operator")
}

// IsDeployTool reports whether the manager is a tool that applies manifests.
func (m Manager) IsDeployTool() bool { return m.isOneOf(deployTools) }

// entry is one item of managedFields.
type entry struct {
	Manager
	Operation string         `json:"operation"`
	FieldsV1  jsontext.Value `json:"fieldsV1"`

	set      *fieldpath.Set
	examples map[*fieldpath.Set]fieldpath.PathElement
}

func (e *entry) appliesManifests() bool {
	return e.IsDeployTool() || e.Name == "kubectl" && e.Operation == "Apply"
}

// fields are parsed on demand, as most comparisons need none of them.
func (e *entry) fields() *fieldpath.Set {
	if e.set == nil {
		e.set = fieldpath.NewSet()
		e.examples = map[*fieldpath.Set]fieldpath.PathElement{}
		_ = e.set.FromJSON(bytes.NewReader(e.FieldsV1)) // what cannot be read is owned by nobody
	}
	return e.set
}

// ownership is how a manager holds a field.
type ownership uint8

const (
	notOwned ownership = iota
	// ownedAsPart means that it owns a list or map around the field, which the server tracks as one value.
	ownedAsPart
	// ownedInside means that it owns something within the field.
	ownedInside
	ownedItself
)

// lookUp returns how the manager holds a field of the tree, and what it owns within that field.
func (e *entry) lookUp(tree resource.Tree, path resource.Path) (ownership, *fieldpath.Set) {
	set := e.fields()
	held := ownedInside
	var current any = tree
	for _, part := range path {
		if set == nil && held == ownedItself {
			return ownedAsPart, nil
		}
		var element fieldpath.PathElement
		if items, _ := current.([]any); part.InList() && part.Index < len(items) {
			current = items[part.Index]
			element = e.elementOf(set, current)
		} else {
			entries, _ := current.(resource.Tree)
			current = entries[part.Key]
			element = fieldpath.FieldNameElement(part.Key)
		}
		isMember := set.Members.Has(element)
		set, _ = set.Children.Get(element)
		switch {
		case isMember:
			held = ownedItself
		case set != nil:
			held = ownedInside
		default:
			return notOwned, nil
		}
	}
	return held, set
}

// exampleOf returns one element of a list's set, all of whose elements have the same form. It
// remembers the answer, as the library's iterators cannot stop early.
func (e *entry) exampleOf(list *fieldpath.Set) fieldpath.PathElement {
	example, known := e.examples[list]
	if known {
		return example
	}
	list.Members.Iterate(func(element fieldpath.PathElement) { example = element })
	for element := range list.Children.All() {
		example = element
	}
	e.examples[list] = example
	return example
}

// elementOf names a list item as the list's set does: by its key fields, or by its value.
func (e *entry) elementOf(list *fieldpath.Set, item any) fieldpath.PathElement {
	example := e.exampleOf(list)
	if example.Key == nil {
		return fieldpath.ValueElement(value.NewValueInterface(item))
	}
	fields, _ := item.(resource.Tree)
	key := make([]value.Field, len(*example.Key))
	for i, field := range *example.Key {
		key[i] = value.Field{Name: field.Name, Value: value.NewValueInterface(fields[field.Name])}
	}
	return fieldpath.KeyElement(key...)
}

// managedFields tells who wrote each field of a live object.
type managedFields struct {
	live    *resource.Object
	decoded []*entry
}

func (m *managedFields) entries() []*entry {
	if m.decoded == nil {
		m.decoded = []*entry{}
		_ = json.Unmarshal(m.live.ManagedFields(), &m.decoded) // some API servers keep none
		m.decoded = slices.DeleteFunc(m.decoded, func(e *entry) bool { return e == nil })
	}
	return m.decoded
}

// ownersOf returns the managers that hold a field most closely, and how they hold it.
func (m *managedFields) ownersOf(path resource.Path) ([]*entry, ownership) {
	var owners []*entry
	closest := notOwned
	for _, e := range m.entries() {
		held, _ := e.lookUp(m.live.Tree(), path)
		if held > closest {
			closest = held
			owners = nil
		}
		if held == closest && held != notOwned {
			owners = append(owners, e)
		}
	}
	return owners, closest
}

// listKeys returns the fields by which the server tells the items of a list apart, or reports that
// it goes by their whole value. It does neither for a list that the server tracks as one value.
func (m *managedFields) listKeys(list resource.Path) (fields []string, byWholeValue bool) {
	for _, e := range m.entries() {
		_, items := e.lookUp(m.live.Tree(), list)
		if items == nil {
			continue
		}
		element := e.exampleOf(items)
		if element.Value != nil {
			return nil, true
		}
		if element.Key != nil {
			for _, field := range *element.Key {
				fields = append(fields, field.Name)
			}
			return fields, false
		}
	}
	return nil, false
}

// latest returns the manager who wrote last, or false if there is none.
func latest(entries []*entry) (Manager, bool) {
	if len(entries) == 0 {
		return Manager{}, false
	}
	return slices.MaxFunc(entries, func(a, b *entry) int { return a.Time.Compare(b.Time) }).Manager, true
}

// LastWriter returns the manager, other than a deploy, who last wrote a field of a live object, if
// any. For an empty path it is who last wrote anything but the status.
func LastWriter(live *resource.Object, path resource.Path) Manager {
	all := (&managedFields{live: live}).entries()
	writer, _ := latest(slices.DeleteFunc(all, func(e *entry) bool {
		held, _ := e.lookUp(live.Tree(), path)
		return held == notOwned || e.Name == resource.FieldManager || len(path) == 0 && e.Subresource == "status"
	}))
	return writer
}

// NewestWriter returns the manager, other than a deploy, who last wrote any part of a live object.
func NewestWriter(live *resource.Object) Manager {
	all := (&managedFields{live: live}).entries()
	writer, _ := latest(slices.DeleteFunc(all, func(e *entry) bool { return e.Name == resource.FieldManager }))
	return writer
}
