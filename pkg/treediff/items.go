package treediff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
)

// sides is one value before and after.
type sides struct {
	before, after  any
	added, removed bool
}

func entryOf(before, after resource.Tree, key string) sides {
	old, had := before[key]
	current, has := after[key]
	return sides{before: old, after: current, added: !had, removed: !has}
}

func (s sides) same() bool { return !s.added && !s.removed && resource.Equal(s.before, s.after) }

// item is one list item before and after.
type item struct {
	sides
	name string
	// id is the same for two items that are versions of each other.
	id string
}

// namingKeys are tried in order. The first that every item has names them all.
var namingKeys = [][]string{
	{"mountPath"}, {"name"}, {"alert", "record"}, {"containerPort", "port"}, {"host"}, {"path"}, {"key"}, {"topologyKey"}, {"ip"},
}

// namer returns what gives an item its name, or "" if it has none.
func namer(before, after []any) func(any) string {
	for _, keys := range namingKeys {
		name := func(value any) string { return nameBy(value, keys) }
		unnamed := func(value any) bool { return name(value) == "" }
		if !slices.ContainsFunc(before, unnamed) && !slices.ContainsFunc(after, unnamed) {
			return name
		}
	}
	return flagName
}

func nameBy(value any, keys []string) string {
	fields, _ := value.(resource.Tree)
	for _, key := range keys {
		switch name := fields[key].(type) {
		case string:
			return name
		case int64:
			return strconv.FormatInt(name, 10)
		}
	}
	return ""
}

// flagName names a command's argument, such as --level=2, by its flag.
func flagName(value any) string {
	text, _ := value.(string)
	name, _, _ := strings.Cut(text, "=")
	if !strings.HasPrefix(name, "-") || strings.ContainsAny(name, " \n") {
		return ""
	}
	return name
}

// identify returns one id for each line. Items that share a name are told apart by their order.
func identify(values []any, name func(any) string) []string {
	ids := make([]string, len(values))
	seen := map[string]int{}
	for i, value := range values {
		id := strconv.Quote(name(value))
		if id == `""` {
			id = "=" + string(resource.JSON(value))
		}
		seen[id]++
		ids[i] = fmt.Sprint(id, " ", seen[id])
	}
	return ids
}

// pairItems returns the items of both lists in order. One that has moved is removed, and added elsewhere.
func pairItems(before, after []any) []item {
	name := namer(before, after)
	beforeIDs := strings.Join(identify(before, name), "\n")
	afterIDs := strings.Join(identify(after, name), "\n")
	var items, edit []item
	for _, line := range textdiff.Lines(beforeIDs, afterIDs, -1) {
		next := item{id: line.Text, sides: sides{added: line.Op == textdiff.Added, removed: line.Op == textdiff.Removed}}
		if !next.added {
			next.before = before[line.Old]
			next.name = cmp.Or(name(next.before), strconv.Itoa(line.Old))
		}
		if !next.removed {
			next.after = after[line.New]
			next.name = cmp.Or(name(next.after), strconv.Itoa(line.New))
		}
		if line.Op != textdiff.Same {
			edit = append(edit, next)
			continue
		}
		items = append(items, pairSimilar(edit)...)
		items = append(items, next)
		edit = nil
	}
	return append(items, pairSimilar(edit)...)
}

// pairSimilar takes a run of removed and then added items, and pairs those without names that are mostly the same.
func pairSimilar(edit []item) []item {
	const longestEdit = 200 // the search takes the square of it
	firstAdded := slices.IndexFunc(edit, func(i item) bool { return i.added })
	if firstAdded <= 0 || len(edit) > longestEdit {
		return edit
	}
	var items []item
	added := edit[firstAdded:]
	for _, old := range edit[:firstAdded] {
		at := mostSimilar(old, added)
		if at < 0 {
			items = append(items, old)
			continue
		}
		items = append(items, added[:at]...)
		items = append(items, item{name: added[at].name, sides: sides{before: old.before, after: added[at].after}})
		added = added[at+1:]
	}
	return append(items, added...)
}

// mostSimilar returns -1 if no candidate is at least half the same.
func mostSimilar(old item, candidates []item) int {
	best := -1
	bestScore := 0.0
	for i, candidate := range candidates {
		if old.id[0] != '=' || candidate.id[0] != '=' {
			continue
		}
		if score := similarity(old.before, candidate.after); score >= 0.5 && score > bestScore {
			best = i
			bestScore = score
		}
	}
	return best
}

// similarity is the share of keys with equal values. Two texts count as half the same.
func similarity(before, after any) float64 {
	old, wasMap := before.(resource.Tree)
	current, isMap := after.(resource.Tree)
	if wasMap != isMap {
		return 0
	}
	keys := resource.KeysOfBoth(old, current)
	if len(keys) <= 1 {
		return 0.5
	}
	equal := 0
	for _, key := range keys {
		if entryOf(old, current, key).same() {
			equal++
		}
	}
	return float64(equal) / float64(len(keys))
}
