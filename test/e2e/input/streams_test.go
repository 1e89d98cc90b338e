package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/davit-deploy/davit/test/harness"
)

const allowEmpty = "--dangerous-allow-empty-list-of-resources"

func configMaps(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString("---\n" + configMap(fmt.Sprint("item-", i), "data:\n  key: value"))
	}
	return text.String()
}

func deployed(h *harness.Env) []string { return h.Names("configmaps", "-l", "kapp.k14s.io/app") }

func TestAnEmptyStreamPrunesNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	rest := h.Manifest(configMaps(3))
	deploy(h, rest, "-f", "-").Stdin("").OK()
	deploy(h, rest, "-f", "-").Stdin(configMap("streamed", "")).OK()

	assert.Contains(t, refused(t, h, rest, "-f", "-"), "stdin is empty")
	assert.Contains(t, refused(t, h, rest, "-f", "-", "--diff-run"), "such as configmap/streamed")
	substituted := h.Command("bash", "-c", `"$0" deploy -a app -y -f "$1" -f <(false)`, h.Binary(), rest)
	assert.Regexp(t, `file '/dev/fd/\d+' is empty`, substituted.Exits(1).Stderr)
	assert.Len(t, deployed(h), 4)

	deploy(h, rest, "-f", "-", "--patch").OK()
	deploy(h, rest, "-f", h.File("empty.yaml", ""), "--diff-run").OK()
	deploy(h, rest, "-f", "-", "--diff-run").Stdin("# nothing to render\n").OK()
	deploy(h, rest, "-f", "-", allowEmpty).OK()
	assert.Len(t, deployed(h), 3)
}

func TestACutStreamPrunesAtMostHalf(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	cut := func(count int) string { return strings.TrimSuffix(configMaps(count), "\n") }
	deploy(h, "-").Stdin(cut(8)).OK()

	message := deploy(h, "-").Stdin(cut(3)).Exits(1).Stderr
	assert.Contains(t, message, "5 of the app's 8 resources")
	assert.Contains(t, message, "stdin ends in the middle of a line")
	assert.Len(t, deployed(h), 8)

	deploy(h, "-", "--diff-run").Stdin(configMaps(1)).OK()
	deploy(h, h.File("saved.yaml", cut(1)), "--diff-run").OK()
	assert.NotContains(t, deploy(h, "-").Stdin(cut(8)).OK().Output(), "may be incomplete")
	assert.Regexp(t, `stdin ends in the middle of a line, and the plan deletes 4 of`, deploy(h, "-").Stdin(cut(4)).OK().Output())
	deploy(h, "-", allowEmpty).Stdin(cut(1)).OK()
	assert.Len(t, deployed(h), 1)
}

func TestAnOldVersionIsNoSignOfACutStream(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for _, value := range []string{"a", "b", "c"} {
		versioned := configMap(`settings, annotations: {kapp.k14s.io/versioned: "", kapp.k14s.io/num-versions: "1"}`, "data: {key: "+value+"}")
		deploy(h, h.Manifest(versioned), "-f", "-").OK()
	}
	assert.False(t, h.Exists("configmap/settings-ver-1"))
}
