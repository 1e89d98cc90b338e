package drift

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// mergeItems keeps the wanted order. An item that only the live list has stays beside its live neighbours.
func (w walker) mergeItems(f Field, list pairedList) (any, bool) {
	merged := slices.Clone(list.want)
	changed := false
	var first, pending []any
	before := map[int][]any{}
	var liveOrder []int
	for i, wanted := range list.wantAt {
		item := list.item(f, i)
		if wanted < 0 {
			if value, taken := w.mergeExtraItem(item); taken {
				pending = append(pending, value)
				changed = true
			}
			continue
		}
		if value, edited := w.merge(item); edited {
			merged[wanted] = value
			changed = true
		}
		if len(liveOrder) == 0 {
			first = pending
		} else if len(pending) > 0 {
			before[wanted] = pending
		}
		pending = nil
		liveOrder = append(liveOrder, wanted)
	}

	order := w.itemOrder(f, list, liveOrder)
	if !changed && len(order) == len(list.want) && slices.IsSorted(order) {
		return nil, false
	}
	items := append([]any{}, first...)
	for _, wanted := range order {
		items = append(items, before[wanted]...)
		items = append(items, merged[wanted])
	}
	return append(items, pending...), true
}

// mergeExtraItem decides on a live item that the wanted list lacks.
func (w walker) mergeExtraItem(item Field) (any, bool) {
	if item.Last == nil {
		return w.mergeAddedItem(item)
	}
	if !w.takeLive(item.stillThere(item.Last)) {
		return nil, false
	}
	// Going through the item leaves out what the server added to it.
	item.Shape = Value
	item.InRemovedItem = true
	if value, taken := w.merge(item); taken {
		return value, true
	}
	return item.Live, true
}

// mergeAddedItem decides on a live item that is in no input.
func (w walker) mergeAddedItem(item Field) (any, bool) {
	if !w.takeLive(item) {
		return nil, false
	}
	if item.Shape != KeyedItem || w.history.Owner(item) == Person {
		return item.Live, true
	}
	return w.mergeInside(item), true
}

// itemOrder returns the positions of the wanted items that stay, in their final order. liveOrder
// has the positions of those that the live list has, in its order.
func (w walker) itemOrder(f Field, list pairedList, liveOrder []int) []int {
	onCluster := make([]bool, len(list.want))
	for _, wanted := range liveOrder {
		onCluster[wanted] = true
	}
	reordered := !slices.IsSorted(liveOrder) && (list.isSet || w.takeLive(list.order(f, liveOrder)))
	var lastOf []int
	if len(liveOrder) < len(list.want) {
		lastOf = list.removedSinceLastInput()
	}
	var order []int
	for wanted := range list.want {
		switch {
		case !onCluster[wanted]:
			if !w.takeLive(list.missingItem(f, wanted, lastOf[wanted])) {
				order = append(order, wanted)
			}
		case reordered:
			order = append(order, liveOrder[0])
			liveOrder = liveOrder[1:]
		default:
			order = append(order, wanted)
		}
	}
	return order
}

func (l pairedList) shape() Shape {
	if len(l.keys) == 0 {
		return UnkeyedItem
	}
	return KeyedItem
}

func (l pairedList) keyOf(item any) string {
	if len(l.keys) == 0 {
		return ""
	}
	return l.keys[0](item)
}

// item returns the Field of the live item at a position.
func (l pairedList) item(list Field, i int) Field {
	key := l.keyOf(l.live[i])
	if key == "" && l.lastAt[i] < 0 && l.wantAt[i] < 0 {
		key = "+" // its position changes with the input
	}
	f := list.child(resource.IndexPart(i), key)
	f.Live = l.live[i]
	f.Want = itemAt(l.want, l.wantAt[i])
	f.Last = itemAt(l.last, l.lastAt[i])
	if l.wantAt[i] < 0 {
		f.Shape = l.shape()
		f.inNewList = len(l.last) == 0
	}
	return f
}

// removedSinceLastInput returns, for each wanted item, its position in the last input if the live
// list has lost it, or -1.
func (l pairedList) removedSinceLastInput() []int {
	onCluster := make([]bool, len(l.last))
	for _, last := range pairedOnly(l.lastAt) {
		onCluster[last] = true
	}
	positions := l.pair(l.last, l.want)
	for wanted, last := range positions {
		if last >= 0 && onCluster[last] {
			positions[wanted] = -1
		}
	}
	return positions
}

// missingItem returns the Field of a wanted item that the live list lacks.
func (l pairedList) missingItem(list Field, wanted, last int) Field {
	list.Shape = l.shape()
	list.Want = l.want[wanted]
	list.Last = itemAt(l.last, last)
	list.Live = nil
	return list
}

// order returns the Field for the order of the items that the wanted and the live list share.
func (l pairedList) order(list Field, liveOrder []int) Field {
	keysIn := func(order []int) []any {
		keys := make([]any, len(order))
		for i, wanted := range order {
			keys[i] = l.keyOf(l.want[wanted])
		}
		return keys
	}
	list.Shape = Order
	list.Live = keysIn(liveOrder)
	list.Want = keysIn(slices.Sorted(slices.Values(liveOrder)))
	list.Last = list.Want
	if slices.IsSorted(pairedOnly(l.lastAt)) {
		list.Last = list.Live // it is the input that has changed the order
	}
	return list
}

func itemAt(items []any, i int) any {
	if i < 0 {
		return nil
	}
	return items[i]
}

func pairedOnly(positions []int) []int {
	return slices.DeleteFunc(slices.Clone(positions), func(i int) bool { return i < 0 })
}
