package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/treediff"
)

// itemList is a list of maps whose items are found by what they are, not by where they stand.
type itemList struct {
	// order has the keys of items: each one's name or, if it has none of its own, its content.
	order []string
	items resource.Tree
	// labels has what a message calls each item.
	labels map[string]string
}

// withItemLists turns the lists of maps in a value into itemLists. Other lists, such as a
// command's arguments, stay one value, since their entries mean nothing alone.
func (v comparableValues) withItemLists(value any) any {
	switch value := value.(type) {
	case resource.Tree:
		tree := make(resource.Tree, len(value))
		for key, child := range value {
			tree[key] = v.withItemLists(child)
		}
		return tree
	case []any:
		if len(value) > 0 && !slices.ContainsFunc(value, func(item any) bool { return !isMap(item) }) {
			return v.newItemList(value)
		}
	}
	return value
}

func isMap(value any) bool {
	_, ok := value.(resource.Tree)
	return ok
}

func (v comparableValues) newItemList(items []any) itemList {
	names := map[string]int{}
	for _, item := range items {
		names[treediff.ItemName(item)]++
	}
	list := itemList{items: resource.Tree{}, labels: map[string]string{}}
	copies := map[string]int{}
	for i, item := range items {
		label := treediff.ItemName(item)
		key := "name " + label
		if label == "" || names[label] > 1 || isMasked(label) {
			content := string(resource.JSON(resource.MapLeaves(item, v.normalize)))
			copies[content]++
			key = fmt.Sprint(copies[content], " ", content)
			label = strconv.Itoa(i)
		}
		list.order = append(list.order, key)
		list.items[key] = v.withItemLists(item)
		list.labels[key] = label
	}
	return list
}

// place is where a field is. Its keys lead through maps and itemLists alike.
type place struct {
	keys []string
	path treediff.Path
}

func (p place) below(key string, step treediff.Step) place {
	return place{keys: append(slices.Clip(p.keys), key), path: append(slices.Clip(p.path), step)}
}

// edit is one thing that an update does: to a field, to a whole item, or to the order of a list.
type edit struct {
	place
	before, after  any
	added, removed bool
	// order is set if the edit moves items of the list, or gives new ones their positions.
	order []string
	// newSecrets says which masked values change in an item or a list that is written whole.
	newSecrets []string
}

func (e edit) id() string { return fmt.Sprintf("%q %t", e.keys, e.order != nil) }

func appendEntryEdits(edits []edit, at place, before, after resource.Tree) []edit {
	for _, key := range resource.KeysOfBoth(before, after) {
		edits = appendEdits(edits, editOf(at.below(key, treediff.Step{Name: key}), before, after, key))
	}
	return edits
}

func editOf(at place, before, after resource.Tree, key string) edit {
	old, had := before[key]
	current, has := after[key]
	return edit{place: at, before: old, after: current, added: !had, removed: !has}
}

func appendEdits(edits []edit, e edit) []edit {
	oldMap, wasMap := e.before.(resource.Tree)
	newMap, staysMap := e.after.(resource.Tree)
	oldList, wasList := asItemList(e.before)
	newList, isList := asItemList(e.after)
	switch {
	case wasMap && staysMap, e.added && len(newMap) > 0, e.removed && len(oldMap) > 0:
		return appendEntryEdits(edits, e.place, oldMap, newMap)
	case wasList && isList && len(oldList.order)+len(newList.order) > 0:
		return appendItemEdits(edits, e.place, oldList, newList)
	case !e.added && !e.removed && resource.Equal(plain(e.before), plain(e.after)):
		return edits
	}
	return append(edits, e)
}

// asItemList takes no value, and an empty list, for a list without items.
func asItemList(value any) (itemList, bool) {
	if items, isPlain := value.([]any); isPlain || value == nil {
		return itemList{}, len(items) == 0
	}
	list, ok := value.(itemList)
	return list, ok
}

func appendItemEdits(edits []edit, at place, before, after itemList) []edit {
	inPlace := len(before.order) == len(after.order)
	grows := false
	for i, key := range after.order {
		_, stays := before.items[key]
		grows = grows || !stays
		inPlace = inPlace && (!stays || before.order[i] == key)
	}
	if !inPlace && (grows || !sameOrder(before.order, after.order)) {
		edits = append(edits, edit{place: at, order: after.order})
	}
	for _, key := range resource.KeysOfBoth(before.items, after.items) {
		step := treediff.Step{Name: cmp.Or(after.labels[key], before.labels[key]), IsItem: true}
		e := editOf(at.below(key, step), before.items, after.items, key)
		if e.added || e.removed {
			edits = append(edits, e)
		} else {
			edits = appendEdits(edits, e)
		}
	}
	return edits
}

