package render

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/execute"
)

func printed(t *testing.T, options Options, use func(*Console)) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	console := NewConsole(strings.NewReader(""), &out, &errOut, options)
	use(console)
	require.NoError(t, console.Close())
	return out.String(), errOut.String()
}

func TestEachModeKeepsWhatItMust(t *testing.T) {
	use := func(c *Console) {
		c.Notice("notice \x1b")
		c.Warn("careful")
		c.Block("data \x1b\n")
	}
	stdout, stderr := printed(t, Options{}, use)
	assert.Equal(t, "data \x1b\n", stdout)
	assert.Equal(t, "Warning: careful\n", stderr)

	stdout, stderr = printed(t, Options{TTY: true}, use)
	assert.Equal(t, "notice \\x1b\n\nWarning: careful\n\ndata \x1b\n", stdout)
	assert.Empty(t, stderr)

	stdout, stderr = printed(t, Options{JSON: true}, use)
	assert.JSONEq(t, `{"Tables": null, "Blocks": ["data \u001b\n"], "Lines": ["notice \u001b", "Warning: careful"]}`, stdout)
	assert.Empty(t, stderr)
}

func TestColourFollowsTheEnvironment(t *testing.T) {
	for _, test := range []struct {
		force, no      string
		terminal, want bool
	}{
		{terminal: true, want: true},
		{},
		{no: "1", terminal: true},
		{force: "0", terminal: true},
		{force: "2", no: "1", want: true},
	} {
		t.Setenv("FORCE_COLOR", test.force)
		t.Setenv("NO_COLOR", test.no)
		assert.Equal(t, test.want, colorWanted(test.terminal), "%+v", test)
	}
}

func TestErrorLayout(t *testing.T) {
	one, two := errors.New("create a: no"), errors.New("create b: no")
	for want, err := range map[string]error{
		"Reading:\n  Denied (reason: Forbidden): twice":                                          errors.New("Reading: Denied (reason: Forbidden): twice"),
		"Reading: Expected ',' or ']' here":                                                      errors.New("Reading: Expected ',' or ']' here"),
		"create a: no\n\nCause":                                                                  &execute.Error{Failures: []error{one}, Causes: []string{"Cause"}},
		"\n\n  - create a: no\n\n  - create b: no\n\n":                                           &execute.Error{Failures: []error{one, two}},
		"invalid: \n\n  - spec.a: too long\n\n  - spec.b: too short\n\n (reason: z)\nUse [a, b]": &execute.Error{Failures: []error{errors.New("invalid: [spec.a: too long, spec.b: too short] (reason: z)\nUse [a, b]")}},
	} {
		_, stderr := printed(t, Options{}, func(c *Console) { c.Error("davit", err) })
		assert.Equal(t, "davit: Error: "+want+"\n", stderr)
	}
}
