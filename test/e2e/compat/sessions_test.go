package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// TestSessions replays each file of testdata/sessions. A line that begins with "$ " is run by bash,
// with two namespaces of its own in $NS and $OTHER, and is followed by what it must print.
func TestSessions(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/sessions/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			got := replay(newShell(t), string(want))
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
				return
			}
			assert.Equal(t, string(want), got, "if the change is meant, run this test with -update")
		})
	}
}

func replay(s shell, session string) string {
	other := s.NewNamespace()
	namespaces := strings.NewReplacer(s.Namespace, standIn("home", s.Namespace), other, standIn("other", other))
	var steps []string
	for line := range strings.Lines(session) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			steps = append(steps, line+steady(namespaces.Replace(transcript(s.line(command).Env("OTHER="+other).Run()))))
		}
	}
	return strings.Join(steps, "\n")
}

// standIn is as long as the name that it replaces, so tables stay aligned.
func standIn(word, name string) string { return word + strings.Repeat("_", len(name)-len(word)) }

func transcript(result harness.Result) string {
	text := ended(result.Stdout)
	if result.Stderr != "" {
		text += "[stderr]\n" + ended(result.Stderr)
	}
	if result.Code != 0 {
		text += fmt.Sprintf("[exit %d]\n", result.Code)
	}
	return text
}

func ended(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "[no newline]\n"
}

var generated = []struct {
	pattern *regexp.Regexp
	standIn string
}{
	{regexp.MustCompile(`https://127\.0\.0\.1:\d+`), "SERVER"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`), "YYYY-MM-DDThh:mm:ssZ"},
	{regexp.MustCompile(`\d?\d:\d\d:\d\d[AP]M`), "TIME"},
	{regexp.MustCompile(`\b\d{19}\b`), "APP_LABEL__________"},
	{regexp.MustCompile(`v1\.[0-9a-f]{32}`), "ASSOCIATION"},
	{regexp.MustCompile(`(uid|resourceVersion): "?[0-9a-f-]+"?`), "$1: GENERATED"},
	{regexp.MustCompile(`-change-\w{5}`), "-change-XXXXX"},
	// An age's width varies, and with it the padding of its column.
	{regexp.MustCompile(`(\t|": ")\d+[sm] *(\t|")`), "${1}AGE$2"},
	{regexp.MustCompile(`  \d+[sm]  +`), "  AGE  "},
	{regexp.MustCompile(`\t- +\t`), "\t-\t"},
	{regexp.MustCompile("\x1b"), "ESC"},
}

// concurrent matches the progress lines of one batch, which come in any order.
var concurrent = regexp.MustCompile(`(?m)(^TIME: (create|update|delete|ok:) .*\n)+`)

// steady replaces what differs from run to run.
func steady(text string) string {
	for _, value := range generated {
		text = value.pattern.ReplaceAllString(text, value.standIn)
	}
	text = batchLines.ReplaceAllStringFunc(text, rejoin)
	return concurrent.ReplaceAllStringFunc(text, func(batch string) string {
		return strings.Join(slices.Sorted(strings.Lines(batch)), "")
	})
}

var (
	// batchLines matches the writes and waits that follow the heading of one batch.
	batchLines = regexp.MustCompile(`(?m)(^TIME: (create|update|delete|ok:|---- waiting on) .*\n)+`)
	waitCount  = regexp.MustCompile(`waiting on \d+`)
)

// rejoin undoes the split of a batch by a slow write, which the waits for the other changes overtake.
func rejoin(batch string) string {
	var writes, headings, waits []string
	overtaken := false
	for line := range strings.Lines(batch) {
		switch {
		case waitCount.MatchString(line):
			headings = append(headings, line)
		case strings.HasPrefix(line, "TIME: ok:"):
			waits = append(waits, line)
		default:
			writes = append(writes, line)
			overtaken = len(headings) > 0
		}
	}
	if !overtaken {
		return batch
	}
	heading := waitCount.ReplaceAllString(headings[0], fmt.Sprintf("waiting on %d", len(waits)))
	return strings.Join(writes, "") + heading + strings.Join(waits, "")
}

func TestASlowWriteDoesNotChangeATranscript(t *testing.T) {
	t.Parallel()
	const together = `TIME: ---- applying 2 changes [0/2 done] ----
TIME: delete configmap/a
TIME: delete secret/b
TIME: ---- waiting on 2 changes [0/2 done] ----
TIME: ok: delete configmap/a
TIME: ok: delete secret/b
`
	const split = `TIME: ---- applying 2 changes [0/2 done] ----
TIME: delete secret/b
TIME: ---- waiting on 1 changes [0/2 done] ----
TIME: ok: delete secret/b
TIME: delete configmap/a
TIME: ---- waiting on 1 changes [1/2 done] ----
TIME: ok: delete configmap/a
`
	assert.Equal(t, together, steady(together))
	assert.Equal(t, together, steady(split))
}
