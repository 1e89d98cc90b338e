package drift

import (
	"github.com/davit-deploy/davit/pkg/resource"
)

// mergeInside goes through a list item that is in no input and stays, and asks about the items that a
// person added to lists inside it. It leaves other values alone: managedFields do not tell whether a
// person added or changed one, and the earlier value is on no record.
func (w walker) mergeInside(f Field) any {
	switch live := f.Live.(type) {
	case resource.Tree:
		merged := resource.Clone(live)
		for key, value := range live {
			merged[key] = w.mergeInside(w.entry(f, key))
			if merged[key] == nil && value != nil {
				delete(merged, key)
			}
		}
		return merged
	case []any:
		if list, paired := w.history.pairItems(f); paired {
			return w.mergeItemsInside(f, list)
		}
	}
	return f.Live
}

// mergeItemsInside returns nil if no item stays.
func (w walker) mergeItemsInside(f Field, list pairedList) any {
	var items []any
	for i := range list.live {
		item := list.item(f, i)
		if !w.history.addedByPerson(item) {
			items = append(items, w.mergeInside(item))
		} else if w.takeLive(item) {
			items = append(items, item.Live)
		}
	}
	if len(items) == 0 {
		return nil
	}
	return items
}

func (h *History) addedByPerson(item Field) bool {
	w := h.writersOf(item)
	return w.held == ownedItself && !w.author && h.Owner(item) == Person
}
