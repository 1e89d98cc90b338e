package guard

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/davit-deploy/davit/test/harness"
)

// party is who made an object, and for the app's own, whether its next input still has it.
type party int

const (
	dropped party = iota
	named
	otherApp
	helm
	byHand
)

// node is one object of a random graph.
type node struct {
	kind, namespace, name string
	party                 party
	kept, bound           bool
	owners                []*node
	live                  harness.Object
}

func (n *node) path() string {
	path := "/api/v1"
	if strings.HasSuffix(n.kind, "Role") {
		path = "/apis/rbac.authorization.k8s.io/v1"
	}
	if n.namespace != "" {
		path += "/namespaces/" + n.namespace
	}
	return path + "/" + strings.ToLower(n.kind) + "s"
}

func (n *node) manifest() string {
	var annotations []string
	if n.kept {
		annotations = append(annotations, []string{"kapp.k14s.io/delete-strategy: orphan", "helm.sh/resource-policy: keep"}[len(n.owners)%2])
	}
	if n.party == helm {
		annotations = append(annotations, "meta.helm.sh/release-name: "+n.name)
	}
	metadata := []string{fmt.Sprintf("namespace: %q", n.namespace), "annotations: {" + strings.Join(annotations, ", ") + "}"}
	if n.kind == "PersistentVolumeClaim" {
		return claim(n.name, metadata...)
	}
	return object(n.kind, n.name, metadata...)
}

// holdsData is false for the roles, which stand for all the kinds that only link others.
func (n *node) holdsData() bool { return !strings.HasSuffix(n.kind, "Role") }

type graph struct {
	app
	nodes []*node
}

