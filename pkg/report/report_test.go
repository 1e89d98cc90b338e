package report_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"golang.org/x/text/encoding/unicode"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/deploy"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/pkg/resource"
)

func object(kind, name string, data resource.Tree) *resource.Object {
	return resource.New(resource.Tree{"apiVersion": "v1", "kind": kind, "metadata": resource.Tree{"name": name, "namespace": "shop"}, "data": data}, resource.Origin{})
}

func creation(obj *resource.Object) *plan.RawChange {
	return &plan.RawChange{Op: plan.Create, Input: obj, Result: diff.Result{Target: obj}}
}

func update(before, after *resource.Object) *plan.RawChange {
	return &plan.RawChange{Op: plan.Update, Input: after, Live: before, Result: diff.Result{Baseline: before, Target: after}}
}

func smallUpdates(n int) []*plan.RawChange {
	changes := make([]*plan.RawChange, n)
	for i := range changes {
		name, kind := fmt.Sprint("item-", i), []string{"ConfigMap", "Secret", "Pod"}[i%3]
		changes[i] = update(object(kind, name, resource.Tree{"a": "same", "b": "old"}), object(kind, name, resource.Tree{"a": "same", "b": name}))
	}
	return changes
}

func planOf(t testing.TB, changes []*plan.RawChange, notes ...plan.Note) *deploy.Plan {
	t.Helper()
	nodes := make([]order.Node, len(changes))
	for i, change := range changes {
		nodes[i] = order.Node{Object: change.Object(), Action: config.Upsert}
	}
	graph, err := order.Build(nodes, config.Default(), order.Options{})
	require.NoError(t, err)
	p := deploy.NothingToDelete(deploy.App{Name: "web", Namespace: "shop"})
	p.Deleting = false
	p.Masker = mask.New(config.Default().MaskRules)
	p.Unmasked().Changes = changes
	p.Unmasked().Graph = graph
	p.Unmasked().Notes = notes
	return p
}

func reportOf(t testing.TB, changes []*plan.RawChange, notes ...plan.Note) *report.Report {
	t.Helper()
	r, err := report.New(planOf(t, changes, notes...), report.Options{Context: 2})
	require.NoError(t, err)
	return r
}

func written(t testing.TB, r *report.Report, format string) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, r.Write(&out, format))
	return out.String()
}

func readExpected(t testing.TB, text string) (*report.Expected, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return report.ReadExpected(path)
}

func rendered(t *testing.T, markdown string) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), &out))
	return out.String()
}

