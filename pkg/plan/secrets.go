package plan

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/resource"
)

// noteMaskedKeys names the masked keys that a change overwrites, adds or removes. No table shows
// that, and it is how a password that a chart generates anew gets noticed.
func (b *builder) noteMaskedKeys(change *RawChange) {
	if !change.Writes() || change.Baseline == nil {
		return
	}
	masked := b.Differ.Masker.Fields(change.Input, change.Live, change.Target)
	if len(masked) == 0 {
		return
	}
	var keys []string
	for _, field := range diff.Changes(change.Baseline.Tree(), change.Target.Tree()) {
		for _, leaf := range entriesOf(field) {
			shown := masked.Cut(leaf.Path)
			key := shown.String()
			switch {
			case !masked.Overlap(leaf.Path):
				continue
			case len(shown) < len(leaf.Path):
			case leaf.Added:
				key += " (added)"
			case leaf.Removed:
				key += " (removed)"
			}
			keys = append(keys, key)
		}
	}
	if len(keys) > 0 {
		b.plan.note(NoteMaskedKeys, change.Input, "Masked values change in %s: %s", change.Input, strings.Join(slices.Compact(keys), ", "))
	}
}

// entriesOf splits the addition or removal of a whole map into those of its entries.
func entriesOf(field diff.FieldChange) []diff.FieldChange {
	before, wasMap := field.Before.(resource.Tree)
	after, isMap := field.After.(resource.Tree)
	wholeMap := field.Added && isMap || field.Removed && wasMap
	if !wholeMap {
		return []diff.FieldChange{field}
	}
	var entries []diff.FieldChange
	for _, key := range append(resource.SortedKeys(before), resource.SortedKeys(after)...) {
		entry := field
		entry.Path = field.Path.Append(resource.KeyPart(key))
		entry.Before = before[key]
		entry.After = after[key]
		entries = append(entries, entriesOf(entry)...)
	}
	return entries
}