func randomGraph(a app, random *rand.Rand) *graph {
	g := &graph{app: a}
	shop := &node{kind: "Namespace", name: a.Namespace + "-shop", party: party(random.IntN(2))}
	g.nodes = []*node{shop}
	for i := range 12 {
		n := &node{
			kind:      pick(random, "Role", "Role", "ClusterRole", "ConfigMap", "Secret", "Secret", "PersistentVolumeClaim"),
			namespace: pick(random, a.Namespace, a.Namespace, a.Namespace, shop.name),
			name:      fmt.Sprint(a.Namespace, "-", i),
			party:     pick(random, dropped, dropped, named, otherApp, helm, byHand, byHand, byHand),
		}
		if i < 3 {
			n.party = dropped
		}
		if n.kind == "ClusterRole" {
			n.namespace = ""
		}
		n.kept = random.IntN(7) == 0 && (n.holdsData() || n.party <= named)
		n.bound = n.kind == "PersistentVolumeClaim" && random.IntN(3) > 0
		for range pick(random, 0, 1, 2, 3) {
			owner := pick(random, g.nodes...)
			if (owner.namespace == "" || owner.namespace == n.namespace) && !slices.Contains(n.owners, owner) {
				n.owners = append(n.owners, owner)
			}
		}
		g.nodes = append(g.nodes, n)
	}
	return g
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (g *graph) input(parties ...party) string {
	input := []string{object("ConfigMap", fmt.Sprint("rest-", parties[len(parties)-1]))}
	for _, n := range g.nodes {
		if slices.Contains(parties, n.party) {
			input = append(input, n.manifest())
		}
	}
	return documents(input...)
}

func (g *graph) create() {
	for _, n := range g.nodes {
		if n.bound {
			g.provide(n.namespace, n.name)
		}
	}
	g.deploy(g.input(dropped, named)).OK()
	g.named("other").deploy(g.input(otherApp)).OK()
	for _, n := range g.nodes {
		if n.party >= helm {
			g.send(http.MethodPost, n.path(), n.manifest())
		}
		var references []string
		for _, owner := range n.owners {
			references = append(references, reference(owner.live))
		}
		n.live = g.send(http.MethodPatch, n.path()+"/"+n.name, object(n.kind, n.name, "ownerReferences: ["+strings.Join(references, ", ")+"]"))
		if n.bound {
			g.awaitBound(n.namespace, n.name)
		}
	}
}

// vanished waits until the cluster's controllers have nothing left to delete, and returns what has gone.
func (g *graph) vanished() (gone []*node) {
	g.Eventually("the garbage is collected", func() bool {
		// Owners come first in the list. Reading it backwards never finds an owner older than its dependent.
		found := map[string]harness.Object{}
		gone = nil
		for _, n := range slices.Backward(g.nodes) {
			reply, err := g.Cluster.Do(g.t.Context(), http.MethodGet, n.path()+"/"+n.name, "")
			if err != nil {
				require.ErrorContains(g.t, err, "404")
				gone = append(gone, n)
				continue
			}
			found[n.name] = g.JSON(string(reply))
		}
		for _, obj := range found {
			owners, _ := obj.Field("metadata", "ownerReferences").([]any)
			hasOwner := slices.ContainsFunc(owners, func(ref any) bool { return found[ref.(map[string]any)["name"].(string)] != nil })
			if obj.String("metadata", "deletionTimestamp") != "" || len(owners) > 0 && !hasOwner {
				return false
			}
		}
		return true
	})
	return gone
}

// planned returns the names of what a plan deletes or takes along.
func planned(plan harness.Object) []string {
	var names []string
	changes, _ := plan["changes"].([]any)
	for _, item := range changes {
		change := harness.Object(item.(map[string]any))
		if change.String("op") == "delete" && change.String("strategy") == "" {
			names = append(names, change.String("name"))
		}
		losses, _ := change["takesAlong"].([]any)
		for _, loss := range losses {
			names = append(names, harness.Object(loss.(map[string]any)).String("resource", "name"))
		}
	}
	return names
}

// protected reports whether it takes the flag to lose an object. It goes by the graph, not by the plan.
func (g *graph) protected(n *node, gone []*node, deleting bool) bool {
	namespaceGone := n.namespace == g.nodes[0].name && slices.Contains(gone, g.nodes[0])
	followsOwners := len(n.owners) > 0 && !slices.ContainsFunc(n.owners, func(owner *node) bool { return !slices.Contains(gone, owner) })
	if n.party == otherApp || n.party == helm {
		return true
	}
	return !deleting && (n.bound || n.party == byHand && namespaceGone && !followsOwners)
}

// TestModel lets the cluster's own controllers show what a run takes along.
func TestModel(t *testing.T) {
	t.Parallel()
	seeds := 8
	if os.Getenv("DAVIT_SWEEP") == "all" {
		seeds = 100
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := randomGraph(newApp(t), rand.New(rand.NewPCG(uint64(seed), 0)))
			g.create()
			g.checkRun(seed%3 == 2)
		})
	}
}

func (g *graph) checkRun(deleting bool) {
	t := g.t
	run := func(flags ...string) harness.Result {
		if deleting {
			return g.delete(append(flags, "-o", "json")...).Run()
		}
		return g.deploy(g.input(named), append(flags, "-o", "json")...).Run()
	}
	result := run()
	refused := result.Code != 0
	if refused {
		require.Contains(t, result.Stderr, "Refusing to")
		require.Empty(t, g.vanished(), "a refusal comes before any write")
		result = run(allowLoss)
	}
	if result.Code != 0 {
		require.Contains(t, result.Stderr, "(in the input)")
		require.Empty(t, g.vanished())
		t.Log("outcome: refused for the input")
		return
	}
	inPlan := planned(g.JSON(result.Stdout))
	gone := g.vanished()
	needsFlag := false
	for _, n := range g.nodes {
		isGone := slices.Contains(gone, n)
		listed := slices.Contains(inPlan, n.name)
		if n.holdsData() || listed {
			assert.Equal(t, isGone, listed, "%s %s: the plan lists exactly the data that vanishes", n.kind, n.name)
			needsFlag = needsFlag || isGone && g.protected(n, gone, deleting)
		}
		assert.False(t, isGone && n.kept, "%s was to be kept", n.name)
		assert.False(t, isGone && n.party == named && !deleting, "%s is in the input", n.name)
	}
	assert.Equal(t, needsFlag, refused, "a run is refused if, and only if, it loses something that is protected")
	t.Logf("outcome: %d objects vanished, refused at first: %t", len(gone), refused)
}
