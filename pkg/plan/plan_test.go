package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/diff"
	"github.com/davit-deploy/davit/pkg/mask"
	"github.com/davit-deploy/davit/pkg/plan"
	"github.com/davit-deploy/davit/pkg/prepare"
	"github.com/davit-deploy/davit/pkg/resource"
	"github.com/davit-deploy/davit/test/sample"
)

var (
	appLabel = resource.Label{Key: resource.LabelApp, Value: "1"}
	differ   = diff.Differ{Config: config.Default(), Masker: mask.New(config.Default().MaskRules)}
)

// store stands for a cluster that keeps what it is sent.
type store map[resource.Key]*resource.Object

func (s store) request(options plan.Options, input ...*resource.Object) *plan.Request {
	request := &plan.Request{
		Options: options, Input: input, Differ: differ, Labeller: prepare.Labeller{Config: differ.Config, App: appLabel},
		Belongs: func(obj *resource.Object) bool { return obj.HasLabel(appLabel) },
	}
	for _, obj := range s {
		if request.Belongs(obj) {
			request.Labelled = append(request.Labelled, obj)
		} else {
			request.Named = append(request.Named, obj)
		}
	}
	return request
}

func (s store) deploy(t testing.TB, options plan.Options, input ...*resource.Object) *plan.Plan {
	t.Helper()
	p, err := plan.Build(s.request(options, input...))
	require.NoError(t, err)
	for _, change := range p.Changes {
		if key := change.Object().Key(); change.Writes() {
			s[key] = differ.Stamp(change.Target, change.Input).With(key.String(), "metadata", "uid")
		} else if change.Op == plan.Delete {
			delete(s, key)
		}
	}
	return p
}

func configMap(t *testing.T, name, metadata string) *resource.Object {
	t.Helper()
	return sample.Object(t, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: %s, %s}}", name, metadata))
}

func TestRandomDeploysKeepWhatTheInputNames(t *testing.T) {
	red, err := resource.NewFilter(resource.Selection{Labels: []string{"color=red"}})
	require.NoError(t, err)
	for seed := range uint64(60) {
		random, cluster := rand.New(rand.NewPCG(seed, 0)), store{}
		for range 12 {
			var input []*resource.Object
			for _, name := range []string{"a", "b", "versioned-a", "versioned-b"} {
				metadata := "labels: {color: " + []string{"red", "blue"}[random.IntN(2)] + "}"
				if strings.HasPrefix(name, "versioned") {
					metadata += `, annotations: {kapp.k14s.io/versioned: "", kapp.k14s.io/num-versions: "1"}`
				}
				if random.IntN(4) > 0 {
					input = append(input, configMap(t, name, metadata))
				}
			}
			options := plan.Options{Patch: random.IntN(4) == 0, Filter: []*resource.Filter{nil, red}[random.IntN(2)]}
			p := cluster.deploy(t, options, input...)
			for _, change := range p.Changes {
				if change.Op == plan.Delete {
					require.False(t, options.Patch, seed)
					require.False(t, slices.ContainsFunc(p.Declared, func(obj *resource.Object) bool { return obj.Key() == change.Live.Key() }), seed)
				}
			}
			for _, change := range cluster.deploy(t, options, input...).Changes {
				require.Contains(t, change.String(), "delete configmap/versioned", "seed %d: a repeat only trims old versions", seed)
			}
			if !options.Patch && options.Filter == nil {
				require.Len(t, cluster, len(input), seed)
			}
		}
	}
}

func TestOwnership(t *testing.T) {
	for _, test := range []struct {
		labels  string
		options plan.Options
		want    string
	}{
		{"", plan.Options{}, ""},
		{"", plan.Options{RefuseAdoption: true}, "Refusing to adopt"},
		{`kapp.k14s.io/app: "2"`, plan.Options{}, "Ownership errors"},
		{`kapp.k14s.io/app: "2"`, plan.Options{TakeOver: true}, ""},
		{`kapp.k14s.io/is-app: ""`, plan.Options{TakeOver: true}, "disallowed label"},
	} {
		live := configMap(t, "a", "labels: {"+test.labels+"}")
		p, err := plan.Build(store{live.Key(): live}.request(test.options, configMap(t, "a", "")))
		if test.want != "" {
			require.ErrorContains(t, err, test.want)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, plan.NoteAdoption, p.Notes[0].Kind)
	}
}
