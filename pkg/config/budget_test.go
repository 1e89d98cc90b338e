package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func TestEndlessScriptsFail(t *testing.T) {
	const deep, long = "nested more than 1000 deep", "more than 2000000 calls"
	for body, want := range map[string]string{
		"return is_done(r)":                              deep,
		"return (lambda f: f(f))(lambda f: f(f))":        deep,
		"return sorted([r], key=is_done)":                deep,
		"return [is_done][0](r)":                         deep,
		"while True:\nx = 1\nend":                        long,
		"while [True][0]:\nif r:\ncontinue\nend\nend":    long,
		"while True:\nis_done(r)\nend":                   deep,
		"for i in range(2000000000):\nx = 1\nend":        long,
		"l = [0]*9999\nreturn [0 for a in l for b in l]": long,
	} {
		script, err := compileWaitScript("def is_done(r):\n" + body + "\nend")
		require.NoError(t, err, body)
		_, err = script.Run(resource.Tree{}, time.Time{}, time.Time{})
		require.ErrorContains(t, err, want, body)
		assert.Less(t, len(err.Error()), 2000, body)
	}
	tree := resource.Tree{"kind": "A"}
	_, err := overlayOf(t, "#@ def f():\na: #@ f()\n#@ end\n"+overlayStart+"kind: #@ f()").Apply(tree, tree, tree)
	require.ErrorContains(t, err, deep)
	assert.Less(t, len(err.Error()), 2000)
}

func TestCountingStepsKeepsAScriptsMeaning(t *testing.T) {
	tree := resource.Tree{"kind": "A"}
	for expression, want := range map[string]any{
		"factorial(10)": int64(3628800),
		"countdown(3)":  int64(0),
		`"é→".join([s.upper() for s in ["a", "b", "c"][1:]])`: "Bé→C",
		`[x for x in[[1], [2]][0]][0]`:                        int64(1),
		`len([x for x in ()] + [x for x in (1, 2)])`:          int64(2),
		`{"f": len}["f"]("abc")`:                              int64(3),
	} {
		got, err := overlayOf(t, `#@ def factorial(n):
#@   return n * factorial(n - 1) if n else 1
#@ end
#@ def countdown(n):
#@   while n > 0 and \
#@       str(n).isdigit():
#@     for step in 1, 0:
#@       n -= step
#@     end
#@   end
#@   return n
#@ end
`+overlayStart+"kind: #@ "+expression).Apply(tree, tree, tree)
		require.NoError(t, err, expression)
		assert.Equal(t, want, got["kind"], expression)
	}
}
