package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// keeper is a default rebase rule that the Config language cannot express.
type keeper struct {
	name string
	keep func(target resource.Tree, live *liveObject) resource.Tree
}

var keepers = map[resource.GroupKind]keeper{
	resource.Service:        {"node ports stay with their port and protocol", keepNodePorts},
	resource.ServiceAccount: {"generated Secrets stay listed", keepGeneratedSecrets},
	resource.Secret:         {"data that a controller filled in stays", keepFilledData},
	resource.Job:            {"the generated selector stays", keepJobSelector},
	resource.CRD:            {"an injected CA bundle stays", keepBundleAt("spec", "conversion", "webhook", "clientConfig", "caBundle")},

	{Group: "networking.k8s.io", Kind: "Ingress"}:                                   {"the default class stays", keepDefaultIngressClass},
	{Group: "storage.k8s.io", Kind: "StorageClass"}:                                 {"empty parameters are left out", dropEmptyParameters},
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:                           {"an injected CA bundle stays", keepBundleAt("spec", "caBundle")},
	{Group: "admissionregistration.k8s.io", Kind: "MutatingWebhookConfiguration"}:   {"injected CA bundles stay with their webhook", keepWebhookBundles},
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"}: {"injected CA bundles stay with their webhook", keepWebhookBundles},
}

// editItems edits each map in a list.
func editItems(tree resource.Tree, list resource.Path, edit func(item resource.Tree) resource.Tree) resource.Tree {
	return list.Append(resource.AllIndexes).Update(tree, func(_ resource.Path, value any) (any, bool) {
		item, isMap := value.(resource.Tree)
		if !isMap {
			return nil, false
		}
		return edit(item), true
	})
}

func keepNodePorts(target resource.Tree, live *liveObject) resource.Tree {
	if kind := resource.String(target, "spec", "type"); kind != "NodePort" && kind != "LoadBalancer" {
		return target
	}
	protocol := func(port resource.Tree) string { return cmp.Or(resource.String(port, "protocol"), "TCP") }
	ports := resource.Maps(target, "spec", "ports")
	return editItems(target, resource.NewPath("spec", "ports"), func(port resource.Tree) resource.Tree {
		for _, old := range resource.Maps(live.Tree(), "spec", "ports") {
			nodePort := resource.Int(old, "nodePort")
			reassigned := slices.ContainsFunc(ports, func(other resource.Tree) bool {
				return resource.Int(other, "nodePort") == nodePort && protocol(other) == protocol(old)
			})
			if nodePort != 0 && resource.Int(port, "nodePort") == 0 && !reassigned &&
				resource.Int(old, "port") == resource.Int(port, "port") && protocol(old) == protocol(port) {
				return resource.With(port, nodePort, "nodePort")
			}
		}
		return port
	})
}

func keepWebhookBundles(target resource.Tree, live *liveObject) resource.Tree {
	return editItems(target, resource.NewPath("webhooks"), func(webhook resource.Tree) resource.Tree {
		for _, old := range resource.Maps(live.Tree(), "webhooks") {
			if itemName(old) == itemName(webhook) {
				return keepBundle(webhook, old, "clientConfig", "caBundle")
			}
		}
		return webhook
	})
}

func keepBundleAt(keys ...string) func(resource.Tree, *liveObject) resource.Tree {
	return func(target resource.Tree, live *liveObject) resource.Tree {
		return keepBundle(target, live.Tree(), keys...)
	}
}

func keepBundle(target, live resource.Tree, keys ...string) resource.Tree {
	const loneNewline = "Cg==" // what scaffolding tools write where a bundle is to be injected
	declared, injected := resource.String(target, keys...), resource.String(live, keys...)
	if injected == "" || declared != "" && declared != loneNewline || !resource.Has(target, keys[:len(keys)-1]...) {
		return target
	}
	return resource.With(target, injected, keys...)
}

