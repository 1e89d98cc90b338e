package treediff_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/pkg/textdiff"
	"github.com/davit-deploy/davit/pkg/treediff"
	"github.com/davit-deploy/davit/test/sample"
)

func TestFieldsNameListItems(t *testing.T) {
	for _, test := range []struct{ before, after, want string }{
		{
			`{containers: [{name: web, env: [{name: MODE, value: a}]}]}`,
			`{containers: [{name: new}, {name: web, env: [{name: A}, {name: MODE, value: b}]}]}`,
			`containers[new] containers[web].env[A] containers[web].env[MODE].value`,
		},
		{`{args: [--a=1, --b=2, x]}`, `{args: [--b=3, z]}`, `args[--a] args[--b] args[1]`},
		{`{m: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]}`, `{m: [{name: v, mountPath: /b}]}`, `m[/a]`},
		{`{env: [{name: A}, {name: B}]}`, `{env: [{name: B}, {name: A}]}`, `env`},
		{`{env: [{name: A, value: a}, {name: A, value: b}]}`, `{env: [{name: A, value: a}, {name: A, value: c}]}`, `env[A].value`},
		{`{}`, `{labels: {a.b/c: d}, verbs: [get, list]}`, `labels["a.b/c"] verbs`},
		{`{properties: {}}`, `{properties: {size: {type: string, description: x}}}`, `properties.size`},
	} {
		var paths []string
		for _, field := range treediff.Fields(sample.Object(t, test.before).Tree(), sample.Object(t, test.after).Tree()) {
			paths = append(paths, field.Path.String())
		}
		assert.Equal(t, test.want, strings.Join(paths, " "))
	}
}

func hunks(t *testing.T, before, after string) string {
	t.Helper()
	sections, err := treediff.Sections(sample.Object(t, before).Tree(), sample.Object(t, after).Tree(), 2)
	require.NoError(t, err)
	text := "\n"
	for _, section := range sections {
		if section.IsHunk {
			text += "@@ " + section.Title() + "\n"
			for _, line := range section.Lines {
				text += textdiff.Line{Op: line.Op, Text: line.Text}.Format(false) + "\n"
			}
		}
	}
	return text
}

func TestAHunkHoldsWholeItems(t *testing.T) {
	const secrets = `{apiGroups: [""], resources: [secrets], verbs: [get]}`
	assert.Equal(t, `
@@ rules
+ - apiGroups:
+   - discovery.k8s.io
+   resources:
+   - endpointslices
+   verbs:
+   - list
  - apiGroups:
    - ""
    resources:
    - services
-   - endpoints
    verbs:
    - list
`, hunks(t,
		`{rules: [`+secrets+`, {apiGroups: [""], resources: [services, endpoints], verbs: [list]}]}`,
		`{rules: [`+secrets+`, {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}, {apiGroups: [""], resources: [services], verbs: [list]}]}`))

	const pod = `{spec: {containers: [{name: web, args: [a, b, c], env: [{name: A, value: a}, {name: B, value: b}, {name: MODE, value: %s}]}]}}`
	assert.Equal(t, `
@@ spec.containers[web].env[MODE].value
      - name: MODE
-       value: slow
+       value: fast
`, hunks(t, fmt.Sprintf(pod, "slow"), fmt.Sprintf(pod, "fast")))
}

func TestEachSideOfADiffParsesToItsTree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		before := sample.Tree(random, 4)
		after := sample.Tree(random, 4)
		before["text"] = "one\n\n  two\nthree\n"
		after["text"] = []string{"one\n\n  2\nthree\n", "one", " x\n"}[random.IntN(3)]
		sections, err := treediff.Sections(before, after, random.IntN(4)-1)
		require.NoError(t, err)
		var old, current strings.Builder
		for _, section := range sections {
			for _, line := range section.Lines {
				require.True(t, section.IsHunk || line.Op == textdiff.Same)
				if line.Op != textdiff.Added {
					old.WriteString(line.Text + "\n")
				}
				if line.Op != textdiff.Removed {
					current.WriteString(line.Text + "\n")
				}
			}
		}
		require.Equal(t, before, sample.Object(t, old.String()).Tree())
		require.Equal(t, after, sample.Object(t, current.String()).Tree())

		delete(before, "text")
		delete(after, "text")
		require.Equal(t, resource.Equal(before, after), len(treediff.Fields(before, after)) == 0)
	}
}
