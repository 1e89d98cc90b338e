package order

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

var skippedEvents = []string{"pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure"}

func hookEvents(obj *resource.Object) []string {
	text, _ := obj.Annotation(resource.AnnotationHelmHook)
	return strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " ")))
}

// SkippedHook reports whether the object is a Helm hook for nothing but deletes, rollbacks and
// tests, which a deploy must not run, and names those events.
func SkippedHook(obj *resource.Object) (hook string, skipped bool) {
	events := hookEvents(obj)
	if len(events) == 0 || slices.ContainsFunc(events, func(event string) bool { return !slices.Contains(skippedEvents, event) }) {
		return "", false
	}
	return strings.Join(events, ","), true
}

// hookPhase returns "pre", "post" or, for an object that is no such hook, "". The events of the
// operation at hand decide for a hook such as "post-install,pre-upgrade".
func hookPhase(obj *resource.Object, operation string) string {
	events := hookEvents(obj)
	if len(events) == 0 {
		return ""
	}
	for _, operation := range []string{operation, "install", "upgrade"} {
		for _, phase := range []string{"pre", "post"} {
			if slices.Contains(events, phase+"-"+operation) {
				return phase
			}
		}
	}
	return ""
}

// helmOperation takes a deploy for an upgrade if one of the app's workloads is on the cluster already.
func (g *Graph) helmOperation() string {
	for _, node := range g.nodes {
		if node.Action == config.Upsert && node.Object.IsWorkload() && !node.Object.HasAnnotation(resource.AnnotationHelmHook) &&
			(node.Passive || node.Exists) {
			return "upgrade"
		}
	}
	return "install"
}

func (g *Graph) hookBundles() []bundle {
	operation := g.helmOperation()
	var pre, post, workloads []int
	for _, i := range g.active(func(n Node) bool { return n.Action == config.Upsert }) {
		switch obj := g.nodes[i].Object; hookPhase(obj, operation) {
		case "pre":
			pre = append(pre, i)
		case "post":
			post = append(post, i)
		default:
			if obj.IsWorkload() {
				workloads = append(workloads, i)
			}
		}
	}
	return slices.Concat(g.hookInputs(slices.Concat(pre, post)), g.byWeight(pre), g.byWeight(post), []bundle{
		builtIn(requirement, "workloads follow Helm pre-install and pre-upgrade hooks", pre, workloads),
		builtIn(requirement, "Helm post-install and post-upgrade hooks follow workloads", workloads, post),
		builtIn(requirement, "Helm post hooks follow pre hooks", pre, post),
	})
}

func (g *Graph) byWeight(hooks []int) []bundle {
	levels := map[int][]int{}
	for _, i := range hooks {
		text, _ := g.nodes[i].Object.Annotation(resource.AnnotationHelmHookWeight)
		// As in Helm, a weight that is no number is 0.
		weight, _ := strconv.Atoi(text)
		levels[weight] = append(levels[weight], i)
	}
	var bundles []bundle
	var lighter []int
	for _, weight := range slices.Sorted(maps.Keys(levels)) {
		bundles = append(bundles, builtIn(requirement, "Helm hooks go in the order of their weights", lighter, levels[weight]))
		lighter = levels[weight]
	}
	return bundles
}

// hookInputs puts a hook that runs Pods after the ServiceAccount, ConfigMap, Secret and claim hooks that
// its spec names. In plain weight order it could wait for ever for one of them.
func (g *Graph) hookInputs(hooks []int) []bundle {
	byKey := map[resource.Key]int{}
	for _, i := range hooks {
		byKey[g.nodes[i].Object.Key()] = i
	}
	var bundles []bundle
	for _, i := range hooks {
		var inputs []int
		for _, key := range g.nodes[i].Object.PodInputs() {
			if input, found := byKey[key]; found {
				inputs = append(inputs, input)
			}
		}
		slices.Sort(inputs)
		bundles = append(bundles, builtIn(requirement, "a Helm hook follows the hooks that its Pods use", inputs, []int{i}))
	}
	return bundles
}
