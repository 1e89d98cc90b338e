package guard

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

var falseValues = []string{"false", "f", "no", "n", "off", "0", "never"}

func forbidsLoss(obj *resource.Object) bool {
	if obj == nil {
		return false
	}
	value, _ := obj.Annotation(resource.AnnotationAllowDataLoss)
	return slices.Contains(falseValues, strings.ToLower(strings.TrimSpace(value)))
}

// allowsLoss reports whether an object's annotation allows data loss. wanted is its input, or nil,
// which has the last word.
func allowsLoss(live, wanted *resource.Object) bool {
	if wanted != nil && wanted.HasAnnotation(resource.AnnotationAllowDataLoss) {
		return !forbidsLoss(wanted)
	}
	return live.HasAnnotation(resource.AnnotationAllowDataLoss) && !forbidsLoss(live)
}

func (c Change) allowsDataLoss() bool { return allowsLoss(c.Live, c.Target) }

// Protects reports whether a deletion that no plan has judged must leave an object alone: it is a
// bound claim or volume, and its annotation does not allow the loss.
func Protects(live *resource.Object) bool { return isBound(live) && !allowsLoss(live, nil) }

// allowedByAnnotation reports whether a deletion that has passed would be refused without the annotations.
func (d deletion) allowedByAnnotation() bool {
	if len(d.allowed) == 0 {
		return false
	}
	strict := *d.outlook
	strict.allowed = nil
	d.outlook = &strict
	return len(d.dangers()) > 0
}