func TestUsersTextStaysText(t *testing.T) {
	pieces := []string{"`", "```", "~~~", "\n", "\r", "\n\n", " ", "</details>", "</code>", "</pre>", "<img src=x>", "[a](b)", "www.example.com", "*é*", "\x1b[2J", "\u202e", "|", "\""}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	for range 300 {
		change := update(object("ConfigMap", "a", resource.Tree{"gone": "x"}), object("ConfigMap", "a"+text(), resource.Tree{text(): text()}))
		change.Strategy = plan.AlwaysReplace
		r := reportOf(t, []*plan.RawChange{change}, plan.Note{Text: text()})
		comment := written(t, r, "markdown")
		// The comment has a second block, for the summary.
		for page, blocks := range map[string]int{rendered(t, comment): 2, written(t, r, "html"): 1} {
			require.Equal(t, 1, strings.Count(page, "</details>"), comment)
			require.Equal(t, blocks, strings.Count(page, "</pre>"), comment)
			require.NotRegexp(t, `<img|<a href="[^#]|<em>|`+"\x1b|\u202e", page)
		}
		require.NotRegexp(t, "[\x1b\r\u202e]", written(t, r, "summary"))
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	replacements, notes := smallUpdates(3000), make([]plan.Note, 3000)
	for i, change := range replacements {
		change.Strategy = plan.AlwaysReplace
		notes[i].Text = strings.Repeat("`", i)
	}
	big := func(line string, lines int) []*plan.RawChange {
		return append([]*plan.RawChange{creation(object("ConfigMap", "big", resource.Tree{"text": strings.Repeat(line, lines)}))}, smallUpdates(20)...)
	}
	for name, test := range map[string]struct {
		changes []*plan.RawChange
		notes   []plan.Note
		want    string
	}{
		"all fits":     {changes: big("line\n", 4000), want: `(?s)item-19.*</details>\n\n$`},
		"many lines":   {changes: big("línea ```\n", 50000), want: `(?s)@@ cut @@.*item-19.*comment:\*\* 1 diff shortened\.`},
		"one line":     {changes: big("é", 200000), want: `(?s)item-19.*1 diff shortened\.`},
		"backticks":    {changes: big("`", 200000), want: `(?s)item-19.*1 diff shortened\.`},
		"many changes": {changes: smallUpdates(3000), want: `\d+ changes not shown`},
		"long lists":   {changes: replacements, notes: notes, want: `destructive changes not listed, \d+ notes not listed`},
	} {
		t.Run(name, func(t *testing.T) {
			comment := written(t, reportOf(t, test.changes, test.notes...), "markdown")

			assert.LessOrEqual(t, len(comment), 65536)
			assert.True(t, utf8.ValidString(comment))
			assert.Regexp(t, test.want, comment)
			page := rendered(t, comment)
			assert.Equal(t, strings.Count(page, "<details>"), strings.Count(page, "</details>"))
		})
	}
}

func TestSummaryFitsAnyWidthAndNamesAllThatIsDeleted(t *testing.T) {
	changes := smallUpdates(5)
	for i := range 40 {
		changes = append(changes, &plan.RawChange{Op: plan.Delete, Live: object("ConfigMap", fmt.Sprint("広い-", strings.Repeat("n", i), "-end"), nil)})
	}
	p := planOf(t, changes, plan.Note{Kind: plan.NoteDataLoss, Text: "Deleting it takes with it:\n- " + strings.Repeat("x", 200)})
	for width := 20; width <= 200; width++ {
		r, err := report.New(p, report.Options{Width: width})
		require.NoError(t, err)
		summary := written(t, r, "summary")
		for row := range strings.Lines(summary) {
			require.LessOrEqual(t, ansi.StringWidth(row), width, summary)
		}
		require.Equal(t, 40, strings.Count(strings.Join(strings.Fields(summary), ""), "-end"), summary)
	}
}

func TestCommentCutsDiffsBeforeConsequencesAndBetweenItems(t *testing.T) {
	var changes []*plan.RawChange
	for i := range 200 {
		pod := func(tag string) *resource.Object {
			containers := []any{resource.Tree{"name": "web", "image": fmt.Sprintf("example/web-%d:%s", i, tag)}}
			for j := range 60 {
				containers = append(containers, resource.Tree{"name": fmt.Sprint(tag, j), "args": []any{"first", "last"}})
			}
			return object("PodTemplate", fmt.Sprint("web-", i), nil).With(containers, "spec", "containers")
		}
		changes = append(changes, update(pod("1"), pod("2")))
	}

	comment := written(t, reportOf(t, changes), "markdown")

	assert.LessOrEqual(t, len(comment), 65536)
	assert.Equal(t, 200, strings.Count(comment, ":1` → `example/web-"))
	assert.NotContains(t, comment, "not listed")
	cuts := strings.Count(comment, "@@ cut @@")
	assert.Positive(t, cuts)
	assert.Len(t, regexp.MustCompile(`name: "\d+"\n@@ cut @@`).FindAllString(comment, -1), cuts, "an item ends with its name")
}

func TestDataLossLeadsTheDocuments(t *testing.T) {
	changes := smallUpdates(3)
	r := reportOf(t, changes, plan.Note{Kind: plan.NoteDrift, Text: "edited"}, plan.Note{Kind: plan.NoteDataLoss, Resource: changes[2].Object().Ref(), Text: "lost"})

	assert.Regexp(t, "(?s)Destructive changes\n\n- \\*\\*data loss\\*\\* `lost`.*edited.*<code>pod/item-2.*<code>configmap/item-0", written(t, r, "markdown"))
	assert.Regexp(t, `(?s)Data loss</h2><ul><li>lost.*edited.*class="update destructive".*item-2.*item-0`, written(t, r, "html"))
}

func TestHTMLJoinsTheSmallestGroupsOfACrowdedWave(t *testing.T) {
	var changes []*plan.RawChange
	for i := range 100 {
		changes = append(changes, creation(object("Thing", fmt.Sprint("a", i), nil).WithAnnotation(resource.AnnotationChangeGroup, fmt.Sprint("group-", i))))
	}

	page := written(t, reportOf(t, changes), "html")

	assert.Equal(t, 8, strings.Count(page, `<g class="box`))
	assert.Contains(t, page, "93 more groups")
	assert.Equal(t, 93, strings.Count(page, `<details class="create" data-box="7"`))
}

func TestReadExpected(t *testing.T) {
	r := reportOf(t, smallUpdates(3))
	text := written(t, r, "json")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	require.NoError(t, err)
	for _, saved := range []string{text, "\ufeff" + text, wide, strings.ReplaceAll(text, "<", `\u003c`)} {
		expected, err := readExpected(t, saved)
		require.NoError(t, err)
		assert.NoError(t, r.Match(expected))
	}

	for _, test := range []struct{ saved, want string }{
		{"\n", "is empty"},
		{text[:len(text)/2], "cut short"},
		{"\n\npassword: canary", "line 3 is not valid JSON"},
		{text + text, "not valid JSON"},
		{`{"kind": "Secret", "version": "canary"}`, "not a plan"},
		{`["canary"]`, "not a plan"},
		{`{"format": "davit.dev/plan", "version": 2, "changes": {}}`, "has version 2"},
		{`{"format": "davit.dev/plan", "version": 1, "masked": true}`, "damaged"},
		{strings.Replace(text, `"masked": true`, `"masked": false`, 1), "may hold secrets"},
	} {
		_, err := readExpected(t, test.saved)
		require.ErrorContains(t, err, test.want)
		assert.NotContains(t, err.Error(), "canary")
	}
	path := filepath.Join(t.TempDir(), "plan.json")
	_, err = report.ReadExpected(path)
	assert.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, 128<<20+1))
	_, err = report.ReadExpected(path)
	assert.ErrorContains(t, err, "larger than 128 MiB")
}

