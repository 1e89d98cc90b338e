package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/drift"
	"github.com/davit-deploy/davit/pkg/rebase"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

// parsed returns a map that is given as YAML.
func parsed(t *testing.T, text string) resource.Tree { return sample.Object(t, text).Tree() }

// managed returns a live object with managedFields. Each entry is "manager[/subresource] second fieldsV1".
func managed(t *testing.T, obj *resource.Object, entries ...string) *resource.Object {
	t.Helper()
	var list []any
	for _, entry := range entries {
		words := strings.SplitN(entry, " ", 3)
		name, subresource, _ := strings.Cut(words[0], "/")
		list = append(list, resource.Tree{
			"manager": name, "subresource": subresource, "operation": "Update",
			"time": "2030-01-01T00:00:0" + words[1] + "Z", "fieldsV1": parsed(t, words[2]),
		})
	}
	live, err := resource.ParseObject(resource.JSON(obj.With(list, "metadata", "managedFields").Tree()))
	require.NoError(t, err)
	return live
}

// deployed returns an object as a server without defaults stores it, and its fingerprint.
func deployed(d Differ, input *resource.Object) (*resource.Object, *drift.Fingerprint) {
	sent := d.Stamp(input, input)
	return Fold(sent), d.Fingerprint(sent, Fold(sent), nil)
}

func TestEachFieldGoesByItsOwner(t *testing.T) {
	d := differOf(t, "")
	const (
		ownsB    = ` 2 {"f:spec": {"f:b": {}}}`
		ownsList = ` 2 {"f:spec": {"f:list": {}}}`
		ownsItem = ` 2 {"f:spec": {"f:list": {'k:{"id":2}': {".": {}, "f:id": {}}}}}`
		inBlock  = ` 2 {"f:spec": {"f:block": {"f:b": {}}}}`
	)
	for name, test := range map[string]struct{ last, live, manager, input, want string }{
		"a controller's field stays":       {"{a: 1}", "{a: 1, b: 1}", "operator" + ownsB, "{a: 2}", "{a: 2, b: 1}"},
		"a person's goes":                  {"{a: 1}", "{a: 1, b: 1}", "k9s" + ownsB, "{a: 1}", "{a: 1}"},
		"a browser is a person's tool":     {"{a: 1}", "{a: 1, b: 1}", "Mozilla" + ownsB, "{a: 1}", "{a: 1}"},
		"an operator is none":              {"{a: 1}", "{a: 1, b: 1}", "dashboard-operator" + ownsB, "{a: 1}", "{a: 1, b: 1}"},
		"nobody's is admission's":          {"{a: 1}", "{a: 1, b: 1}", "", "{a: 2}", "{a: 2, b: 1}"},
		"the input wins over a controller": {"{b: 1}", "{b: 2}", "operator" + ownsB, "{b: 1}", "{b: 1}"},
		"so does its removal":              {"{b: 1}", "{b: 2}", "operator" + ownsB, "{}", "{}"},
		"a filled placeholder stays":       {"{b: ''}", "{b: x}", "operator" + ownsB, "{b: ''}", "{b: x}"},
		"unless a person filled it":        {"{b: ''}", "{b: x}", "kubectl-edit" + ownsB, "{b: ''}", "{b: ''}"},
		"or the input has just emptied it": {"{b: a}", "{b: x}", "operator" + ownsB, "{b: ''}", "{b: ''}"},
		"an item goes by the server's key": {"{list: [{id: 1}]}", "{list: [{id: 2}]}", "operator" + ownsItem, "{list: [{id: 1}]}", "{list: [{id: 1}, {id: 2}]}"},
		"and outlives the input's list":    {"{list: [{id: 1}]}", "{list: [{id: 1}, {id: 2}]}", "operator" + ownsItem, "{}", "{list: [{id: 2}]}"},
		"a list without keys is one value": {"{list: [a]}", "{list: [a, b]}", "operator" + ownsList, "{list: [a]}", "{list: [a]}"},
		"a first item stays first":         {"{list: [{name: a}]}", "{list: [{name: z}, {name: a}]}", "operator" + ownsList, "{list: [{name: b}, {name: a}]}", "{list: [{name: z}, {name: b}, {name: a}]}"},
		"a controller's outlives a block":  {"{block: {a: 1}}", "{block: {a: 1, b: 1}}", "operator" + inBlock, "{}", "{block: {b: 1}}"},
		"admission's goes with it":         {"{block: {a: 1}}", "{block: {a: 1, b: 1}}", "", "{}", "{}"},
	} {
		stored, fingerprint := deployed(d, widget(parsed(t, test.last)))
		entries := []string{`kapp 1 {"f:spec": {"f:a": {}}}`}
		if test.manager != "" {
			entries = append(entries, test.manager)
		}
		live := managed(t, stored.With(parsed(t, test.live), "spec"), entries...)
		result, err := d.Compare(widget(parsed(t, test.input)), Live{Object: live, Fingerprint: fingerprint})
		require.NoError(t, err)
		assert.Equal(t, parsed(t, test.want), result.Target.Tree()["spec"], name)
		assert.Equal(t, test.want != test.live, result.Changed, name)
	}
}

