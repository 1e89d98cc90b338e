package order

import (
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/config"
	"github.com/davit-deploy/davit/pkg/resource"
)

// This file has the default order that Config's matchers cannot express.

const annotationDisableDefaults = "kapp.k14s.io/disable-default-change-group-and-rules"

// defaultOrdered returns the active nodes with that action that pass the test and have not opted out of the defaults.
func (g *Graph) defaultOrdered(action config.Action, test func(Node) bool) []int {
	return g.active(func(n Node) bool {
		return n.Action == action && test(n) && !n.Object.HasAnnotation(annotationDisableDefaults)
	})
}

// tokenBundles puts a token Secret after its ServiceAccount. Kubernetes deletes one that comes first.
func (g *Graph) tokenBundles() []bundle {
	accounts := map[resource.Key]int{}
	for i, node := range g.nodes {
		if node.Action == config.Upsert && node.Object.GroupKind() == resource.ServiceAccount {
			accounts[node.Object.Key()] = i
		}
	}
	var bundles []bundle
	for i, node := range g.nodes {
		key, isToken := node.Object.TokenAccount()
		account, found := accounts[key]
		if isToken && found && node.Action == config.Upsert {
			bundles = append(bundles, builtIn(requirement, "a token Secret follows its ServiceAccount", []int{account}, []int{i}))
		}
	}
	return bundles
}

func (g *Graph) obstacleBundles() []bundle {
	var bundles []bundle
	for i, node := range g.nodes {
		if len(node.After) > 0 {
			obstacles := slices.Sorted(slices.Values(node.After))
			bundles = append(bundles, builtIn(requirement, "what stands in the way of a change goes first", obstacles, []int{i}))
		}
	}
	return bundles
}

// webhookBundles registers a new webhook as late as it can be without missing a Pod or a custom
// resource. It cannot wait for its server, which may need the registration in order to become ready.
func (g *Graph) webhookBundles() []bundle {
	webhooks := g.defaultOrdered(config.Upsert, func(n Node) bool { return n.Object.IsWebhookConfiguration() && !n.Exists })
	if len(webhooks) == 0 {
		return nil
	}
	checked := g.defaultOrdered(config.Upsert, func(n Node) bool { return n.Object.IsWorkload() || n.Object.GroupKind().Custom() })
	settings := g.defaultOrdered(config.Upsert, func(n Node) bool {
		kinds := []resource.GroupKind{resource.Namespace, resource.ConfigMap, resource.Secret, resource.ServiceAccount}
		return slices.Contains(kinds, n.Object.GroupKind()) || n.Object.Group() == "rbac.authorization.k8s.io"
	})
	return []bundle{
		builtIn(preference, "workloads and custom resources follow new webhooks", webhooks, checked),
		builtIn(preference, "a new webhook follows what its server may need", settings, webhooks),
	}
}

// finalizerBundles keeps the app's workloads, and all that they may need, until the objects that an
// operator has to finalize are gone. Nothing says which workload that operator is.
func (g *Graph) finalizerBundles() []bundle {
	finalized := g.defaultOrdered(config.Delete, func(n Node) bool { return needsOperator(n.Object) })
	if len(finalized) == 0 {
		return nil
	}
	rest := g.defaultOrdered(config.Delete, func(n Node) bool {
		kind := n.Object.GroupKind()
		return !kind.Custom() && kind != resource.CRD && !needsOperator(n.Object)
	})
	return []bundle{builtIn(preference, "operators stay until what they finalize is gone", finalized, rest)}
}

// needsOperator reports whether the object has a finalizer that Kubernetes itself does not remove.
// Other built-in kinds than these may be part of the operator.
func needsOperator(obj *resource.Object) bool {
	if !obj.GroupKind().Custom() && obj.GroupKind() != resource.Service && obj.Kind() != "Ingress" {
		return false
	}
	// A finalizer with such a name waits for the object's users, so those must not wait for it.
	awaitsUsers := func(finalizer string) bool {
		return strings.Contains(finalizer, "in-use") || strings.HasSuffix(finalizer, "-protection")
	}
	if slices.ContainsFunc(obj.Finalizers(), awaitsUsers) {
		return false
	}
	return slices.ContainsFunc(obj.Finalizers(), func(finalizer string) bool {
		return !strings.HasPrefix(finalizer, "service.kubernetes.io/") && finalizer != "orphan" && finalizer != "foregroundDeletion"
	})
}

func (g *Graph) closingBundles(prune Prune) []bundle {
	upserts := g.active(func(n Node) bool { return n.Action == config.Upsert })
	deletes := g.active(func(n Node) bool { return n.Action == config.Delete })
	pruning := builtIn(preference, "deletes follow creates and updates", upserts, deletes)
	if prune == PruneFirst {
		pruning = builtIn(preference, "creates and updates follow deletes", deletes, upserts)
	}
	others := g.active(func(n Node) bool { return !n.Last })
	last := g.active(func(n Node) bool { return n.Last })
	workloads := g.defaultOrdered(config.Delete, func(n Node) bool { return n.Pruned && n.Object.IsWorkload() })
	used := g.defaultOrdered(config.Delete, func(n Node) bool { return n.Pruned && podsMayUse(n.Object) })
	return []bundle{
		builtIn(requirement, "what holds the app's record goes last", others, last),
		pruning,
		builtIn(preference, "a workload is pruned before what its Pods may use", workloads, used),
	}
}

// podsMayUse leaves out what extends the API, as that must not outlive the Pods that serve it.
func podsMayUse(obj *resource.Object) bool {
	switch obj.Group() {
	case "admissionregistration.k8s.io", "apiregistration.k8s.io", resource.CRD.Group:
		return false
	}
	return !obj.IsWorkload() && !obj.GroupKind().Custom()
}
