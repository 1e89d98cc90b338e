package diff

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/resource"
)

// ImmutableField returns a field that the update changes although the server is known not to allow
// that, or "".
func (r Result) ImmutableField() string {
	if r.Baseline == nil || r.Target == nil {
		return ""
	}
	if r.changesClusterIP() {
		return "spec.clusterIP"
	}
	for _, field := range drift.ImmutableFields(r.Baseline) {
		if r.SurelyChanges(field) {
			return field.String()
		}
	}
	return ""
}

// SurelyChanges reports whether the update changes what the server stores in a field. It does not
// count a default that the input stops spelling out, nor a zero that the server leaves out.
func (r Result) SurelyChanges(field resource.Path) bool {
	before, had := field.Value(r.Baseline.Tree())
	after, has := field.Value(r.Target.Tree())
	changes := appendChanges(nil, FieldChange{Path: slices.Clone(field), Before: before, After: after, Added: !had && has, Removed: had && !has})
	return slices.ContainsFunc(changes, func(change FieldChange) bool { return !r.mayBeNoChange(change) })
}

func (r Result) mayBeNoChange(change FieldChange) bool {
	switch {
	case change.Added:
		return drift.LikelyOmitted(change.Path, change.After)
	case change.Removed && drift.LikelyOmitted(change.Path, change.Before):
		return true
	case change.Removed || change.After == nil || change.After == "":
		return drift.IsDefault(r.Baseline, change.Path)
	}
	return drift.SameQuantity(change.Path, change.Before, change.After)
}

func (r Result) changesClusterIP() bool {
	if r.Target.GroupKind() != resource.Service || resource.String(r.Target.Tree(), "spec", "type") == "ExternalName" {
		return false
	}
	before := resource.String(r.Baseline.Tree(), "spec", "clusterIP")
	return before != "" && before != resource.String(r.Target.Tree(), "spec", "clusterIP")
}

// IgnoredByUpdate reports whether the server would accept the update and leave an immutable field as
// it is. It does so for a Service that is to stop being headless.
func (r Result) IgnoredByUpdate() bool {
	return r.ImmutableField() == "spec.clusterIP" && resource.String(r.Target.Tree(), "spec", "clusterIP") == ""
}
