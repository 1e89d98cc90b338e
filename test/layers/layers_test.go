// Package layers holds the packages to the order in which docs/architecture.md lists them.
package layers

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const prefix = "github.com/davit-deploy/davit/pkg/"

func TestAPackageImportsOnlyThoseAboveIt(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	require.NoError(t, err)
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z]+)` \\|").FindAllSubmatch(page, -1) {
		order = append(order, string(row[1]))
	}

	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, prefix+"...").Output()
	require.NoError(t, err)
	var packages []string
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], prefix)
		packages = append(packages, name)
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, prefix); ours {
				assert.Less(t, slices.Index(order, imported), slices.Index(order, name), "%s imports %s", name, imported)
			}
		}
	}
	assert.ElementsMatch(t, packages, order, "each package has one row")
}
