package revision

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/resource"
)

// MissingValuesError says that a rollback needs masked values which the cluster no longer has.
type MissingValuesError struct {
	Missing []MissingValues
}

// MissingValues are the fields of one resource.
type MissingValues struct {
	Resource resource.Ref
	Fields   []string
}

const mostFields = 10

func (e *MissingValuesError) Error() string {
	var lines []string
	for _, missing := range e.Missing {
		lines = append(lines, fmt.Sprintf("%s: %s", missing.Resource, strings.Join(resource.Abridge(missing.Fields, mostFields), ", ")))
	}
	return "Masked values are stored in no revision, and the cluster no longer has these:\n" + resource.Bulleted(lines) +
		"\nNothing was changed. Pass the manifests of these resources with -f"
}

// maskedValues fills the placeholders of stored manifests, and keeps track of where the values came from.
type maskedValues struct {
	live     map[resource.Key]*resource.Object
	supplied []*resource.Object

	fromLive     []*resource.Object
	fromSupplied []*resource.Object
	missing      []MissingValues
	// filled has the names of the values that were taken from each live object.
	filled map[resource.Key][]string
}

func newMaskedValues(live map[resource.Key]*resource.Object, supplied []*resource.Object) *maskedValues {
	return &maskedValues{live: live, supplied: supplied, filled: map[resource.Key][]string{}}
}

func (v *maskedValues) fill(obj *resource.Object, deployedAs resource.Key) *resource.Object {
	if len(mask.Placeholders(obj)) == 0 {
		return obj
	}
	if at := slices.IndexFunc(v.supplied, func(supplied *resource.Object) bool { return supplied.Key() == obj.Key() }); at >= 0 {
		obj = withValuesOf(obj, v.supplied[at])
		v.fromSupplied = append(v.fromSupplied, v.supplied[at])
	}
	if live := v.live[deployedAs]; live != nil && len(mask.Placeholders(obj)) > 0 {
		for _, path := range mask.Placeholders(obj) {
			v.filled[deployedAs] = append(v.filled[deployedAs], valueName(obj, path.String()))
		}
		obj = withValuesOf(obj, live)
		v.fromLive = append(v.fromLive, live)
	}
	var fields []string
	for _, path := range mask.Placeholders(obj) {
		fields = append(fields, path.String())
	}
	if len(fields) > 0 {
		v.missing = append(v.missing, MissingValues{Resource: obj.Ref(), Fields: fields})
	}
	return obj
}

// withValuesOf fills placeholders from another version of the object. A Secret's key may be in data
// in one and in stringData in the other.
func withValuesOf(obj, from *resource.Object) *resource.Object {
	from = diff.Fold(from)
	if obj.GroupKind() != resource.Secret {
		return drift.FillMasked(obj, from)
	}
	for key, value := range resource.Map(obj.Tree(), "stringData") {
		encoded, found := resource.Map(from.Tree(), "data")[key].(string)
		if value != mask.Placeholder || !found {
			continue
		}
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil && utf8.Valid(plain) {
			obj = obj.With(string(plain), "stringData", key)
		} else {
			obj = obj.Without("stringData", key).With(encoded, "data", key)
		}
	}
	return drift.FillMasked(obj, from)
}

func (v *maskedValues) notes() []plan.Note {
	var notes []plan.Note
	add := func(heading string, objects []*resource.Object) {
		const most = 10
		var names []string
		for _, obj := range objects {
			names = append(names, obj.String())
		}
		if len(names) > 0 {
			notes = append(notes, note(objects[0], "%s %s", heading, strings.Join(resource.Abridge(names, most), ", ")))
		}
	}
	add("Masked values are stored in no revision, so the live ones stay as they are in", v.fromLive)
	add("Taking the masked values from the supplied", v.fromSupplied)
	unused := slices.DeleteFunc(slices.Clone(v.supplied), func(obj *resource.Object) bool { return slices.Contains(v.fromSupplied, obj) })
	add("A rollback takes only masked values from the supplied manifests, and needs none from", unused)
	return notes
}

// notRestored names the values that stay although a later revision has changed them.
func (v *maskedValues) notRestored(changed map[resource.Key][]string) []plan.Note {
	var notes []plan.Note
	for _, live := range v.fromLive {
		fields := slices.DeleteFunc(slices.Clone(changed[live.Key()]), func(field string) bool { return !slices.Contains(v.filled[live.Key()], valueName(live, field)) })
		if len(fields) > 0 {
			const format = "Not restoring %s of %s, which a later revision changed. To restore masked values, pass their manifests with -f"
			notes = append(notes, note(live, format, strings.Join(fields, ", "), live))
		}
	}
	return notes
}

// removedValues names the masked values that came after the manifests, and so go with the rollback.
func removedValues(owned, manifests []*resource.Object) []plan.Note {
	wanted := byKey(manifests)
	var notes []plan.Note
	for _, live := range owned {
		last := drift.LastInput(live)
		if last == nil || baseKey(live) != live.Key() {
			continue // an old version is pruned later
		}
		var fields []string
		for _, path := range mask.Placeholders(last) {
			if manifest := wanted[live.Key()]; manifest == nil || !hasValue(manifest, path) {
				fields = append(fields, path.String())
			}
		}
		if len(fields) > 0 {
			const format = "Removing %s of %s, which came later. No revision stores masked values, so only their manifests can bring them back"
			notes = append(notes, note(live, format, strings.Join(resource.Abridge(fields, mostFields), ", "), live))
		}
	}
	return notes
}

func hasValue(manifest *resource.Object, path resource.Path) bool {
	if manifest.GroupKind() == resource.Secret && len(path) == 2 {
		return resource.Has(manifest.Tree(), "data", path[1].Key) || resource.Has(manifest.Tree(), "stringData", path[1].Key)
	}
	_, found := path.Value(manifest.Tree())
	return found
}

// valueName is the same for a Secret's key under data and under stringData.
func valueName(obj *resource.Object, field string) string {
	if key, plain := strings.CutPrefix(field, "stringData"); plain && obj.GroupKind() == resource.Secret {
		return "data" + key
	}
	return field
}

func (v *maskedValues) err() error {
	if len(v.missing) == 0 {
		return nil
	}
	return &MissingValuesError{Missing: v.missing}
}
