package diff

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// manager is one entry of managedFields.
type manager struct {
	name, subresource string
	// time is in RFC 3339 and UTC, so it sorts as text.
	time   string
	fields resource.Tree
}

type managers []manager

func (m managers) includeUs() bool {
	return slices.ContainsFunc(m, func(entry manager) bool { return entry.name == resource.FieldManager })
}

// latestOther returns the manager, other than us, who wrote last.
func (m managers) latestOther() (latest manager, found bool) {
	for _, entry := range m {
		if entry.name != resource.FieldManager && (!found || entry.time > latest.time) {
			latest, found = entry, true
		}
	}
	return latest, found
}

// fieldManagers tells who last wrote each field of a live object.
type fieldManagers struct {
	all  managers
	tree resource.Tree
}

func readManagers(obj *resource.Object) fieldManagers {
	result := fieldManagers{tree: obj.Tree()}
	for _, item := range obj.Managers() {
		entry, _ := item.(resource.Tree)
		result.all = append(result.all, manager{
			name: resource.String(entry, "manager"), subresource: resource.String(entry, "subresource"),
			time: resource.String(entry, "time"), fields: resource.Map(entry, "fieldsV1"),
		})
	}
	return result
}

// ourLastWrite returns "" if we never wrote.
func (f fieldManagers) ourLastWrite() (time string) {
	for _, entry := range f.all {
		if entry.name == resource.FieldManager {
			time = max(time, entry.time)
		}
	}
	return time
}

// of returns the managers of a field, or of anything in it.
func (f fieldManagers) of(field resource.Path) managers {
	return slices.DeleteFunc(slices.Clone(f.all), func(entry manager) bool { return !covers(entry.fields, f.tree, field) })
}

func covers(set resource.Tree, value any, field resource.Path) bool {
	for depth, part := range field {
		if len(set) == 0 {
			return depth > 0 // an atomic map or list is owned as a whole
		}
		var found bool
		if items, _ := value.([]any); part.InList() && part.Index < len(items) {
			value = items[part.Index]
			set, found = itemSet(set, value)
		} else {
			entries, _ := value.(resource.Tree)
			value = entries[part.Key]
			set, found = set["f:"+part.Key].(resource.Tree)
		}
		if !found {
			return false
		}
	}
	return true
}

// itemSet finds a list item's entry, which is named by its key fields or by its value.
func itemSet(set resource.Tree, item any) (resource.Tree, bool) {
	fields, _ := item.(resource.Tree)
	for name := range set {
		if keyFields, keyed := strings.CutPrefix(name, "k:"); keyed {
			if key, err := resource.ParseObject([]byte(keyFields)); err == nil && resource.Contains(fields, key.Tree()) {
				return resource.Map(set, name), true
			}
		}
	}
	entry, found := set["v:"+string(resource.JSON(item))].(resource.Tree)
	return entry, found
}

// Manager returns who, other than a deploy, last wrote a field of a live object, or "".
// For an empty path it is who last wrote anything but the status.
func Manager(live *resource.Object, field resource.Path) string {
	writers := slices.DeleteFunc(readManagers(live).of(field), func(entry manager) bool {
		return len(field) == 0 && entry.subresource == "status"
	})
	latest, _ := writers.latestOther()
	return latest.name
}
