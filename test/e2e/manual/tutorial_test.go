package manual

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	exitComment  = regexp.MustCompile(`# exits (\d)$`)
)

// step is a "$ " line of a console block, and the output shown below it.
type step struct {
	command, shown string
}

func steps(page string) []step {
	var all []step
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for _, text := range strings.Split("\n"+block[1], "\n$ ")[1:] {
			command, shown, _ := strings.Cut(text, "\n")
			all = append(all, step{command: command, shown: shown})
		}
	}
	return all
}

func (s step) exitCode(t *testing.T) int {
	t.Helper()
	comment := exitComment.FindStringSubmatch(s.command)
	if comment == nil {
		return 0
	}
	code, err := strconv.Atoi(comment[1])
	require.NoError(t, err)
	return code
}

// pattern matches output that holds what is shown, with anything in place of "...".
// Spacing does not count, as a terminal and a pipe get different tables.
func (s step) pattern() string {
	return strings.ReplaceAll(regexp.QuoteMeta(squeeze(s.shown)), `\.\.\.`, ".*")
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

func TestTutorial(t *testing.T) {
	h := harness.New(t)
	shell := reader(t, h)
	tutorial := steps(read(t, h.Repo("docs/tutorial.md")))
	require.NotEmpty(t, tutorial)
	for _, step := range tutorial {
		output := shell(step.command).Stdin("y\n").Exits(step.exitCode(t)).Output()
		assert.Regexp(t, step.pattern(), squeeze(output), step.command)
		assert.NotContains(t, output, "example-token", step.command)
	}
	assert.Empty(t, shell("kubectl get deployments,secrets -o name").OK().Stdout)
}
