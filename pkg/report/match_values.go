package report

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// comparableValues compares the values of two plans, without what differs from run to run.
type comparableValues struct {
	// appLabel is the value of the app's label, which a plan made before the first deploy could not know.
	appLabel string
}

var fixedStamps = plan.Stamps{}.Fixed()

// decode wraps a value in a tree, which tells a null from none.
func (v comparableValues) decode(raw jsontext.Value) (resource.Tree, error) {
	if raw == nil {
		return nil, nil
	}
	wrapper, err := resource.ParseObject(slices.Concat([]byte(`{"value":`), raw, []byte(`}`)))
	if err != nil {
		return nil, err
	}
	tree, _ := resource.MapLeaves(wrapper.Tree(), v.normalize).(resource.Tree)
	return tree, nil
}

func (v comparableValues) normalize(leaf any) any {
	text, _ := leaf.(string)
	if number, found := strings.CutPrefix(text, mask.Placeholder+" (#"); found && strings.TrimLeft(number, "0123456789") == ")" {
		return mask.Placeholder
	}
	if text != "" && text == v.appLabel {
		return fixedStamps.Nonce
	}
	return leaf
}

// isStamp reports whether a field holds the time of a run.
func isStamp(path string) bool {
	return slices.ContainsFunc([]string{resource.AnnotationNonce, resource.AnnotationLastRenewedTime}, func(name string) bool {
		return path == "metadata.annotations["+strconv.Quote(name)+"]"
	})
}

// sameJSON spares the decoding of what is the same to the letter, as most changes are.
func sameJSON(saved, compact jsontext.Value) bool {
	if saved == nil {
		return compact == nil
	}
	text, err := jsontext.AppendFormat(make([]byte, 0, len(compact)), saved)
	return err == nil && bytes.Equal(text, compact)
}

func (v comparableValues) equal(saved, fresh jsontext.Value) bool {
	if sameJSON(saved, fresh) {
		return true
	}
	a, savedErr := v.decode(saved)
	b, freshErr := v.decode(fresh)
	return savedErr == nil && freshErr == nil && resource.Equal(a, b)
}

const resourceVersionPath = "metadata.resourceVersion"

// objectChanges compares the objects that two changes send, and says whether they are of one resource version.
func (v comparableValues) objectChanges(was, now *changeJSON) (changes []diff.FieldChange, sameVersion bool, err error) {
	before, wasErr := v.decode(was.Object)
	after, nowErr := v.decode(now.Object)
	changes = diff.Changes(resource.Map(before, "value"), resource.Map(after, "value"))
	sameVersion = was.Op == plan.Update && !slices.ContainsFunc(changes, func(c diff.FieldChange) bool { return c.Path.String() == resourceVersionPath })
	changes = slices.DeleteFunc(changes, func(c diff.FieldChange) bool {
		path := c.Path.String()
		return path == resourceVersionPath || path == "metadata.generation" || isStamp(path)
	})
	return changes, sameVersion, cmp.Or(wasErr, nowErr)
}

func pathsOf(changes []diff.FieldChange, keep func(diff.FieldChange) bool) []string {
	var paths []string
	for _, change := range changes {
		if keep(change) {
			paths = append(paths, change.Path.String())
		}
	}
	return paths
}

// objectDifferences returns the paths at which two creates differ.
func (v comparableValues) objectDifferences(was, now *changeJSON) ([]string, error) {
	if sameJSON(was.Object, now.Object) {
		return nil, nil
	}
	changes, _, err := v.objectChanges(was, now)
	return pathsOf(changes, func(diff.FieldChange) bool { return true }), err
}

// beyond returns the paths at which the object now has what the expected one did not.
func (v comparableValues) beyond(was, now *changeJSON) ([]string, error) {
	changes, _, err := v.objectChanges(was, now)
	return pathsOf(changes, func(c diff.FieldChange) bool { return !c.Removed }), err
}

// fieldDifferences returns the fields that an update changes otherwise than expected, and those that
// it should change and leaves wrong.
func (v comparableValues) fieldDifferences(was, now *changeJSON) ([]string, error) {
	expected := make(map[string]fieldJSON, len(was.Fields))
	for _, field := range was.Fields {
		expected[field.Path] = field
	}
	var paths []string
	for _, field := range now.Fields {
		saved, found := expected[field.Path]
		delete(expected, field.Path)
		if !found || !isStamp(field.Path) && (!v.equal(saved.Before, field.Before) || !v.equal(saved.After, field.After)) {
			paths = append(paths, field.Path)
		}
	}
	if len(expected) == 0 {
		return paths, nil
	}
	missing := *was
	missing.Fields = slices.DeleteFunc(slices.Clone(was.Fields), func(field fieldJSON) bool { return expected[field.Path].Path == "" })
	unmet, err := v.unmet(&missing, now)
	return append(paths, unmet...), err
}

// unmet returns the paths at which the object now lacks what an expected change was to give it.
func (v comparableValues) unmet(was, now *changeJSON) ([]string, error) {
	changes, sameVersion, err := v.objectChanges(was, now)
	if was.Op == plan.Create {
		return pathsOf(changes, func(c diff.FieldChange) bool { return !c.Added }), err
	}
	// A field is wrong if the objects differ in it, around it or inside it.
	differing := map[string]bool{}
	holdsDifference := map[string]bool{}
	for _, change := range changes {
		differing[change.Path.String()] = true
		for end := range change.Path {
			holdsDifference[change.Path[:end+1].String()] = true
		}
	}
	var paths []string
	for _, field := range was.Fields {
		// Masked values all look alike, but an object that nobody has written cannot have new ones.
		if sameVersion || holdsDifference[field.Path] || isInside(field.Path, differing) {
			paths = append(paths, field.Path)
		}
	}
	return paths, err
}

func isInside(path string, fields map[string]bool) bool {
	for end, char := range path {
		if (char == '.' || char == '[') && fields[path[:end]] {
			return true
		}
	}
	return false
}
