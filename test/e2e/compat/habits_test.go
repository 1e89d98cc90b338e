package compat

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestHabitsGetASuggestion(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for line, want := range map[string]string{
		"deploy -a a --context prod":     "Did you mean --kubeconfig-context?",
		"--context prod ls":              "Did you mean --kubeconfig-context?",
		"deploy -a a --dry-run=server":   "Did you mean --diff-run?",
		"deploy -a a --dif-changes":      "Did you mean --diff-changes?",
		"deplyo -a a -f note.yml":        "Did you mean 'davit deploy'?",
		"inspcet":                        "Did you mean 'davit inspect'?",
		"apply -f note.yml":              "Did you mean 'davit deploy'?",
		"app-group delte -g g":           "Did you mean 'davit app-group delete'?",
		"ls --dry-run":                   "unknown flag: --dry-run\n",
		"deploy -a a --nothing-like-one": "unknown flag: --nothing-like-one\n",
	} {
		assert.Contains(t, s.line("davit "+line).Exits(1).Stderr, want, line)
	}
}

func TestHelpLeadsWithEverydayFlags(t *testing.T) {
	t.Parallel()
	s := newShell(t)

	help := s.line("davit deploy --help").OK().Stdout

	assert.Regexp(t, `(?s)Everyday flags:\n +-a, --app .*--file.*--diff-run.*--yes.*\nFlags:`, help)
	assert.NotRegexp(t, `--diff-anchored|--sort|no effect`, help)
	assert.Equal(t, 1, strings.Count(help, "-y, --yes"))
}

func TestListsAsJSONAndMoreCompletion(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	assert.Equal(t, "[]\n", s.line("davit ls -o json").OK().Stdout)
	s.Davit("deploy", "-a", "memo", "-y", "-f", s.Manifest(
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: note, annotations: {davit.dev/output.text: "{.data.text}"}}, data: {text: hello}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: secret}, stringData: {key: hidden}}`)).OK()
	items := func(line string) map[string]any { return s.JSON(`{"items": ` + s.line(line).OK().Stdout + `}`) }

	apps := s.JSON(`{"items": ` + s.line("davit ls -o json --tty").OK().Stdout + `}`)
	assert.Equal(t, "memo", apps.String("items", "0", "name"))
	assert.Equal(t, "2", apps.String("items", "0", "resources"))
	assert.Equal(t, "true", apps.String("items", "0", "lastChange", "successful"))
	assert.Len(t, items("davit inspect -a memo -o json")["items"], 2)
	raw := s.line("davit inspect -a memo -o json --raw").OK().Stdout
	assert.Contains(t, raw, `"text": "hello"`)
	assert.NotRegexp(t, "hidden|aGlkZGVu", raw)

	assert.Equal(t, "kube-system\n:4\n", s.line("davit __complete deploy -n kube-sy").OK().Stdout)
	assert.Equal(t, "sandbox\n:4\n", s.line("davit __complete ls --kubeconfig-context ''").OK().Stdout)
	assert.Equal(t, "text\n:4\n", s.line("davit __complete outputs -a memo ''").OK().Stdout)
	assert.Contains(t, s.line("davit __complete deploy -o ''").OK().Stdout, "summary\n")
}

func TestChangesAsYAMLHaveKappsColours(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.line("davit deploy -a memo -f note.yml -y").OK()

	printed := s.line("FORCE_COLOR=1 davit deploy -a memo --diff-run --diff-changes-yaml -f " + s.Manifest(stuckDeployments(1)...)).OK().Stdout

	assert.Regexp(t, "(?s)---\n\x1b\\[32m# create: [^\n]*\x1b\\[0m\napiVersion.*---\n\x1b\\[31m# delete: ", printed)
}

func TestTerminalGetsTheSummaryAboveThePrompt(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const width = 60
	manifest := s.Manifest(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + strings.Repeat("long-", 14) + `name}}`)
	deploy := " deploy -a app -f " + manifest
	term := s.terminal(t, width, "davit"+deploy+"; echo [again]; davit"+deploy+"; echo [kapp]; kapp"+deploy)

	assert.Regexp(t, `(?s)Wait to: .*\nPlan to deploy app 'app'.*Nothing is destroyed.*\n\+.*\n\nContinue\? \[yN\]:`, term.shows(`Continue\? \[yN\]:`))
	term.tmux("send-keys", "y", "Enter")

	sent := colours.ReplaceAllString(term.sent(), "")
	plan := sent[strings.Index(sent, "Changes"):strings.Index(sent, "Continue?")]
	for line := range strings.Lines(plan) {
		assert.LessOrEqual(t, utf8.RuneCountInString(strings.TrimRight(line, "\r\n")), width, line)
	}
	_, rest, _ := strings.Cut(sent, "[again]")
	again, asKapp, _ := strings.Cut(rest, "[kapp]")
	assert.Contains(t, again, "No changes")
	assert.NotContains(t, again, "Op:")
	assert.Contains(t, asKapp, "Op:      0 create")
	assert.NotContains(t, asKapp, "Plan to")
}
