package prepare_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

type objects = []*resource.Object

var labeller = prepare.Labeller{Config: config.Default(), App: resource.Label{Key: resource.LabelApp, Value: "1"}}

func TestValidate(t *testing.T) {
	one := sample.Object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	kept, err := prepare.Validate(objects{one, one})
	require.NoError(t, err)
	assert.Len(t, kept, 1)

	_, err = prepare.Validate(objects{one, one.With("other", "data")})
	require.ErrorContains(t, err, "multiple times with different content")
	_, err = prepare.Validate(objects{one.Without("kind")})
	require.ErrorContains(t, err, "Expected 'kind'")
}

func TestPlace(t *testing.T) {
	input := objects{
		sample.Object(t, "{kind: Local, metadata: {name: a}}"),
		sample.Object(t, "{kind: Local, metadata: {name: b, namespace: own}}"),
		sample.Object(t, "{kind: Global, metadata: {name: c, namespace: own}}"),
	}
	scopes := func(_, kind string) (namespaced, known bool) { return kind == "Local", true }
	for _, test := range []struct {
		placement prepare.Placement
		want      []string
	}{
		{prepare.Placement{Namespace: "usual"}, []string{"usual", "own", ""}},
		{prepare.Placement{Namespace: "usual", Into: "all"}, []string{"all", "all", ""}},
		{prepare.Placement{Namespace: "usual", Map: map[string]string{"usual": "x", "own": "y"}}, []string{"x", "y", ""}},
	} {
		placed, err := test.placement.Place(input, scopes)
		require.NoError(t, err)
		assert.Equal(t, test.want, []string{placed[0].Namespace(), placed[1].Namespace(), placed[2].Namespace()})
	}
	_, err := prepare.Placement{Namespace: "usual", Map: map[string]string{"usual": "x"}}.Place(input, scopes)
	assert.ErrorContains(t, err, "mapped namespace for 'own'")
}

func TestLabellingIsIdempotentAndLeavesItsArgument(t *testing.T) {
	l := labeller
	l.Config = sample.Config(t, `
ownershipLabelRules: [{resourceMatchers: &all [{allMatcher: {}}], path: [spec, a, {allIndexes: true}, labels]}]
labelScopingRules: [{resourceMatchers: *all, path: [spec, b]}]`)
	for seed := range uint64(300) {
		obj := resource.New(resource.Tree{"spec": sample.Tree(rand.New(rand.NewPCG(seed, 0)), 3)}, resource.Origin{})
		before := resource.JSON(obj.Tree())
		once, err := l.Label(obj)
		require.Equal(t, before, resource.JSON(obj.Tree()), seed)
		if err != nil {
			require.ErrorContains(t, err, "expected a map at spec.a[*]", seed)
			continue
		}
		twice, err := l.Label(once)
		require.NoError(t, err)
		require.Equal(t, once.Tree(), twice.Tree(), seed)
		require.True(t, once.HasLabel(l.App), seed)
	}
}

func TestAServiceIsScopedOnlyToPodsThatHaveTheLabel(t *testing.T) {
	service := sample.Object(t, "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}}}")
	workload := sample.Object(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web}}}}}")
	label := func(obj *resource.Object) *resource.Object {
		labelled, err := labeller.Label(obj)
		require.NoError(t, err)
		return labelled
	}
	for name, test := range map[string]struct {
		input, live, leaving objects
		scoped               bool
	}{
		"with its Pods":           {input: objects{label(workload)}, scoped: true},
		"alone":                   {},
		"Pods being adopted":      {input: objects{label(workload)}, live: objects{workload}},
		"Service being adopted":   {input: objects{label(workload)}, live: objects{service}},
		"deployed with the label": {live: objects{label(service)}, scoped: true},
		"Pods moving in":          {input: objects{label(workload)}, live: objects{label(service), workload}},
		"Pods leaving the app":    {live: objects{label(service)}, leaving: objects{label(workload)}},
	} {
		live := map[resource.Key]*resource.Object{}
		for _, obj := range test.live {
			live[obj.Key()] = obj
		}
		workloads := prepare.Workloads{Inputs: test.input, Leaving: test.leaving, Live: func(key resource.Key) *resource.Object { return live[key] }}
		adjusted := labeller.Selectors(workloads).Adjust(label(service), service)
		assert.Equal(t, test.scoped, resource.Has(adjusted.Tree(), "spec", "selector", resource.LabelApp), name)
	}
}

func TestSplitVersion(t *testing.T) {
	for name, want := range map[string]int{"a-ver-3": 3, "a-ver-1-ver-12": 12, "a-ver-x": 0, "a-ver-03": 0, "a": 0} {
		_, version, ok := prepare.SplitVersion(sample.Object(t, `metadata: {annotations: {kapp.k14s.io/versioned: ""}, name: `+name+"}"))
		assert.Equal(t, want, version, name)
		assert.Equal(t, want > 0, ok, name)
	}
}

func TestReferences(t *testing.T) {
	references := prepare.NewReferences(config.Default().TemplateRules, objects{sample.Object(t, "{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}}")})
	ingress := sample.Object(t, "{apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {tls: [{secretName: db}], unknown: {secretRef: {name: db}}}}")
	for namespace, want := range map[string]string{"shop": "db-ver-7", "other": "db"} {
		rewritten, err := references.Rewrite(ingress.With(namespace, "metadata", "namespace"), func(*resource.Object) string { return "db-ver-7" })
		require.NoError(t, err)
		assert.Equal(t, want, resource.Maps(rewritten.Tree(), "spec", "tls")[0]["secretName"])
		assert.Equal(t, namespace == "shop", len(references.Missed(rewritten)) == 1)
	}
}
