package diff

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
)

// WithExcluded adds the live fields that exclusion rules keep out of the comparison, which an update
// would otherwise erase. They are in no diff, so this is the last step before a write.
func (d Differ) WithExcluded(target, live *resource.Object) *resource.Object {
	whole := live.WithoutBookkeeping().Without("status")
	compared := rebase.Exclude(d.Config.ExistingExclusions, whole)
	if !resource.Equal(compared.Tree(), whole.Tree()) {
		target = target.WithTree(restoreKeys(Fold(target).Tree(), compared.Tree(), whole.Tree()))
	}
	return withLiveStatus(target, live)
}

// withLiveStatus keeps the status of a kind that has no status subresource.
func withLiveStatus(target, live *resource.Object) *resource.Object {
	status, found := live.Tree()["status"]
	if !found || !live.GroupKind().Custom() || resource.Has(target.Tree(), "status") {
		return target
	}
	if writer := drift.LastWriter(live, resource.NewPath("status")); writer.Name == "" || writer.Subresource != "" {
		return target
	}
	return target.With(status, "status")
}

// restoreKeys adds what whole has and compared lacks. What is inside a block that the target drops goes with it.
func restoreKeys(target, compared, whole resource.Tree) resource.Tree {
	restored := resource.Clone(target)
	for key, value := range whole {
		wanted, isWanted := target[key]
		seen, isCompared := compared[key]
		switch {
		case isWanted:
			restored[key] = restore(wanted, seen, value)
		case !isCompared:
			restored[key] = value
		}
	}
	return restored
}

func restore(target, compared, whole any) any {
	switch target := target.(type) {
	case resource.Tree:
		comparedMap, isMap := compared.(resource.Tree)
		if wholeMap, _ := whole.(resource.Tree); isMap {
			return restoreKeys(target, comparedMap, wholeMap)
		}
	case []any:
		comparedItems, isList := compared.([]any)
		if wholeItems, _ := whole.([]any); isList {
			return restoreItems(target, comparedItems, wholeItems)
		}
	}
	return target
}

// restoreItems pairs items by name, and by position if they have none. No rule excludes a whole item.
func restoreItems(target, compared, whole []any) []any {
	restored := slices.Clone(target)
	for i, item := range target {
		isSame := func(other any) bool { return itemName(other) == itemName(item) }
		at := i
		if i >= len(compared) || !isSame(compared[i]) {
			at = slices.IndexFunc(compared, func(other any) bool { return itemName(other) != "" && isSame(other) })
		}
		if at >= 0 {
			restored[i] = restore(item, compared[at], whole[at])
		}
	}
	return restored
}
