package drift

import (
	"cmp"
	"slices"

	"github.com/davit-deploy/davit/pkg/resource"
)

// pairedList is the three versions of a list, and which of their items are versions of each other.
type pairedList struct {
	want, last, live []any
	// wantAt and lastAt have, for each live item, its position in that list, or -1.
	wantAt, lastAt []int
	// keys identify the items. Each pairs those that the ones before it left over.
	keys []itemKey
	// isSet says that the order means nothing.
	isSet bool
}

// itemKey returns what identifies a list item, or "".
type itemKey func(item any) string

// pairItems reports false for a list that has to be taken as one value.
func (h *History) pairItems(f Field) (pairedList, bool) {
	var l pairedList
	var wantsList bool
	l.want, wantsList = f.Want.([]any)
	l.last, _ = f.Last.([]any)
	l.live, _ = f.Live.([]any)
	if f.Want != nil && !wantsList || len(l.live) == 0 {
		return l, false
	}
	l.keys, l.isSet = h.keysOf(f, l)
	l.wantAt = l.pair(l.want, l.live)
	l.lastAt = l.pair(l.last, l.live)
	if len(l.keys) > 0 {
		return l, true
	}
	// Without keys, items can be told apart only if the live list has all that were written.
	if h.last == nil {
		return l, len(l.want) > 0 && len(pairedOnly(l.wantAt)) == len(l.want)
	}
	if len(l.last) != len(l.live) {
		l.wantAt = pairEnds(l.want, l.live)
	}
	return l, len(l.last) > 0 && len(pairedOnly(l.lastAt)) == len(l.last)
}

// builtinKeys has the lists of built-in kinds whose items are not identified by their name.
var builtinKeys = map[string][]itemKey{
	"ports":                     {portKey, byName},
	"volumeMounts":              {byFields("mountPath")},
	"volumeDevices":             {byFields("devicePath")},
	"hostAliases":               {byFields("ip")},
	"topologySpreadConstraints": {byFields("topologyKey", "whenUnsatisfiable")},
}

// keysOf returns no keys for a list whose items have none.
func (h *History) keysOf(f Field, l pairedList) (keys []itemKey, isSet bool) {
	identifiesAll := func(key itemKey) bool {
		hasNone := func(item any) bool { return key(item) == "" }
		return !slices.ContainsFunc(l.live, hasNone) && !slices.ContainsFunc(l.want, hasNone) && !slices.ContainsFunc(l.last, hasNone)
	}
	switch {
	case f.IsAt("metadata", "finalizers"):
		return []itemKey{byValue}, true
	case f.IsAt("metadata", "ownerReferences"):
		return []itemKey{byFields("uid")}, true
	case h.live.GroupKind().Custom():
		fields, byWholeValue := h.managers.listKeys(f.Path)
		if byWholeValue {
			return []itemKey{byValue}, true
		}
		// A key field that has a default may be missing from what was written.
		fields = slices.DeleteFunc(fields, func(name string) bool { return !identifiesAll(byFields(name)) })
		if len(fields) > 0 {
			return []itemKey{byFields(fields...)}, false
		}
	}
	if known := builtinKeys[f.Key()]; known != nil && identifiesAll(known[0]) {
		return known, false
	}
	if identifiesAll(byName) {
		return []itemKey{byName}, false
	}
	return nil, false
}

func byName(item any) string {
	fields, _ := item.(resource.Tree)
	return resource.String(fields, "name")
}

func byValue(item any) string { return string(resource.AppendJSON(nil, item)) }

func byFields(names ...string) itemKey {
	return func(item any) string {
		fields, _ := item.(resource.Tree)
		var key []byte
		for _, name := range names {
			if fields[name] == nil {
				return ""
			}
			key = append(resource.AppendJSON(key, fields[name]), ',')
		}
		return string(key)
	}
}

func portKey(item any) string {
	port, _ := item.(resource.Tree)
	number := port["containerPort"]
	if number == nil {
		number = port["port"]
	}
	if number == nil {
		return ""
	}
	return byValue(number) + "/" + cmp.Or(resource.String(port, "protocol"), "TCP")
}

// pair returns, for each item of to, the position in from of the same item, or -1.
func (l pairedList) pair(from, to []any) []int {
	switch {
	case len(l.keys) == 0 && len(from) != len(to):
		return pairEnds(from, to)
	case len(l.keys) > 0 && !slices.EqualFunc(from, to, func(a, b any) bool { return l.keyOf(a) == l.keyOf(b) }):
		return pairByKeys(from, to, l.keys)
	}
	positions := make([]int, len(to))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// pairByKeys pairs items that share a key, such as repeated environment variables, in their order.
func pairByKeys(from, to []any, keys []itemKey) []int {
	positions := slices.Repeat([]int{-1}, len(to))
	taken := make([]bool, len(from))
	for _, keyOf := range keys {
		free := map[string][]int{}
		for i, item := range from {
			if key := keyOf(item); !taken[i] && key != "" {
				free[key] = append(free[key], i)
			}
		}
		for i, item := range to {
			key := keyOf(item)
			if positions[i] < 0 && len(free[key]) > 0 {
				positions[i] = free[key][0]
				taken[positions[i]] = true
				free[key] = free[key][1:]
			}
		}
	}
	return positions
}

// pairEnds pairs the items that two lists have in common at their start and at their end.
func pairEnds(from, to []any) []int {
	positions := slices.Repeat([]int{-1}, len(to))
	shared := min(len(from), len(to))
	start := 0
	for ; start < shared && includes(to[start], from[start]); start++ {
		positions[start] = start
	}
	for back := 1; back <= shared-start && includes(to[len(to)-back], from[len(from)-back]); back++ {
		positions[len(to)-back] = len(from) - back
	}
	return positions
}

// includes reports whether a stored value can be the written one with defaults added.
func includes(stored, written any) bool {
	switch written := written.(type) {
	case resource.Tree:
		entries, isMap := stored.(resource.Tree)
		for key, value := range written {
			if !IsZero(value) && !includes(entries[key], value) {
				return false
			}
		}
		return isMap
	case []any:
		items, _ := stored.([]any)
		return slices.EqualFunc(items, written, includes)
	}
	return stored == written
}
