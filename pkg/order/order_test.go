package order_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/order"
	"github.com/davit-deploy/davit/pkg/resource"
)

const (
	group = resource.AnnotationChangeGroup
	rule  = resource.AnnotationChangeRule
)

var apiVersions = map[string]string{
	"Job": "batch/v1", "Deployment": "apps/v1", "Gadget": "example.test/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
	"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}

// upsert makes a node from a kind, a name and pairs of annotation name and value.
func upsert(kind, name string, annotations ...string) order.Node {
	tree := resource.Tree{"apiVersion": "v1", "kind": kind, "metadata": resource.Tree{"name": name, "namespace": "shop"}}
	obj := resource.New(tree, resource.Origin{File: name + ".yml", Line: 7})
	if apiVersion, found := apiVersions[kind]; found {
		obj = obj.With(apiVersion, "apiVersion")
	}
	switch kind {
	case "CustomResourceDefinition":
		obj = obj.With(resource.Tree{"group": "example.test", "names": resource.Tree{"kind": "Gadget"}}, "spec")
		fallthrough
	case "Namespace", "ValidatingWebhookConfiguration":
		obj = obj.Without("metadata", "namespace")
	}
	for pair := range slices.Chunk(annotations, 2) {
		obj = obj.WithAnnotation(pair[0], pair[1])
	}
	return order.Node{Object: obj, Action: config.Upsert}
}

func deleted(node order.Node) order.Node  { node.Action = config.Delete; return node }
func passive(node order.Node) order.Node  { node.Passive = true; return node }
func existing(node order.Node) order.Node { node.Exists = true; return node }
func pruned(node order.Node) order.Node   { node.Pruned = true; return deleted(node) }
func last(node order.Node) order.Node     { node.Last = true; return node }

// waves returns the nodes' names, with " | " between waves.
func waves(t *testing.T, nodes []order.Node, opts order.Options) string {
	t.Helper()
	graph, err := order.Build(nodes, config.Default(), opts)
	require.NoError(t, err)
	var names []string
	for _, wave := range graph.Waves() {
		for _, node := range wave {
			names = append(names, nodes[node].Object.Name())
		}
		names = append(names, "|")
	}
	return strings.TrimSuffix(strings.Join(names, " "), " |")
}

func mixedApp() []order.Node {
	return []order.Node{
		upsert("Namespace", "shop"),
		upsert("ConfigMap", "last", rule, "upsert after upserting example.test/migrate", rule+".down", "delete before deleting example.test/migrate"),
		upsert("Job", "migrate", group, "example.test/migrate"),
		upsert("ConfigMap", "first"),
		upsert("CustomResourceDefinition", "crd"),
		upsert("Gadget", "gadget"),
	}
}

func TestMixedAppIsCreatedAndDeletedInOrder(t *testing.T) {
	nodes := mixedApp()
	assert.Equal(t, "shop crd | first | migrate | last | gadget", waves(t, nodes, order.Options{}))

	for i := range nodes {
		nodes[i].Action = config.Delete
	}
	nodes = append(nodes, order.Node{Object: upsert("Pod", "transient").Object})
	assert.Equal(t, "gadget transient | crd | shop last first | migrate", waves(t, nodes, order.Options{}))
}

func TestWaves(t *testing.T) {
	usesAccount := hook(hooks.Pre, upsert("Job", "job"))
	usesAccount.Object = usesAccount.Object.With("account", "spec", "template", "spec", "serviceAccountName")
	token := upsert("Secret", "token", "kubernetes.io/service-account.name", "robot")
	token.Object = token.Object.With("kubernetes.io/service-account-token", "type")
	finalized := func(node order.Node, finalizer string) order.Node {
		node.Object = node.Object.With([]any{finalizer}, "metadata", "finalizers")
		return deleted(node)
	}

	for name, tt := range map[string]struct {
		nodes []order.Node
		prune order.Prune
		want  string
	}{
		"nothing":      {},
		"prune last":   {nodes: []order.Node{deleted(upsert("ConfigMap", "old")), upsert("ConfigMap", "new")}, want: "new | old"},
		"prune first":  {nodes: []order.Node{upsert("ConfigMap", "new"), deleted(upsert("ConfigMap", "old"))}, prune: order.PruneFirst, want: "old | new"},
		"only passive": {nodes: []order.Node{passive(upsert("ConfigMap", "same"))}},
		"a rule beats pruning for its own pairs only": {nodes: []order.Node{
			deleted(upsert("ConfigMap", "old", group, "old")), deleted(upsert("ConfigMap", "stale")),
			upsert("ConfigMap", "new", rule, "upsert after deleting old"), upsert("ConfigMap", "other"),
		}, want: "other | old | new | stale"},
		"a chain passes through an unchanged object": {nodes: []order.Node{
			upsert("Job", "a", group, "a"), passive(upsert("Job", "b", group, "b", rule, "upsert after upserting a")),
			upsert("Job", "c", rule, "upsert after upserting b"),
		}, want: "a | c"},
		"an unchanged object closes no cycle": {nodes: []order.Node{
			upsert("Job", "a", group, "a", rule, "upsert after upserting b"), upsert("Job", "c"),
			passive(upsert("Job", "b", group, "b", rule, "upsert after upserting a")),
		}, want: "a c"},
		"rules beat a default through an unchanged object": {nodes: []order.Node{
			upsert("Job", "a", group, "a"), passive(upsert("Job", "b", group, "b", rule, "upsert after upserting a")),
			upsert("ConfigMap", "c", rule, "upsert after upserting b"),
		}, want: "a | c"},
		"a rule beats the default for a namespace that exists": {nodes: []order.Node{
			existing(upsert("Namespace", "shop", rule, "upsert after upserting a")), upsert("Job", "a", group, "a"), upsert("Job", "b"),
		}, want: "a | shop | b"},
		"a new webhook comes between settings and workloads": {nodes: []order.Node{
			upsert("ValidatingWebhookConfiguration", "new"), existing(upsert("ValidatingWebhookConfiguration", "old")), upsert("ConfigMap", "settings"),
			upsert("Deployment", "server", group, "server"), upsert("Secret", "late", rule, "upsert after upserting server"),
		}, want: "old settings | new | server | late"},
		"a token follows its account": {nodes: []order.Node{token, upsert("ServiceAccount", "robot")}, want: "robot | token"},
		"what has a finalizer goes before its operator": {nodes: []order.Node{
			deleted(upsert("Deployment", "operator")), deleted(upsert("ServiceAccount", "account")),
			finalized(upsert("Gadget", "gadget"), "example.test/clean"), finalized(upsert("Service", "balancer"), "example.test/clean"), deleted(upsert("Gadget", "plain")),
		}, want: "gadget balancer plain | operator account"},
		"what waits for its users does not go before them": {nodes: []order.Node{
			deleted(upsert("Deployment", "web")), finalized(upsert("Gadget", "device"), "resource.kubernetes.io/delete-protection"),
		}, want: "web device"},
		"a pruned workload goes before what it may use": {nodes: []order.Node{
			pruned(upsert("ConfigMap", "settings")), pruned(upsert("Deployment", "web")), pruned(upsert("Gadget", "gadget")),
		}, want: "web gadget | settings"},
		"the record's namespace goes last": {nodes: []order.Node{
			last(deleted(upsert("Namespace", "shop", group, "ns"))), deleted(upsert("ConfigMap", "a")),
			deleted(upsert("Namespace", "later", rule, "delete after deleting ns")),
		}, want: "a | shop | later"},
		"hooks surround all else, one at a time": {nodes: []order.Node{
			hook(hooks.Pre, upsert("Job", "pre1")), hook(hooks.Pre, upsert("Secret", "pre2")),
			upsert("Deployment", "web"), upsert("ServiceAccount", "account"), deleted(upsert("Secret", "old")),
			hook(hooks.Post, upsert("Job", "post1")), hook(hooks.Post, upsert("ConfigMap", "post2")),
		}, want: "pre1 | pre2 | account | web | post1 | post2 | old"},
		"a pre hook follows new CRDs, and what its Pods lack": {nodes: []order.Node{
			usesAccount, upsert("ServiceAccount", "account"), upsert("ServiceAccount", "other"), upsert("CustomResourceDefinition", "crd"),
		}, want: "account crd | job | other"},
		"a pre hook comes before updates of what its Pods use": {
			nodes: []order.Node{usesAccount, existing(upsert("ServiceAccount", "account"))}, want: "job | account",
		},
		"a webhook that a post hook may have to set up comes last": {nodes: []order.Node{
			upsert("ValidatingWebhookConfiguration", "webhook"), upsert("Gadget", "gadget"), hook(hooks.Post, upsert("Job", "patch")),
		}, want: "gadget | webhook | patch"},
		"a rule beats a hook": {nodes: []order.Node{
			hook(hooks.Pre, upsert("Job", "migrate", rule, "upsert after upserting db")),
			upsert("Deployment", "web"), upsert("Deployment", "db", group, "db"),
		}, want: "db | migrate | web"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tt.want, waves(t, tt.nodes, order.Options{Prune: tt.prune})) })
	}
}