// sameOrder reports whether the keys that both lists have come in the same order.
func sameOrder(a, b []string) bool {
	positions := make(map[string]int, len(a))
	for i, key := range a {
		positions[key] = i
	}
	var shared []int
	for _, key := range b {
		if position, found := positions[key]; found {
			shared = append(shared, position)
		}
	}
	return slices.IsSorted(shared)
}

// plain undoes withItemLists.
func plain(value any) any {
	switch value := value.(type) {
	case resource.Tree:
		tree := make(resource.Tree, len(value))
		for key, child := range value {
			tree[key] = plain(child)
		}
		return tree
	case itemList:
		items := make([]any, len(value.order))
		for i, key := range value.order {
			items[i] = plain(value.items[key])
		}
		return items
	}
	return value
}

// sameEdit compares two edits of one place.
func (v comparableValues) sameEdit(was, now edit) bool {
	sameBefore := was.added == now.added && v.sameValue(was.before, now.before) || was.wasUnset() && now.wasUnset()
	sameAfter := was.removed == now.removed && v.sameValue(was.after, now.after) && slices.Equal(was.newSecrets, now.newSecrets)
	return sameBefore && sameAfter && sameOrder(was.order, now.order)
}

// wasUnset also holds for a zero that the server does not store, which the first release showed as a value.
func (e edit) wasUnset() bool {
	return e.added || drift.LikelyOmitted(resource.NewPath(e.keys...), e.before)
}

// mayNeedNoWrite reports whether an edit could only spell out a default, or spell a quantity otherwise.
// The first release planned those as changes. Masked values all look alike, so they never count.
func (e edit) mayNeedNoWrite() bool {
	masked := len(appendNewSecrets(nil, nil, plain(e.after), nil)) > 0
	return e.added && !masked || drift.SameQuantity(resource.NewPath(e.keys...), e.before, e.after)
}

func (v comparableValues) sameValue(a, b any) bool {
	return resource.Equal(resource.MapLeaves(plain(a), v.normalize), resource.MapLeaves(plain(b), v.normalize))
}

// inEffect reports whether an object is as an edit would leave it.
func (v comparableValues) inEffect(e edit, object any) bool {
	value := object
	found := true
	for _, key := range e.keys {
		value, found = entriesOf(value)[key]
	}
	switch {
	case e.order != nil:
		list, _ := value.(itemList)
		return sameOrder(e.order, list.order)
	case e.removed:
		return !found
	}
	return found && v.includes(value, e.after)
}

// includes allows for what the server and controllers add to a new item, such as a node port.
func (v comparableValues) includes(whole, part any) bool {
	if len(entriesOf(part)) == 0 {
		return v.sameValue(whole, part) || isMap(whole) && isMap(part)
	}
	for key, wanted := range entriesOf(part) {
		value, found := entriesOf(whole)[key]
		if !found || !v.includes(value, wanted) {
			return false
		}
	}
	return true
}

func entriesOf(value any) resource.Tree {
	if list, ok := value.(itemList); ok {
		return list.items
	}
	tree, _ := value.(resource.Tree)
	return tree
}

// appendNewSecrets adds the paths of the masked values that are not among the known ones.
func appendNewSecrets(paths []string, path resource.Path, value any, known map[string]bool) []string {
	switch value := value.(type) {
	case resource.Tree:
		for _, key := range resource.SortedKeys(value) {
			paths = appendNewSecrets(paths, path.Append(resource.KeyPart(key)), value[key], known)
		}
	case []any:
		for i, item := range value {
			paths = appendNewSecrets(paths, path.Append(resource.IndexPart(i)), item, known)
		}
	case string:
		if isMasked(value) && !known[value] {
			return append(paths, path.String())
		}
	}
	return paths
}

// editsBetween compares two objects of one plan, in which equal masked values share a number.
func (v comparableValues) editsBetween(before, after resource.Tree) []edit {
	known := map[string]bool{}
	resource.MapLeaves(before, func(leaf any) any {
		if text, _ := leaf.(string); isMasked(text) {
			known[text] = true
		}
		return leaf
	})
	edits := appendEdits(nil, edit{before: v.withItemLists(before), after: v.withItemLists(after)})
	for i, e := range edits {
		if _, isText := e.after.(string); !isText {
			edits[i].newSecrets = appendNewSecrets(nil, nil, plain(e.after), known)
		}
	}
	return edits
}