// Stored fingerprints that were read in another way would make the server's doing look like edits.
func TestStoredFingerprintsKeepTheirMeaning(t *testing.T) {
	const (
		written = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {unknown: x, rules: [], template: {spec: {
  containers: [{name: main, image: web}], volumes: [{name: a, made: 1}]}}}}`
		stored = `{rules: null, added: x, revisionHistoryLimit: 10, template: {spec: {
  containers: [{name: main, image: mirror/web, added: x}, {name: sidecar}], volumes: [{name: a, made: 2}]}}}`
	)
	d := differOf(t, "")
	input := sample.Object(t, written)
	sent := d.Stamp(input, input)
	reply := sent.With(parsed(t, stored), "spec")
	versions := map[string]*drift.Fingerprint{
		"version 1": {Input: 0xdad0ab57, Marks: []uint32{0x30d9d007, 0x57dc79c6, 0x8896773f, 0xc1c2179c, 0xc28f7e66}},
		"version 2": {Input: 0x252f54a8, Marks: []uint32{0x267976d, 0x5f57fd31, 0x6f9dfbea, 0x8ba333c4, 0x930e8247, 0xacc1e361, 0xcb2c23e1, 0xd6a719cc}},
	}
	assert.Equal(t, versions["version 2"], d.Fingerprint(sent, reply, nil))
	for version, fingerprint := range versions {
		same, err := d.Compare(input, Live{Object: reply, Fingerprint: fingerprint})
		require.NoError(t, err)
		assert.False(t, same.Changed, version)
		edited, err := d.Compare(input, Live{Object: reply.With("y", "spec", "added"), Fingerprint: fingerprint})
		require.NoError(t, err)
		assert.Equal(t, []string{"spec.added"}, changedPaths(edited), version)
	}
}

func TestNoTableOverrulesAFingerprint(t *testing.T) {
	d := differOf(t, "")
	input := sample.Object(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {}}")
	stored, fingerprint := deployed(d, input)
	live := managed(t, stored.With(int64(10), "spec", "revisionHistoryLimit"), `kubectl-edit 2 {"f:spec": {"f:revisionHistoryLimit": {}}}`)
	result, err := d.Compare(input, Live{Object: live, Fingerprint: fingerprint})
	require.NoError(t, err)
	assert.Equal(t, []string{"spec.revisionHistoryLimit"}, changedPaths(result))
}

func driftOf(t *testing.T, d Differ, live Live) (found []string) {
	t.Helper()
	edits, _, err := d.DriftOf(live)
	require.NoError(t, err)
	for _, edit := range edits {
		found = append(found, fmt.Sprintf("%s %s at %d", edit.Path, edit.Cause(), edit.Time.Second()))
	}
	return found
}

func TestDriftOfASecretNeedsNoValues(t *testing.T) {
	d := differOf(t, "")
	input := sample.Object(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {adopted: a, edited: a, removed: a, filled: ""}}`)
	sent := d.Stamp(input, input)
	const earlierTool, deploy = `helm 1 {"f:data": {"f:adopted": {}}}`, `kapp 1 {"f:metadata": {}}`
	reply := managed(t, Fold(sent), earlierTool, deploy)
	live := Live{Object: reply, Fingerprint: d.Fingerprint(sent, reply, nil)}
	assert.Empty(t, driftOf(t, d, live))

	live.Object = managed(t, reply.With(parsed(t, "{adopted: YQ==, edited: Yg==, filled: Yg==, added: Yg==}"), "data"), earlierTool, deploy,
		`operator 2 {"f:data": {"f:edited": {}, "f:filled": {}, "f:added": {}}}`)
	assert.Equal(t, []string{"data.edited changed by operator at 2", "data.removed changed on the cluster at 0"}, driftOf(t, d, live))
}

func TestDriftOfReplicasAsksForTheAutoscalers(t *testing.T) {
	d := differOf(t, "")
	stored, fingerprint := deployed(d, widget(parsed(t, "{replicas: 2}")))
	live := Live{Object: managed(t, stored.With(int64(5), "spec", "replicas"), `scaler/scale 2 {"f:spec": {"f:replicas": {}}}`), Fingerprint: fingerprint}
	_, needs, err := d.DriftOf(live)
	require.NoError(t, err)
	assert.True(t, needs.Autoscaling)

	live.Autoscaling = rebase.Autoscaled
	assert.Empty(t, driftOf(t, d, live))
	live.Autoscaling = rebase.NotAutoscaled
	assert.Equal(t, []string{"spec.replicas changed by scaler at 2"}, driftOf(t, d, live))
}

func TestDriftOfARollbackThatRestoredTheStoredInputToo(t *testing.T) {
	d := differOf(t, "")
	first, _ := deployed(d, widget(parsed(t, "{image: one, same: x}")))
	_, fingerprint := deployed(d, widget(parsed(t, "{image: two, same: x}")))
	const undo = `kubectl 2 {"f:metadata": {"f:annotations": {"f:kapp.k14s.io/original": {}}}, "f:spec": {"f:image": {}}}`
	live := Live{Object: managed(t, first, `kapp 1 {"f:spec": {"f:same": {}}}`, undo), Fingerprint: fingerprint}
	assert.Equal(t, []string{"spec.image changed by kubectl at 2"}, driftOf(t, d, live))

	restored := Live{Object: managed(t, first, undo)}
	assert.Empty(t, driftOf(t, d, restored), "an object from a backup was never written by a deploy")
}
