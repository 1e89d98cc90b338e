package treediff

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Field is one field that differs.
type Field struct {
	Path          Path
	Before, After any
	// Added and Removed tell an absent side from a null one.
	Added, Removed bool
	// Reordered says that the field is a list whose items change places. The sides are then their names.
	Reordered bool
}

// Fields lists what differs between two trees. A list item that comes or goes is one field.
func Fields(before, after resource.Tree) []Field {
	return appendEntries(nil, make(Path, 0, 32), before, after)
}

func appendEntries(fields []Field, path Path, before, after resource.Tree) []Field {
	for _, key := range resource.KeysOfBoth(before, after) {
		fields = appendFields(fields, path.key(key), entryOf(before, after, key))
	}
	return fields
}

func appendFields(fields []Field, path Path, s sides) []Field {
	oldMap, wasMap := s.before.(resource.Tree)
	newMap, isMap := s.after.(resource.Tree)
	oldList, wasList := s.before.([]any)
	newList, isList := s.after.([]any)
	// A property of a schema is one thing, however much is said about it.
	opens := (s.added || s.removed) && !path[len(path)-1].IsItem && path.FromEnd(1) != "properties"
	switch {
	case s.same():
		return fields
	case wasMap && isMap, opens && len(oldMap)+len(newMap) > 0:
		return appendEntries(fields, path, oldMap, newMap)
	case wasList && isList, opens && (holdsMaps(oldList) || holdsMaps(newList)):
		return appendItems(fields, path, oldList, newList)
	}
	return append(fields, Field{Path: slices.Clone(path), Before: s.before, After: s.after, Added: s.added, Removed: s.removed})
}

func holdsMaps(list []any) bool {
	return slices.ContainsFunc(list, func(value any) bool {
		_, isMap := value.(resource.Tree)
		return isMap
	})
}

func appendItems(fields []Field, path Path, before, after []any) []Field {
	items := pairItems(before, after)
	removedAt := map[string]int{}
	for at, i := range items {
		if i.removed {
			removedAt[i.id] = at
		}
	}
	moved := map[int]bool{}
	for at, i := range items {
		if from, found := removedAt[i.id]; found && i.added {
			items[at].sides = sides{before: items[from].before, after: i.after}
			moved[from] = true
		}
	}
	for at, i := range items {
		if !moved[at] {
			fields = appendFields(fields, path.item(i.name), i.sides)
		}
	}
	if len(moved) == 0 {
		return fields
	}
	name := namer(before, after)
	return append(fields, Field{Path: slices.Clone(path), Before: namesOf(before, name), After: namesOf(after, name), Reordered: true})
}

// namesOf keeps the items that have no name.
func namesOf(values []any, name func(any) string) []any {
	names := slices.Clone(values)
	for i, value := range values {
		if name(value) != "" {
			names[i] = name(value)
		}
	}
	return names
}
