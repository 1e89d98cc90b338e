package report

import (
	"bytes"
	"cmp"
	"maps"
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

// decode returns a tree that is the caller's own.
func decode(raw jsontext.Value) (any, error) {
	if raw == nil {
		return nil, nil
	}
	wrapper, err := resource.ParseObject(slices.Concat([]byte(`{"value":`), raw, []byte(`}`)))
	if err != nil {
		return nil, err
	}
	return wrapper.Tree()["value"], nil
}

func (c *changeJSON) object() (resource.Tree, error) {
	value, err := decode(c.Object)
	tree, _ := value.(resource.Tree)
	return tree, err
}

func isMasked(text string) bool {
	number, found := strings.CutPrefix(text, mask.Placeholder+" (#")
	return found && strings.TrimLeft(number, "0123456789") == ")"
}

func (v comparableValues) normalize(leaf any) any {
	text, _ := leaf.(string)
	if isMasked(text) {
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

// objectChanges compares the objects that two changes send.
func (v comparableValues) objectChanges(was, now *changeJSON) ([]diff.FieldChange, error) {
	before, wasErr := was.object()
	after, nowErr := now.object()
	before, _ = resource.MapLeaves(before, v.normalize).(resource.Tree)
	after, _ = resource.MapLeaves(after, v.normalize).(resource.Tree)
	changes := slices.DeleteFunc(diff.Changes(before, after), func(c diff.FieldChange) bool {
		path := c.Path.String()
		return path == "metadata.resourceVersion" || path == "metadata.generation" || isStamp(path)
	})
	return changes, cmp.Or(wasErr, nowErr)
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
	changes, err := v.objectChanges(was, now)
	return pathsOf(changes, func(diff.FieldChange) bool { return true }), err
}

// beyond returns the paths at which the object now has what the expected one did not.
func (v comparableValues) beyond(was, now *changeJSON) ([]string, error) {
	changes, err := v.objectChanges(was, now)
	return pathsOf(changes, func(c diff.FieldChange) bool { return !c.Removed }), err
}

// edits works from an update's object and fields, which plans of every release have.
func (v comparableValues) edits(c *changeJSON) ([]edit, error) {
	before, err := c.objectBefore()
	if err != nil {
		return nil, err
	}
	after, err := c.object()
	return v.editsBetween(before, after), err
}

func sameField(saved, fresh fieldJSON) bool {
	return saved.Path == fresh.Path && sameJSON(saved.Before, fresh.Before) && sameJSON(saved.After, fresh.After)
}

// fieldDifferences returns the fields that an update changes otherwise than expected, and those that
// it should change and leaves wrong.
func (v comparableValues) fieldDifferences(was, now *changeJSON) ([]string, error) {
	if slices.EqualFunc(was.Fields, now.Fields, sameField) && sameJSON(was.Object, now.Object) {
		return nil, nil
	}
	reviewed, wasErr := v.edits(was)
	planned, nowErr := v.edits(now)
	if err := cmp.Or(wasErr, nowErr); err != nil {
		return nil, err
	}
	open := make(map[string]edit, len(reviewed))
	for _, e := range reviewed {
		open[e.id()] = e
	}
	var paths []string
	for _, e := range planned {
		saved, found := open[e.id()]
		delete(open, e.id())
		if !found || !isStamp(e.path.String()) && !v.sameEdit(saved, e) {
			paths = append(paths, e.path.String())
		}
	}
	unmet, err := v.unmetEdits(slices.Collect(maps.Values(open)), was, now)
	return append(paths, unmet...), err
}

// unmet returns the paths at which the object now lacks what an expected change was to give it.
func (v comparableValues) unmet(was, now *changeJSON) ([]string, error) {
	if was.Op == plan.Create {
		changes, err := v.objectChanges(was, now)
		return pathsOf(changes, func(c diff.FieldChange) bool { return !c.Added }), err
	}
	edits, err := v.edits(was)
	if err != nil {
		return nil, err
	}
	return v.unmetEdits(edits, was, now)
}

func (v comparableValues) unmetEdits(edits []edit, was, now *changeJSON) ([]string, error) {
	if len(edits) == 0 {
		return nil, nil
	}
	reviewed, wasErr := was.object()
	current, nowErr := now.object()
	// An object that nobody has written cannot have new values, whatever the masked ones look like.
	unwritten := resource.String(reviewed, "metadata", "resourceVersion") == resource.String(current, "metadata", "resourceVersion")
	object := v.withItemLists(current)
	var paths []string
	for _, e := range edits {
		path := e.path.String()
		if unwritten && !e.mayNeedNoWrite() || !isStamp(path) && !v.inEffect(e, object) {
			paths = append(paths, path)
		}
	}
	return paths, cmp.Or(wasErr, nowErr)
}

// sameRollout reports whether two changes to a workload replace its Pods by the same rules.
func sameRollout(was, now *changeJSON) (bool, error) {
	reviewed, wasErr := was.object()
	current, nowErr := now.object()
	differs := func(key string) bool {
		return !resource.Equal(resource.Map(reviewed, "spec")[key], resource.Map(current, "spec")[key])
	}
	return !slices.ContainsFunc([]string{"strategy", "updateStrategy", "paused"}, differs), cmp.Or(wasErr, nowErr)
}
