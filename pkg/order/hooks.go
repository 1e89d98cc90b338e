package order

import (
	"slices"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/hooks"
	"github.com/davit-deploy/davit/pkg/resource"
)

const postHookRule = "Helm post hooks start once the other resources are written"

// DelayPostHooks makes the post hooks wait until the other resources are ready. Call it before Start.
func (g *Graph) DelayPostHooks() {
	for _, b := range g.bundles {
		if b.rule == postHookRule {
			b.onceApplied = false
		}
	}
}

// hookBundles chains the runs of Helm hooks in the order of their nodes, around the other changes.
func (g *Graph) hookBundles() []bundle {
	pre := g.active(func(n Node) bool { return n.Hook == hooks.Pre })
	post := g.active(func(n Node) bool { return n.Hook == hooks.Post })
	chain := slices.Concat(pre, post)
	if len(chain) == 0 {
		return nil
	}
	var bundles []bundle
	for i := 1; i < len(chain); i++ {
		bundles = append(bundles, builtIn(requirement, "Helm hooks run one at a time, by weight and name", chain[i-1:i], chain[i:i+1]))
	}
	others := g.active(func(n Node) bool { return n.Hook == "" })
	upserts := g.active(func(n Node) bool { return n.Hook == "" && n.Action == config.Upsert })
	early := g.neededByHooks(pre)
	later := slices.DeleteFunc(others, func(i int) bool { return slices.Contains(early, i) })
	afterWrites := builtIn(requirement, postHookRule, upserts, post)
	afterWrites.onceApplied = true
	return append(bundles,
		builtIn(requirement, "Helm pre hooks follow what they cannot run without", early, pre),
		builtIn(requirement, "other changes follow Helm pre hooks", pre, later),
		afterWrites,
		g.webhooksLast(post),
	)
}

// webhooksLast writes new admission webhooks after the rest, as Helm does. A post hook may be what
// gives them their CA bundle, and it would never start if they refused a write until then.
func (g *Graph) webhooksLast(post []int) bundle {
	isNewWebhook := func(n Node) bool { return len(post) > 0 && n.Object.IsWebhookConfiguration() && !n.Exists }
	webhooks := g.defaultOrdered(config.Upsert, func(n Node) bool { return n.Hook == "" && isNewWebhook(n) })
	rest := g.defaultOrdered(config.Upsert, func(n Node) bool { return n.Hook == "" && !isNewWebhook(n) })
	last := builtIn(preference, "where there are Helm post hooks, new webhooks are written last", rest, webhooks)
	last.onceApplied = true
	return last
}

// neededByHooks returns the ordinary resources that go before the pre hooks: new CRDs, as Helm
// installs crds/ first, and what does not exist yet although the hooks' Pods name it.
func (g *Graph) neededByHooks(pre []int) []int {
	if len(pre) == 0 {
		return nil
	}
	named := map[resource.Key]bool{}
	for _, i := range pre {
		for _, key := range g.nodes[i].Object.PodInputs() {
			named[key] = true
		}
	}
	isNew := func(n Node) bool { return n.Hook == "" && n.Action == config.Upsert && !n.Exists }
	newAccount := slices.ContainsFunc(g.nodes, func(n Node) bool {
		return isNew(n) && n.Object.GroupKind() == resource.ServiceAccount && named[n.Object.Key()]
	})
	return g.active(func(n Node) bool {
		obj := n.Object
		grantsRights := newAccount && obj.Group() == "rbac.authorization.k8s.io"
		return n.BeforeHooks || isNew(n) && (obj.GroupKind() == resource.CRD || named[obj.Key()] || grantsRights)
	})
}
