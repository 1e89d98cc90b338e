package diff

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

func differOf(t *testing.T, sections string) Differ {
	t.Helper()
	rules := sample.Config(t, sections)
	return Differ{Config: rules, Masker: mask.New(rules.MaskRules)}
}

func widget(spec resource.Tree) *resource.Object {
	return resource.New(resource.Tree{"apiVersion": "example.test/v1", "kind": "Widget", "metadata": resource.Tree{"name": "w"}, "spec": spec}, resource.Origin{})
}

func text(obj *resource.Object) string { return string(resource.JSON(obj.Tree())) }

func forSeeds(test func(seed uint64, random *rand.Rand)) {
	for seed := range uint64(500) {
		test(seed, rand.New(rand.NewPCG(seed, 0)))
	}
}

func changedPaths(result Result) (paths []string) {
	for _, change := range Changes(result.Baseline.Tree(), result.Target.Tree()) {
		paths = append(paths, change.Path.String())
	}
	return paths
}

func TestReplayingChangesGivesTheTarget(t *testing.T) {
	// A map goes with its last field, and only the fields are listed.
	var withoutEmptyMaps func(value any) any
	withoutEmptyMaps = func(value any) any {
		switch value := value.(type) {
		case resource.Tree:
			kept := resource.Tree{}
			for key, child := range value {
				if child = withoutEmptyMaps(child); !resource.Equal(child, resource.Tree{}) {
					kept[key] = child
				}
			}
			return kept
		case []any:
			kept := make([]any, len(value))
			for i, item := range value {
				kept[i] = withoutEmptyMaps(item)
			}
			return kept
		}
		return value
	}
	forSeeds(func(seed uint64, random *rand.Rand) {
		before, after := sample.Tree(random, 4), sample.Tree(random, 4)
		changes, tree := Changes(before, after), before
		for _, change := range changes {
			var placed bool
			tree, placed = change.replay(tree)
			require.True(t, placed, seed)
		}
		require.Equal(t, withoutEmptyMaps(after), withoutEmptyMaps(tree), seed)
		require.Equal(t, withoutEmptyMaps(before), withoutEmptyMaps(Undo(changes, resource.New(after, resource.Origin{})).Tree()), seed)
		require.Empty(t, Changes(after, after), seed)
	})
}

func TestRebasingNeverChangesItsArguments(t *testing.T) {
	d := differOf(t, `
rebaseRules:
- {resourceMatchers: &all [{allMatcher: {}}], type: merge, sources: [new, existing], path: [spec, a]}
- {resourceMatchers: *all, type: copy, sources: [existing], path: [spec, {regex: "^[bc]"}, a]}
- {resourceMatchers: *all, type: remove, path: [spec, a, b, {allIndexes: true}, c]}`)
	rebased := 0
	forSeeds(func(seed uint64, random *rand.Rand) {
		input, live := widget(sample.Tree(random, 4)), widget(sample.Tree(random, 4))
		before := text(input) + text(live)
		if _, err := d.Compare(input, Live{Object: live}); err == nil {
			rebased++
		}
		require.Equal(t, before, text(input)+text(live), seed)
	})
	assert.Greater(t, rebased, 100)
}

// Whatever a server makes of a write is no change, and any other input is one.
func TestAFingerprintHidesTheServersDoingAlone(t *testing.T) {
	d := differOf(t, "")
	forSeeds(func(seed uint64, random *rand.Rand) {
		input, other := widget(sample.Tree(random, 3)), widget(sample.Tree(random, 3))
		sent := d.Stamp(input, input)
		reply := sent.With(sample.Tree(random, 3), "spec")
		live := Live{Object: reply, Fingerprint: d.Fingerprint(sent, reply, nil)}

		same, err := d.Compare(input, live)
		require.NoError(t, err)
		require.False(t, same.Changed, seed)
		next, err := d.Compare(other, live)
		require.NoError(t, err)
		require.Equal(t, text(input) != text(other), next.Changed, seed)

		live.Object = reply.With("by hand", "spec", "extra")
		edited, err := d.Compare(input, live)
		require.NoError(t, err)
		require.Equal(t, []string{"spec.extra"}, changedPaths(edited), seed)
	})
}

func TestWithoutAFingerprint(t *testing.T) {
	d := differOf(t, "")
	const deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: "
	for _, test := range []struct {
		written, live string
		want          []string
	}{
		{"{}", "{revisionHistoryLimit: 10, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}}", nil},
		{"{limits: {cpu: 0.5}}", "{limits: {cpu: 500m}}", nil},
		{"{paused: false, volumes: [], hostPort: 0}", "{}", nil},
		{"{}", "{revisionHistoryLimit: 2}", []string{"spec.revisionHistoryLimit"}},
		{"{}", "{strategy: {rollingUpdate: {maxSurge: 0}}}", []string{"spec.strategy.rollingUpdate.maxSurge"}},
		{"{securityContext: {runAsUser: 0}}", "{}", []string{"spec.securityContext.runAsUser"}},
		{`{nodeSelector: {spot: ""}}`, "{nodeSelector: {}}", []string{"spec.nodeSelector.spot"}},
	} {
		input := sample.Object(t, deployment+test.written+"}")
		result, err := d.Compare(input, Live{Object: d.Stamp(sample.Object(t, deployment+test.live+"}"), input)})
		require.NoError(t, err)
		assert.Equal(t, test.want, changedPaths(result), test)
	}
}

func TestAnotherHashIsAChange(t *testing.T) {
	d := differOf(t, "")
	const service = `{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {kapp.k14s.io/disable-original: ""}}, spec: `
	first := sample.Object(t, service+"{ipFamilies: [IPv6]}}")
	result, err := d.Compare(sample.Object(t, service+"{}}"), Live{Object: d.Stamp(first, first)})
	require.NoError(t, err)
	assert.True(t, result.Changed)
}

func TestStampsAndFingerprintsDoNotDependOnMaskedValues(t *testing.T) {
	d := differOf(t, "")
	for _, metadata := range []string{"{name: s}", `{name: s, annotations: {kapp.k14s.io/disable-original: ""}}`} {
		var stored []any
		for _, value := range []string{"one", "two"} {
			secret := sample.Object(t, "{apiVersion: v1, kind: Secret, metadata: "+metadata+", stringData: {key: "+value+"}, stray: "+value+"}")
			sent := d.Stamp(secret, secret)
			reply := Fold(sent).With(value, "data", "injected").Without("stray").WithAnnotation("injected", value)
			stored = append(stored, []any{sent.Annotations(), d.Fingerprint(sent, reply, nil), d.Kapp().Patch(reply)})
		}
		assert.Equal(t, stored[0], stored[1])
	}
}

func TestCarryOver(t *testing.T) {
	d := differOf(t, "")
	planned := widget(resource.Tree{"ours": "old"})
	approved, err := d.Compare(widget(resource.Tree{"ours": "new"}), Live{Object: planned})
	require.NoError(t, err)

	target, err := d.CarryOver(approved, planned, widget(resource.Tree{"ours": "old", "theirs": "x"}))
	require.NoError(t, err)
	assert.Equal(t, resource.Tree{"ours": "new", "theirs": "x"}, target.Tree()["spec"])

	_, err = d.CarryOver(approved, planned, widget(resource.Tree{"ours": "theirs"}))
	assert.EqualError(t, err, "Field spec.ours was changed on the cluster after the plan was made")
}
