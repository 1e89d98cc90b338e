package config

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

func runScript(script *WaitScript) (Verdict, error) {
	return script.Run(resource.New(resource.Tree{}, resource.Origin{}), time.Time{}, time.Time{})
}

func TestScriptsAreBounded(t *testing.T) {
	const deep, memory = "nested too deeply", "more than 256 MiB of memory"
	for body, want := range map[string]string{
		"return is_done(r)":                            deep,
		"l = []\nl.append(l)\nreturn {'message': l}":   deep,
		"d = {}\nd['d'] = d\nreturn d":                 deep,
		"s = 'x'\nwhile True:\ns += s\nend":            memory,
		"return [[0] * 9999999 for i in range(99999)]": memory,
		"x = [0] * 60000000\nwhile True:\ny = 1\nend":  memory,
		"return {'message': 'x' * 9000000}":            "result is larger than 8 MiB",
		"while True:\nx = 1\nend":                      "ran for more than 10s",
	} {
		t.Run(body, func(t *testing.T) {
			t.Parallel()
			script := scriptOf(t, "def is_done(r):\n"+body+"\nend")
			_, err := runScript(script)
			require.ErrorIs(t, err, ErrScriptAborted)
			require.ErrorContains(t, err, want)
			_, again := runScript(script)
			assert.Same(t, err, again, "it is not run a second time")
		})
	}
}

func TestAnAbortedScriptLeavesTheOthersWorking(t *testing.T) {
	cfg := compile(t, `
rebaseRules: [ytt: {overlayContractV1: {overlay.yml: "#@ def f():\na: #@ f()\n#@ end\n---\nkind: #@ f()"}}]
waitRules: [ytt: {funcContractV1: {resource.star: "is_done = lambda r: {'done': True}"}}]`)
	tree := resource.Tree{"kind": "A"}
	_, err := cfg.RebaseRules[0].Overlay.Apply(tree, tree, tree)
	require.ErrorIs(t, err, ErrScriptAborted)
	verdict, err := runScript(cfg.WaitRules[0].Script)
	require.NoError(t, err)
	assert.True(t, verdict.Done)
}

func TestManyConfigsShareAFewProcesses(t *testing.T) {
	for i := range 2 * maxCompiledScripts {
		verdict, err := runScript(scriptOf(t, fmt.Sprintf("is_done = lambda r: {'message': %d}", i)))
		require.NoError(t, err)
		require.Equal(t, strconv.Itoa(i), verdict.Message)
	}
	scriptProcesses.mu.Lock()
	defer scriptProcesses.mu.Unlock()
	assert.LessOrEqual(t, len(scriptProcesses.idle), maxScriptProcesses)
}

func TestAScriptThatCrashesItsParserIsAnErrorWithALine(t *testing.T) {
	_, _, err := Extract(objects(t, header+"waitRules: [ytt: {funcContractV1: {resource.star: 'x = "+strings.Repeat("(", 200_000)+"'}}]"))
	require.ErrorIs(t, err, ErrScriptAborted)
	assert.ErrorContains(t, err, "in.yml:3")
}

func TestScriptsEndWithTheirContext(t *testing.T) {
	cfg := compile(t, `waitRules: [ytt: {funcContractV1: {resource.star: "def is_done(r):\nwhile hasattr(r, 'endless'):\nx = 1\nend\nreturn {'done': True}\nend"}}]`)
	script := cfg.WaitRules[0].Script
	interrupted := errors.New("interrupted")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, interrupted)
	defer cancel()

	release := cfg.BindScripts(ctx)
	_, err := script.Run(resource.New(resource.Tree{"endless": true}, resource.Origin{}), time.Time{}, time.Time{})
	assert.Equal(t, interrupted, err)
	release()

	verdict, err := runScript(script)
	require.NoError(t, err)
	assert.True(t, verdict.Done)
}

func TestScriptsRunSideBySideOnceThereIsWork(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	cfg := compile(t, `waitRules: [ytt: {funcContractV1: {resource.star: "def is_done(r):\nwhile hasattr(r, 'endless'):\nx = 1\nend\nreturn {'done': True}\nend"}}]`)
	_, share := cfg.scripts.nextShare()
	require.EqualValues(t, maxScriptMemory, share, "a Config starts with one process")
	cfg.scripts.worked = time.Hour
	_, share = cfg.scripts.nextShare()
	require.EqualValues(t, maxScriptMemory/4, share)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	defer cfg.BindScripts(ctx)()
	script := cfg.WaitRules[0].Script
	endless := make(chan error)
	go func() {
		_, err := script.Run(resource.New(resource.Tree{"endless": true}, resource.Origin{}), time.Time{}, time.Time{})
		endless <- err
	}()
	require.Eventually(t, func() bool { return len(scriptProcesses.slots) == 1 }, time.Minute, time.Millisecond)
	verdict, err := runScript(script)
	require.NoError(t, err)
	assert.True(t, verdict.Done)
	cancel()
	assert.ErrorIs(t, <-endless, context.Canceled, "it was still running")
}

func TestAScriptThatOutgrowsItsShareOfMemoryRunsAgainAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	script := scriptOf(t, "def is_done(r):\ns = 'x' * r.size\nfor i in range(2000000):\nx = i\nend\nreturn {'done': len(s) > 0}\nend")
	runner := script.script.runner
	runner.worked = time.Hour
	verdict, err := script.Run(resource.New(resource.Tree{"size": int64(2 * minScriptMemory)}, resource.Origin{}), time.Time{}, time.Time{})
	require.NoError(t, err)
	assert.True(t, verdict.Done)
	_, share := runner.nextShare()
	assert.EqualValues(t, maxScriptMemory, share)

	runner.outgrewShare = false
	_, err = script.Run(resource.New(resource.Tree{"size": int64(2 * maxScriptMemory)}, resource.Origin{}), time.Time{}, time.Time{})
	require.ErrorIs(t, err, ErrScriptAborted)
	assert.ErrorContains(t, err, "more than 256 MiB of memory")
}