func keepGeneratedSecrets(target resource.Tree, live *liveObject) resource.Tree {
	for _, generated := range [][2]string{{"imagePullSecrets", "-dockercfg-"}, {"secrets", "-token-"}, {"secrets", "-dockercfg-"}} {
		field, prefix := generated[0], live.Name()+generated[1]
		for _, item := range slices.Backward(resource.List(live.Tree(), field)) {
			if !strings.HasPrefix(itemName(item), prefix) {
				continue
			}
			listed := resource.List(target, field)
			if !slices.ContainsFunc(listed, func(other any) bool { return itemName(other) == itemName(item) }) {
				target = resource.With(target, append(slices.Clip(listed), item), field)
			}
			break
		}
	}
	return target
}

// keepFilledData serves Secrets that are declared for a controller to fill: those of a service
// account's token, and those declared with no data at all, as for a webhook's certificate.
func keepFilledData(target resource.Tree, live *liveObject) resource.Tree {
	token := resource.String(target, "type") == "kubernetes.io/service-account-token"
	if !token && len(resource.Map(target, "data"))+len(resource.Map(target, "stringData")) > 0 {
		return target
	}
	declares := func(secret resource.Tree, key string) bool {
		return resource.Has(secret, "data", key) || resource.Has(secret, "stringData", key)
	}
	last := lastInput(live.stored)
	for key, value := range resource.Map(live.Tree(), "data") {
		// After an adoption, a key that an input had may still be the earlier manager's.
		declared := declares(target, key) || last != nil && declares(last.Tree(), key)
		if !declared && !live.managers().of(resource.Path{resource.KeyPart("data"), resource.KeyPart(key)}).includeUs() {
			target = resource.With(target, value, "data", key)
		}
	}
	return target
}

// keepDefaultIngressClass keeps what admission sets on creation only. An Ingress that loses its
// class may lose its controller.
func keepDefaultIngressClass(target resource.Tree, live *liveObject) resource.Tree {
	chooses := func(ingress resource.Tree) bool {
		return resource.Has(ingress, "spec", "ingressClassName") || resource.Has(ingress, "metadata", "annotations", "kubernetes.io/ingress.class")
	}
	class, last := resource.String(live.Tree(), "spec", "ingressClassName"), lastInput(live.stored)
	if class == "" || chooses(target) || last != nil && chooses(last.Tree()) {
		return target
	}
	return resource.With(target, class, "spec", "ingressClassName")
}

// dropEmptyParameters is needed because the server stores "parameters: {}" as none, and then takes
// it for a change of that immutable field.
func dropEmptyParameters(target resource.Tree, _ *liveObject) resource.Tree {
	if !resource.Equal(target["parameters"], resource.Tree{}) {
		return target
	}
	return resource.Without(target, "parameters")
}

func keepJobSelector(target resource.Tree, live *liveObject) resource.Tree {
	if resource.Has(target, "spec", "selector") || !resource.Has(live.Tree(), "spec", "selector") || resource.Bool(live.Tree(), "spec", "manualSelector") {
		return target
	}
	target = resource.With(target, resource.Map(live.Tree(), "spec", "selector"), "spec", "selector")
	for _, label := range []string{"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"} {
		keys := []string{"spec", "template", "metadata", "labels", label}
		if value, found := resource.Get(live.Tree(), keys...); found && !resource.Has(target, keys...) {
			target = resource.With(target, value, keys...)
		}
	}
	return target
}

// keepAutoscaledReplicas leaves the count to an autoscaler for as long as the input's own stays the same.
func keepAutoscaledReplicas(target resource.Tree, live *liveObject) resource.Tree {
	field := resource.NewPath("spec", "replicas")
	declared, _ := field.Value(target)
	current, running := field.Value(live.Tree())
	if !running || declared == nil || resource.Equal(declared, current) {
		return target
	}
	scaler, _ := live.managers().of(field).latestOther()
	autoscaled := live.autoscaled || scaler.subresource == "scale" && slices.Contains(autoscalers, scaler.name)
	// Without the last input, only zero can be meant to overrule the autoscaler, which it turns off.
	unchanged := declared != int64(0) && current != int64(0)
	if last := lastInput(live.stored); last != nil {
		unchanged = resource.Equal(declared, resource.Map(last.Tree(), "spec")["replicas"])
	}
	if autoscaled && unchanged {
		return resource.With(target, current, "spec", "replicas")
	}
	return target
}

// autoscalers are the field managers of the HorizontalPodAutoscaler and of KEDA.
var autoscalers = []string{"kube-controller-manager", "k3s", "keda"}
