package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

func TestDemo(t *testing.T) {
	davit, err := harness.Build(t.TempDir())
	require.NoError(t, err)
	t.Setenv("KUBECONFIG", "/nonexistent")
	var out strings.Builder
	require.NoError(t, run(t.Context(), davit, &out), &out)

	shown := strings.Split(out.String(), "\n$ davit ")[1:]
	require.Len(t, shown, len(tour))
	for i, want := range []string{
		`Op: +5 create, 0 delete, 0 update`,
		`Op: +5 create, 0 delete, 0 update`,
		`Op: +0 create, 0 delete, 0 update`,
		`(?s)# update: secret/hello-token.*TOKEN: <-- value not shown`,
		`(?s)Hello, again.*Op: +1 create, 1 delete, 2 update`,
		`ImagePullBackOff`,
		`(?s)unhealthy.*image nginx:missing`,
		`(?s)succeeded.*succeeded.*failed`,
		`(?s)Revision 2.*Op: +0 create, 0 delete, 1 update`,
		`hello\s+healthy`,
		`hello\s+default\s+true`,
		`Op: +0 create, \d+ delete`,
	} {
		assert.Regexp(t, want, shown[i])
	}
	assert.NotContains(t, out.String(), "example-token")
}

func TestReadmeListsTheTour(t *testing.T) {
	readme, err := os.ReadFile("../../../examples/hello/README.md")
	require.NoError(t, err)
	var commands strings.Builder
	for _, stop := range tour {
		commands.WriteString("davit " + stop.args + "\n")
	}
	assert.Contains(t, string(readme), commands.String())
}