func TestMatch(t *testing.T) {
	base := object("ConfigMap", "a", resource.Tree{"n": int64(1<<53 + 1)})
	secrets := func(names ...string) (changes []*plan.RawChange) {
		for _, name := range names {
			changes = append(changes, creation(object("Secret", name, resource.Tree{"key": name})))
		}
		return changes
	}
	expected, err := readExpected(t, written(t, reportOf(t, append(secrets("x", "y"), creation(base))), "json"))
	require.NoError(t, err)
	match := func(obj *resource.Object) error {
		return reportOf(t, append(secrets("y", "x"), creation(obj)), plan.Note{Text: "new"}).Match(expected)
	}

	assert.NoError(t, match(base.With("7", "metadata", "resourceVersion").With(int64(2), "metadata", "generation")))
	assert.ErrorContains(t, match(base.With(int64(1<<53), "data", "n")), "create differs in data.n")
	assert.ErrorContains(t, match(base.With(nil, "data", "null")), "create differs in data.null")
	assert.ErrorContains(t, match(base.With("7", "data", "resourceVersion")), "create differs in data.resourceVersion")
	assert.ErrorContains(t, match(base.With("v2", "apiVersion")), "create differs in apiVersion")
	assert.ErrorContains(t, reportOf(t, smallUpdates(100)).Match(expected), "- and 53 more")
}

// largeUpdates stands for an upgrade of 4 MB of CRDs in which one description in fifty changes.
func largeUpdates() []*plan.RawChange {
	schema := func(name string, revision int) *resource.Object {
		types := resource.Tree{}
		for i := range 2000 {
			description := fmt.Sprint(strings.Repeat("Words about a field. ", 8), i, i%50/49*revision)
			types = resource.With(types, resource.Tree{"description": description, "type": "string"}, fmt.Sprint("type", i/40), "properties", fmt.Sprint("field", i))
		}
		return object("Schema", name, types)
	}
	var changes []*plan.RawChange
	for i := range 10 {
		changes = append(changes, update(schema(fmt.Sprint(i), 1), schema(fmt.Sprint(i), 2)))
	}
	return changes
}

func BenchmarkReport(b *testing.B) {
	for size, changes := range map[string][]*plan.RawChange{"1000": smallUpdates(1000), "10000": smallUpdates(10000), "4MB": largeUpdates()} {
		r := reportOf(b, changes)
		for _, format := range report.Formats {
			b.Run(size+"/"+format, func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, r.Write(io.Discard, format))
				}
			})
		}
		b.Run(size+"/match", func(b *testing.B) {
			expected, err := readExpected(b, written(b, r, "json"))
			require.NoError(b, err)
			for b.Loop() {
				require.NoError(b, r.Match(expected))
			}
		})
	}
}
