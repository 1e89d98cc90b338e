package report_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/report"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func TestMatchKnowsItemsByWhatTheyAre(t *testing.T) {
	updating := func(version string, lists [2]string) *report.Report {
		thing := func(list string) *resource.Object {
			return sample.Object(t, `{apiVersion: v1, kind: Thing, metadata: {name: a, resourceVersion: "`+version+`"}, "a.b": [`+list+`]}`)
		}
		return reportOf(t, []*plan.RawChange{update(thing(lists[0]), thing(lists[1]))})
	}
	const a0, a1, b0, b1 = "{name: a, v: 0},", "{name: a, v: 1},", "{name: b, v: 0},", "{name: b, v: 1},"
	const getPods, listPods = "{r: [pods], verbs: [get]},", "{r: [pods], verbs: [list]},"
	const getKeys, listKeys = "{r: [keys], verbs: [get]},", "{r: [keys], verbs: [list]},"
	const tcp0, tcp1, udp0, udp1 = "{port: 1, p: tcp, v: 0},", "{port: 1, p: tcp, v: 1},", "{port: 1, p: udp, v: 0},", "{port: 1, p: udp, v: 1},"
	type lists = [2]string
	for name, test := range map[string]struct {
		reviewed, now lists
		accepted      bool
	}{
		"another item in its place":   {lists{a0 + b0, a1 + b0}, lists{b0 + a0, b1 + a0}, false},
		"another rule in its place":   {lists{getPods + getKeys, listPods + getKeys}, lists{getKeys + getPods, listKeys + getPods}, false},
		"another item of that name":   {lists{tcp0 + udp0, tcp1 + udp0}, lists{udp0 + tcp0, udp1 + tcp0}, false},
		"another flag's argument":     {lists{"-debug, x", "-debug, z"}, lists{"-wipe, x", "-wipe, z"}, false},
		"a new item in another place": {lists{a0, a0 + b0}, lists{a0, b0 + a0}, false},
		"a move as well":              {lists{a0 + b0, a1 + b0}, lists{a0 + b0, b0 + a1}, false},
		"a removal as well":           {lists{a0, a1}, lists{b0 + a0, a1}, false},
		"only half of it":             {lists{a0 + b0, a1 + b1}, lists{a0 + b0, a1 + b0}, false},
		"the rest of it":              {lists{a0 + b0, a1 + b1}, lists{a0 + b1, a1 + b1}, true},
		"behind a new item":           {lists{a0, a1}, lists{b0 + a0, b0 + a1}, true},
		"behind a new rule":           {lists{getPods, listPods}, lists{getKeys + getPods, getKeys + listPods}, true},
		"a rule that has moved":       {lists{getPods + getKeys, listPods + getKeys}, lists{getKeys + getPods, getKeys + listPods}, true},
		"an addition beside another":  {lists{"", a0}, lists{b0, b0 + a0}, true},
	} {
		expected, err := readExpected(t, written(t, updating("1", test.reviewed), "json"))
		require.NoError(t, err)
		if err := updating("2", test.now).Match(expected); test.accepted {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, `update differs in ["a.b"]`, name)
		}
	}
}

func TestMatchTakesTheFirstReleasesSpellings(t *testing.T) {
	pod := func(fields string) *resource.Object {
		return sample.Object(t, `{apiVersion: v1, kind: Pod, metadata: {name: a, resourceVersion: "1"}, spec: {`+fields+`}}`)
	}
	const after = `hostPID: true, dnsPolicy: ClusterFirst, resources: {limits: {cpu: "0.5"}}`
	reviewed := update(pod("hostPID: false, resources: {limits: {cpu: 500m}}"), pod(after))
	expected, err := readExpected(t, written(t, reportOf(t, []*plan.RawChange{reviewed}), "json"))
	require.NoError(t, err)

	now := update(pod(strings.TrimPrefix(after, "hostPID: true,")), pod(after))

	assert.NoError(t, reportOf(t, []*plan.RawChange{now}).Match(expected))
}

func TestDocumentsForProgramsEscapeControlsAndKeepValues(t *testing.T) {
	data := map[string]string{"a": "x\u009b\u007fy", "b\u202e": "x\u202ey", "c": "one\n\u2066two\u2028\n", "d": `\u202e`, "e": "yes", "f": "1:20"}
	tree := resource.Tree{}
	for key, value := range data {
		tree[key] = value
	}
	r := reportOf(t, []*plan.RawChange{creation(object("ConfigMap", "a", tree))})
	type configMap struct{ Data map[string]string }
	var fromYAML configMap
	var fromJSON struct{ Changes []struct{ Object configMap } }

	require.NoError(t, yaml.Unmarshal([]byte(written(t, r, "yaml")), &fromYAML))
	require.NoError(t, json.Unmarshal([]byte(written(t, r, "json")), &fromJSON))

	assert.Equal(t, data, fromYAML.Data)
	assert.Equal(t, data, fromJSON.Changes[0].Object.Data)
	assert.Regexp(t, `^[ -~\n]*$`, written(t, r, "yaml")+written(t, r, "json"))
}
