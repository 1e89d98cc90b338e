package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sampleTests = `package sample

import ("os"; "testing")

func TestPasses(t *testing.T) { t.Log("of no interest") }
func TestFails(t *testing.T)  { t.Error("the wrong sum") }
func TestSkips(t *testing.T) {
	t.Run("one", func(t *testing.T) { t.Log("first this"); t.Skip("tmux is not installed") })
	t.Run("two", func(t *testing.T) { t.Skip("tmux is not installed") })
}
func TestCrashes(t *testing.T) { t.Log("last words"); os.Exit(1) }
`

func TestTheReportShowsFailuresAndSkips(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.test/sample\ngo 1.26\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sample_test.go"), []byte(sampleTests), 0o600))
	events, err := exec.Command("go", "test", "-C", dir, "-json", "-vet=off").Output()
	require.Error(t, err)

	var out strings.Builder
	results := newReport(&out)
	for range 2 { // as with and without -race
		require.NoError(t, results.read(strings.NewReader(string(events))))
	}
	results.printSkipped()

	assert.Contains(t, out.String(), "the wrong sum")
	assert.Contains(t, out.String(), "last words")
	assert.NotContains(t, out.String(), "of no interest")
	_, skipped, _ := strings.Cut(out.String(), "Skipped, ")
	assert.Equal(t, "because tmux is not installed:\n  sample.TestSkips/one\n  sample.TestSkips/two\n", skipped)
}
