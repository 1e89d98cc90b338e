package fields

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/test/harness"
)

// defaultsOfKind is one item of testdata/defaults.yaml.
type defaultsOfKind struct {
	API, Name         string
	Object            harness.Object
	Seen, Fixed, Kept map[string]any
}

// defaultEdit is an edit by hand, and an object of its own to make it on.
type defaultEdit struct {
	field, outcome      string
	name, path, content string
	editedPath          []string
	value               any
}

func defaultEdits(t *testing.T, namespace string) []defaultEdit {
	text, err := os.ReadFile("testdata/defaults.yaml")
	require.NoError(t, err)
	var kinds []defaultsOfKind
	require.NoError(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(string(text), "${NS}", namespace)), &kinds))
	var edits []defaultEdit
	for _, kind := range kinds {
		for outcome, values := range map[string]map[string]any{"seen": kind.Seen, "fixed": kind.Fixed, "kept": kind.Kept} {
			for _, key := range slices.Sorted(maps.Keys(values)) {
				field, edited, _ := strings.Cut(key, " by ")
				unique := fmt.Sprintf("%s-%d", namespace, len(edits))
				edit := defaultEdit{field: field, outcome: outcome, value: values[key]}
				edit.name = strings.ReplaceAll(cmp.Or(kind.Name, unique), "${NAME}", unique)
				edit.path = kind.API + "/" + edit.name
				for part := range strings.SplitSeq(cmp.Or(edited, field), ".") {
					edit.editedPath = append(edit.editedPath, strings.ReplaceAll(part, "~", "."))
				}
				put(kind.Object, edit.name, "metadata", "name")
				edit.content = strings.ReplaceAll(kind.Object.String(), "${NAME}", unique)
				edits = append(edits, edit)
			}
		}
	}
	return edits
}

var listIndex = regexp.MustCompile(`\.\d+`)

func TestEveryKnownDefaultHasAnEdit(t *testing.T) {
	t.Parallel()
	edits := defaultEdits(t, "any")
	for _, known := range drift.KnownDefaults() {
		suffix := strings.Replace(known, "strategy/", "strategy.", 1)
		assert.True(t, slices.ContainsFunc(edits, func(edit defaultEdit) bool {
			field := "." + strings.ReplaceAll(listIndex.ReplaceAllString(edit.field, ""), "~", ".")
			return field == suffix || suffix[0] != '.' && strings.HasSuffix(field, "."+suffix)
		}), known)
	}
}

func TestEachDefaultThatIsEditedByHandIsSeenAndPutBack(t *testing.T) {
	t.Parallel()
	withAndWithoutFingerprints(t, func(t *testing.T, a app) {
		edits := defaultEdits(t, a.Namespace)
		var contents []string
		for _, edit := range edits {
			contents = append(contents, edit.content)
		}
		manifest := documents(contents...)
		a.deploy(manifest).OK()
		a.assertUnchanged(manifest)

		defaults := map[string]string{}
		for _, edit := range edits {
			defaults[edit.name] = a.read(edit.path).String(edit.editedPath...)
			refusal := a.edit(person, edit.path, func(obj harness.Object) { put(obj, edit.value, edit.editedPath...) })
			changed := a.read(edit.path).String(edit.editedPath...) != defaults[edit.name]
			assert.Equal(t, edit.outcome != "fixed", changed, "%s: %v", edit.field, refusal)
		}

		notes := a.JSON(a.deploy(manifest, "--diff-run", "-o", "json").OK().Stdout)["notes"]
		a.deploy(manifest).OK()
		a.assertUnchanged(manifest)
		for _, edit := range edits {
			noted := slices.ContainsFunc(objects(notes), func(note harness.Object) bool {
				return note.String("kind") == "drift" && note.String("resource", "name") == edit.name && strings.Contains(note.String("text"), person)
			})
			assert.Equal(t, edit.outcome == "seen", noted, edit.field)
			assert.Equal(t, edit.outcome != "kept", a.read(edit.path).String(edit.editedPath...) == defaults[edit.name], edit.field)
		}
	})
}