func TestBuildErrors(t *testing.T) {
	const a, b, c = "configmap/a (v1) namespace: shop", "configmap/b (v1) namespace: shop", "configmap/c (v1) namespace: shop"
	follows := func(name, other string) order.Node {
		return upsert("ConfigMap", name, group, name, rule, "upsert after upserting "+other)
	}
	for want, nodes := range map[string][]order.Node{
		"Detected cycle while ordering changes: [" + a + "] -> [" + b + "] -> [" + a + "] (found repeated: " + a + ")": {
			follows("a", "b"), follows("b", "a"),
		},
		": [" + a + "] -> [" + b + "] -> [" + c + "] -> [" + a + "] (":    {follows("d", "a"), follows("a", "b"), follows("c", "a"), follows("b", "c")},
		": [" + a + "] -> [" + a + "] (":                                  {follows("a", "a")},
		"annotation " + rule + ".x of " + a + " (a.yml:7): ":              {upsert("ConfigMap", "a", rule+".x", "upsert whenever")},
		"annotation " + group + " of " + a + " (a.yml:7): ":               {upsert("ConfigMap", "a", group, "two words")},
		"annotation " + rule + " of " + a + " (a.yml:7): the placeholder": {follows("b", "c"), upsert("ConfigMap", "a", rule, "upsert after upserting {crd-kind}")},
	} {
		_, err := order.Build(nodes, config.Default(), order.Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestBindingErrorNamesBothFiles(t *testing.T) {
	binding := config.Rule{Matcher: names{"a"}, Origin: resource.Origin{File: "config.yml", Line: 3}, Section: "changeGroupBindings"}
	cfg := &config.Config{ChangeGroupBindings: []config.GroupBinding{{Rule: binding, Name: "{api-group}"}}}
	_, err := order.Build([]order.Node{upsert("ConfigMap", "a")}, cfg, order.Options{})
	assert.ErrorContains(t, err, "changeGroupBindings (config.yml:3), applied to configmap/a (v1) namespace: shop (a.yml:7): ")
}

func TestLinksAndGroups(t *testing.T) {
	graph, err := order.Build([]order.Node{
		upsert("Job", "a", rule, "upsert before upserting b"),
		passive(upsert("Job", "b", group, "b")),
		upsert("Job", "c", group, "b", group+".own", "{kind}-{name}"),
		upsert("ConfigMap", "settings"),
		upsert("Job", "d", rule, "upsert after upserting b"),
	}, config.Default(), order.Options{})
	require.NoError(t, err)

	links := graph.Links(2)
	require.Len(t, links, 2)
	assert.Equal(t, order.Link{Rule: "upsert before upserting b", Origin: resource.Origin{File: "a.yml", Line: 7}, Group: "b", After: []int{0}}, links[0])
	assert.Equal(t, "change-groups.kapp.k14s.io/pod-related", links[1].Group)
	assert.True(t, links[1].Default)
	assert.Equal(t, []int{3}, links[1].After)

	throughPassive := graph.Links(4)[0]
	assert.Equal(t, "d.yml:7", throughPassive.Origin.String())
	assert.Equal(t, []int{0, 2, 3}, throughPassive.After)
	assert.Empty(t, graph.Links(3))
	assert.Equal(t, []string{"Job-c", "b"}, graph.Groups(2))
}

func TestDoneTwiceReleasesNothingEarly(t *testing.T) {
	graph, err := order.Build([]order.Node{upsert("ConfigMap", "a"), upsert("ConfigMap", "b"), upsert("Job", "job")}, config.Default(), order.Options{})
	require.NoError(t, err)
	run := graph.Start()
	assert.Equal(t, []int{0, 1}, run.Ready())
	run.Done(0)
	run.Done(0)
	assert.Empty(t, run.Ready())
	run.Done(1)
	assert.Equal(t, []int{2}, run.Ready())
}

func TestHastenWaivesOnlyTheDefaultOrder(t *testing.T) {
	graph, err := order.Build([]order.Node{
		upsert("ConfigMap", "stuck"),
		upsert("Job", "backup", group, "backup"),
		passive(upsert("Job", "between", group, "between", rule, "upsert after upserting backup")),
		deleted(upsert("Service", "old", rule, "delete after upserting between")),
		deleted(upsert("Service", "other")),
	}, config.Default(), order.Options{})
	require.NoError(t, err)
	assert.Equal(t, []int{1}, graph.Requires(3))
	assert.True(t, graph.Awaited(1))
	assert.False(t, graph.Awaited(0))

	run := graph.Start()
	assert.Equal(t, []int{0}, run.Ready())
	run.Hasten(3)
	run.Hasten(3)
	assert.Equal(t, []int{1}, run.Ready())
	run.Done(1)
	assert.Equal(t, []int{3}, run.Ready())
	run.Done(0)
	assert.Equal(t, []int{4}, run.Ready())
}

func hook(phase hooks.Phase, node order.Node) order.Node {
	node.Hook = phase
	return node
}

func TestPostHooksWaitOnlyForWrites(t *testing.T) {
	nodes := []order.Node{upsert("Deployment", "a"), upsert("Deployment", "b"), hook(hooks.Post, upsert("Job", "post")), deleted(upsert("Secret", "old"))}
	graph, err := order.Build(nodes, config.Default(), order.Options{})
	require.NoError(t, err)
	run := graph.Start()
	assert.Equal(t, []int{0, 1}, run.Ready())
	run.Applied(0)
	run.Done(0)
	assert.Empty(t, run.Ready())
	run.Applied(1)
	assert.Equal(t, []int{2}, run.Ready())
	run.Done(2)
	assert.Empty(t, run.Ready())
	run.Done(1)
	assert.Equal(t, []int{3}, run.Ready())
}

func BenchmarkBuildAndRun(b *testing.B) {
	kinds := []string{"ConfigMap", "Deployment", "Service", "Secret", "ServiceAccount"}
	plain := func(i int) order.Node { return upsert(kinds[i%len(kinds)], fmt.Sprint("n", i)) }
	chained := func(kind string, i, step int) order.Node {
		return upsert(kind, fmt.Sprint("n", i), group, fmt.Sprint("g", step), rule, fmt.Sprint("upsert after upserting g", step-1))
	}
	for name, node := range map[string]func(i int) order.Node{
		"defaults":   plain,
		"few active": func(i int) order.Node { node := plain(i); node.Passive = i > 4; return node },
		"500 groups": func(i int) order.Node { return chained("ConfigMap", i, i/20) },
		// In these two, the rules contradict the default that workloads follow ConfigMaps.
		"one wide cycle":       func(i int) order.Node { return chained(kinds[i%2], i, 1-i%2) },
		"500 groups, cyclic":   func(i int) order.Node { return chained(kinds[i%2], i, i/20) },
		"10000 groups, cyclic": func(i int) order.Node { return chained(kinds[i%2], i, i) },
	} {
		b.Run(name, func(b *testing.B) {
			nodes := make([]order.Node, 10_000)
			for i := range nodes {
				nodes[i] = node(i)
			}
			b.ReportAllocs()
			for b.Loop() {
				graph, err := order.Build(nodes, config.Default(), order.Options{})
				require.NoError(b, err)
				graph.Waves()
			}
		})
	}
}

func TestLinksThatWaitForTheSameNodesShareOneList(t *testing.T) {
	graph, err := order.Build([]order.Node{upsert("ConfigMap", "a"), upsert("Deployment", "b"), upsert("Deployment", "c")}, config.Default(), order.Options{})
	require.NoError(t, err)
	assert.Same(t, &graph.Links(1)[0].After[0], &graph.Links(2)[0].After[0])
}
