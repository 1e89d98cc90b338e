// Package mask is the one gate between objects and anything that is printed or stored.
package mask

import (
	"fmt"
	"slices"
	"sync"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
)

// Placeholder stands for a masked value in stored annotations and in messages.
const Placeholder = "<-- value not shown"

// Masker knows which fields are secret, and the secret values of the objects it was shown.
// It is safe for concurrent use.
type Masker struct {
	rules []config.PathRule
	// storedMasks has, by UID, the Fields that were masked when a live object was written.
	storedMasks sync.Map
	// inheritedMasks has, by association label, the Fields of objects that are made from a masked template.
	inheritedMasks sync.Map

	mu      sync.Mutex
	objects []*resource.Object
	// scrubber and inputAnnotations are made from objects on first use, as most runs need neither.
	scrubber         *scrubber
	inputAnnotations map[resource.Annotation]bool
}

// New returns a Masker for the rules.
func New(rules ...[]config.PathRule) *Masker { return &Masker{rules: slices.Concat(rules...)} }

// Fields returns the paths that are masked in any of an object's versions, some of which may be
// nil. A rule that matches one side of a diff must hide the other side too.
func (m *Masker) Fields(versions ...*resource.Object) Fields {
	var fields Fields
	for _, rule := range m.rules {
		if slices.ContainsFunc(versions, func(obj *resource.Object) bool { return obj != nil && matches(rule, obj) }) {
			fields = append(fields, rule.Path)
		}
	}
	for _, obj := range versions {
		if obj != nil {
			fields = append(fields, m.learnedFields(obj)...)
		}
	}
	return fields
}

// matches lets a rule that names a versioned resource match each of its versions.
func matches(rule config.PathRule, obj *resource.Object) bool {
	if rule.Matches(obj) {
		return true
	}
	base, _, versioned := prepare.SplitVersion(obj)
	return versioned && rule.Matches(obj.With(base.Name, "metadata", "name"))
}

// Check fails if a rule's path does not fit the object, since the rule then misses what it meant.
func (m *Masker) Check(obj *resource.Object) error {
	for _, rule := range m.rules {
		if !matches(rule, obj) {
			continue
		}
		var err error
		editMismatches(rule.Path, obj.Tree(), func(field resource.Path, _ any) (any, bool) {
			err = fmt.Errorf("Masking %s (%s): the path %s of the mask rule at %s does not fit the field %s",
				obj, obj.Origin().At(field), rule.Path, rule.Origin, field)
			return nil, false
		})
		if err != nil {
			return err
		}
	}
	return nil
}
