package config

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/resource"
)

const overlayStart = `#@ load("@ytt:data", "data")
#@ load("@ytt:overlay", "overlay")
#@overlay/match by=overlay.all
---
`

const appendLivePorts = overlayStart + `spec:
  # an ordinary comment
  #@overlay/match missing_ok=True
  was: #@ [data.values.new.kind, data.values._current.spec.size, data.values.existing.spec.size / 2]
  ports:
  #@overlay/match by=overlay.subset({"port": 80})
  - port: 8080
  #@ for port in data.values.existing.spec.ports:
  - #@ port
  #@ end
`

func overlayOf(t testing.TB, text string) *Overlay {
	t.Helper()
	return compile(t, "rebaseRules:\n- ytt:\n    overlayContractV1:\n      overlay.yml: |\n"+indent(text, 8)).RebaseRules[0].Overlay
}

func TestOverlay(t *testing.T) {
	const text = "{kind: A, spec: {size: 9007199254740993, 'on': 'yes', none: null, empty: {}, ports: [{port: 80}]}}"
	overlay, current := overlayOf(t, appendLivePorts), object(t, text).Tree()
	var runs sync.WaitGroup
	for port := range int64(8) {
		existing := object(t, fmt.Sprintf("spec: {size: 3, ports: [{port: %d}]}", port)).Tree()
		want := resource.With(current, []any{resource.Tree{"port": int64(8080)}, resource.Tree{"port": port}}, "spec", "ports")
		want = resource.With(want, []any{"New", int64(9007199254740993), 1.5}, "spec", "was")
		runs.Go(func() {
			got, err := overlay.Apply(current, resource.Tree{"kind": "New"}, existing)
			assert.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
	runs.Wait()
	assert.Equal(t, object(t, text).Tree(), current, "the argument is unchanged")
}

func TestOverlayResults(t *testing.T) {
	const load = "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.all\n"
	tree := resource.Tree{"kind": "A"}
	for text, want := range map[string]resource.Tree{
		"#@ print('unseen')":                     tree,
		load + "#@overlay/replace\n---\nkind: B": {"kind": "B"},
	} {
		got, err := overlayOf(t, text).Apply(tree, tree, tree)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
	for text, want := range map[string]string{
		overlayStart + "absent: 1":                      "Expected number of matched nodes to be 1",
		overlayStart + "kind: #@ data.values.absent":    "overlay.yml:5",
		overlayStart + "kind: #@ float('inf')":          "JSON cannot express",
		overlayStart + "kind: #@ data.read('secret')":   "a rule has no files",
		load + "#@overlay/remove\n---\n":                "it left 0",
		load + "#@overlay/replace\n--- [a]":             "other than a map",
		load + "#@overlay/insert after=True\n---\na: 1": "it left 2",
		"kind: B": "it left 2",
	} {
		_, err := overlayOf(t, text).Apply(tree, tree, tree)
		assert.ErrorContains(t, err, want, text)
	}
}

func scriptOf(t testing.TB, text string) *WaitScript {
	t.Helper()
	return compile(t, "waitRules:\n- ytt:\n    funcContractV1:\n      resource.star: |\n"+indent(text, 8)).WaitRules[0].Script
}

func TestWaitScript(t *testing.T) {
	script := scriptOf(t, `
load("@ytt:json", "json")
def is_done(resource):
  if resource.status.phase == "Up":
    return {"done": True, "successful": True, "message": json.encode(resource.status)}
  end
  return {"unblockChanges": True, "reason": "extra", "message": "waited {}s".format(resource.currentTime - resource.startTime)}
end`)
	start := time.Unix(1000, 0)
	run := func(text string) (Verdict, error) {
		return script.Run(object(t, text), start, start.Add(time.Minute))
	}

	_, err := run("kind: A")
	require.ErrorContains(t, err, "struct has no .status field")
	for text, want := range map[string]Verdict{
		"status: {phase: Up}":   {Done: true, Successful: true, Message: `{"phase":"Up"}`},
		"status: {phase: Down}": {UnblockChanges: true, Message: "waited 60s"},
	} {
		verdict, err := run(text)
		require.NoError(t, err)
		assert.Equal(t, want, verdict)
	}

	for text, want := range map[string]string{
		"x = 1":                               "to define is_done",
		"is_done = lambda r: True":            "expected a map, but found a boolean",
		"is_done = lambda r: {'done': 'yes'}": "done: expected true or false",
	} {
		_, err := scriptOf(t, text).Run(object(t, "kind: A"), start, start)
		assert.ErrorContains(t, err, want, text)
	}
}

func BenchmarkOverlay(b *testing.B) {
	overlay := overlayOf(b, appendLivePorts)
	tree := object(b, "{apiVersion: v1, kind: A, metadata: {name: a, labels: {a: b, c: d}}, spec: {size: 3, ports: [{port: 80}]}}").Tree()
	b.ReportAllocs()
	for b.Loop() {
		_, err := overlay.Apply(tree, tree, tree)
		require.NoError(b, err)
	}
}
