package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cppforlife/go-cli-ui/ui/table"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/parallel"
	"github.com/davit-deploy/davit/pkg/readiness"
	"github.com/davit-deploy/davit/pkg/resource"
)

// compareRows sorts as the cells read, in which cluster scope has a name.
func compareRows(a, b resource.Ref) int {
	a.Namespace = scope(a.Namespace)
	b.Namespace = scope(b.Namespace)
	return a.Compare(b)
}

// Sorted returns objects in the order of a table's rows.
func Sorted(objects []*resource.Object) []*resource.Object {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b *resource.Object) int { return compareRows(a.Ref(), b.Ref()) })
}

func resourceTable(source string, first ...string) table.Table {
	return table.Table{
		Title: "Resources in " + source, Content: "resources",
		Header: columns(append(first, "Namespace", "Name", "Kind", "[Version]", "Owner", "Rs=reconcile_state", "Ri=reconcile_info", "Age")...),
		Notes:  []string{"Rs: Reconcile state", "Ri: Reconcile information"},
	}
}

func (c *Console) resourceRow(obj *resource.Object, prefix string, masker *mask.Masker) []table.Value {
	owner := ""
	state := c.cells("", "")
	if obj.UID() != "" || !obj.CreatedAt().IsZero() {
		owner = "kapp"
		health := readiness.Judge{}.Health(obj, readiness.Context{})
		health.Message = masker.Scrub(health.Message)
		state = c.stateCells(health)
		if obj.Transient() {
			owner = "cluster"
		}
	}
	return slices.Concat(c.cells(scope(obj.Namespace()), prefix+obj.DisplayName(), obj.Kind(), obj.APIVersion(), owner), state, c.cells(age(obj.CreatedAt())))
}

// Resources prints objects, sorted. The source reads like "app 'web'".
func (c *Console) Resources(source string, objects []*resource.Object, masker *mask.Masker) error {
	t := resourceTable(source)
	t.Rows = c.resourceRows(Sorted(objects), masker)
	return c.table(t)
}

// ResourcesInOrder prints objects in the order given.
func (c *Console) ResourcesInOrder(source string, objects []*resource.Object, masker *mask.Masker) error {
	t := resourceTable(source)
	t.Rows = c.resourceRows(objects, masker)
	t.FillFirstColumn = true
	return c.table(t)
}

func (c *Console) resourceRows(objects []*resource.Object, masker *mask.Masker) [][]table.Value {
	var rows [][]table.Value
	for _, obj := range objects {
		rows = append(rows, c.resourceRow(obj, "", masker))
	}
	return rows
}

// Tree prints objects by association, each under its owner.
func (c *Console) Tree(source string, objects []*resource.Object, masker *mask.Masker) error {
	type node struct {
		obj   *resource.Object
		group string
		depth int
	}
	byUID := make(map[string]*resource.Object, len(objects))
	for _, obj := range objects {
		byUID[obj.UID()] = obj
	}
	nodes := make([]node, len(objects))
	for i, obj := range objects {
		group, depth := treePosition(obj, byUID)
		nodes[i] = node{obj, group, depth}
	}
	slices.SortStableFunc(nodes, func(a, b node) int { return cmp.Compare(a.group, b.group) })
	t := resourceTable(source, "[Group]")
	t.FillFirstColumn = true
	for _, n := range nodes {
		prefix := ""
		if n.depth > 0 {
			prefix = " L" + strings.Repeat("..", n.depth-1) + " "
		}
		t.Rows = append(t.Rows, append(c.cells(n.group), c.resourceRow(n.obj, prefix, masker)...))
	}
	return c.table(t)
}

// treePosition returns a key that sorts an object below its owners, and how deep it stands.
func treePosition(obj *resource.Object, byUID map[string]*resource.Object) (group string, depth int) {
	const deepest = 16 // also ends a cycle of owners
	var chain []string
	root := obj
	for ; ; depth++ {
		chain = append(chain, strings.Join([]string{root.Namespace(), root.Group(), root.Kind(), root.Name()}, "$"))
		at := slices.IndexFunc(root.Owners(), func(owner resource.Owner) bool { return byUID[owner.UID] != nil })
		if at < 0 || depth == deepest {
			break
		}
		root = byUID[root.Owners()[at].UID]
	}
	slices.Reverse(chain)
	group = "ref-" + strings.Join(chain, "/")
	if depth == 0 && obj.Transient() {
		depth = 1
	}
	association, associated := obj.Label(resource.LabelAssociation)
	if !associated {
		return group, depth
	}
	rank := "1"
	if obj.Transient() {
		rank = "2"
	}
	return "lbl-" + association + "-" + rank + "@" + group, depth
}

// Statuses prints each object's status. The objects must be masked.
func (c *Console) Statuses(source string, objects []*resource.Object) error {
	t := table.Table{
		Title: "Resources in " + source, Content: "resources", Header: columns("Namespace", "Name", "Kind", "[Version]", "Status"),
		Transpose: true, FillFirstColumn: true,
	}
	for _, obj := range objects {
		var status []byte
		if fields := resource.Map(obj.Tree(), "status"); len(fields) > 0 {
			var err error
			status, err = resource.YAML(fields)
			if err != nil {
				return err
			}
		}
		t.Rows = append(t.Rows, c.cells(scope(obj.Namespace()), obj.Name(), obj.Kind(), obj.APIVersion(), strings.TrimSpace(string(status))))
	}
	return c.table(t)
}

// Raw prints objects as YAML. They must be masked.
func (c *Console) Raw(objects []*resource.Object) error {
	format := func(obj *resource.Object) (string, error) {
		text, err := resource.YAML(obj.Tree())
		return "---\n" + string(text), err
	}
	return parallel.MapInBatches(objects, format, func(documents []string) error {
		c.Block(documents...)
		return nil
	})
}

// ConfigMapItems prints the keys of ConfigMaps, which must be masked.
func (c *Console) ConfigMapItems(configMaps []*resource.Object, withValues bool) error {
	t := table.Table{Title: "Config map items", Content: "config map items", Header: columns("Namespace", "Name", "Key", hiddenUnless(withValues, "Value"))}
	for _, obj := range configMaps {
		data := resource.Map(obj.Tree(), "data")
		for _, key := range resource.SortedKeys(data) {
			t.Rows = append(t.Rows, c.cells(obj.Namespace(), obj.Name(), key, resource.String(data, key)))
		}
	}
	return c.table(t)
}

// Count is how many resources have a key, or a key with one value.
type Count struct {
	Name, Value string
	Resources   int
}

// Counts prints the table of labels.
func (c *Console) Counts(counts []Count, withValues bool) error {
	t := table.Table{Title: "Labels", Content: "labels", Header: columns("Name", hiddenUnless(withValues, "Value"), "Resources")}
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value)) })
	for _, count := range counts {
		t.Rows = append(t.Rows, append(c.cells(count.Name, count.Value), table.NewValueInt(count.Resources)))
	}
	return c.table(t)
}
