package order

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// Holder is an object that has something which another one needs.
type Holder struct {
	// Index is its position among the candidates.
	Index int
	// Holds is, for example, "node port 30080".
	Holds string
}

// Holders finds the candidates that have to go before a blocked object can be written or become
// ready. The cause is what the API server, the scheduler or a controller said of that object.
// Where any of several would do, as with a quota, it takes the earliest.
func Holders(blocked *resource.Object, cause string, candidates []*resource.Object) []Holder {
	if quota, exceeded := parseQuotaError(cause); exceeded {
		return quota.holders(blocked, candidates)
	}
	var holders []Holder
	for i, candidate := range candidates {
		if holds := heldFrom(blocked, cause, candidate); holds != "" {
			holders = append(holders, Holder{Index: i, Holds: holds})
		}
	}
	return holders
}

var holderHints = regexp.MustCompile(`exceeded quota|already|free ports|Multi-Attach|ReadWriteOncePod|failed calling`)

// MayHaveHolder is a quick test that spares a call of Holders for most causes.
func MayHaveHolder(cause string) bool { return holderHints.MatchString(cause) }

// heldFrom returns what the candidate has that only one object can have, if the cause is about that.
func heldFrom(blocked *resource.Object, cause string, candidate *resource.Object) string {
	says := func(text string) bool { return strings.Contains(cause, text) }
	sameKind := candidate.GroupKind() == blocked.GroupKind()
	switch {
	case says("already allocated"):
		return firstShared(serviceAddresses(blocked), serviceAddresses(candidate))
	case says("didn't have free ports"):
		return firstShared(hostPorts(blocked), hostPorts(candidate))
	case says("Multi-Attach error"), says("ReadWriteOncePod"):
		return firstShared(claims(blocked), claims(candidate))
	case says("is already in use") && sameKind && blocked.GroupKind() == resource.CRD:
		return firstShared(definedNames(blocked), definedNames(candidate))
	case says("already") && sameKind && namedIn(cause, candidate):
		// An ingress controller's webhook refuses a host and path that are taken, and names their owner.
		return "the same settings"
	}
	if name, found := UnreachableWebhook(cause); found && HasWebhook(candidate, name) {
		return fmt.Sprintf("the unreachable webhook %q", name)
	}
	return ""
}

func firstShared(a, b []string) string {
	for _, item := range a {
		if slices.Contains(b, item) {
			return item
		}
	}
	return ""
}

func namedIn(cause string, obj *resource.Object) bool {
	return slices.ContainsFunc(strings.Fields(cause), func(word string) bool {
		return strings.Trim(word, `"'.,;:()`) == obj.Namespace()+"/"+obj.Name()
	})
}

func serviceAddresses(obj *resource.Object) []string {
	if obj.GroupKind() != resource.Service {
		return nil
	}
	spec := resource.Map(obj.Tree(), "spec")
	var addresses []string
	ports := []int64{resource.Int(spec, "healthCheckNodePort")}
	for _, port := range resource.Maps(spec, "ports") {
		ports = append(ports, resource.Int(port, "nodePort"))
	}
	for _, port := range ports {
		if port != 0 {
			addresses = append(addresses, fmt.Sprint("node port ", port))
		}
	}
	for _, ip := range append(resource.Strings(spec, "clusterIPs"), resource.String(spec, "clusterIP")) {
		if ip != "" && ip != "None" {
			addresses = append(addresses, "cluster IP "+ip)
		}
	}
	return addresses
}

func hostPorts(obj *resource.Object) []string {
	field := "hostPort"
	if resource.Bool(obj.PodTemplate(), "spec", "hostNetwork") {
		field = "containerPort"
	}
	var ports []string
	for _, container := range obj.Containers() {
		for _, port := range resource.Maps(container, "ports") {
			if number := resource.Int(port, field); number != 0 {
				ports = append(ports, fmt.Sprintf("host port %d/%s", number, cmp.Or(resource.String(port, "protocol"), "TCP")))
			}
		}
	}
	return ports
}

func claims(obj *resource.Object) []string {
	var names []string
	for _, key := range obj.PodInputs() {
		if key.GroupKind == resource.Claim {
			names = append(names, fmt.Sprintf("claim %s/%s", key.Namespace, key.Name))
		}
	}
	return names
}

func definedNames(crd *resource.Object) []string {
	spec := resource.Map(crd.Tree(), "spec", "names")
	var names []string
	for _, name := range append(resource.Strings(spec, "shortNames"), resource.String(spec, "kind"), resource.String(spec, "singular")) {
		if name != "" {
			names = append(names, fmt.Sprintf("the name %s in group %s", name, resource.DefinedKind(crd).Group))
		}
	}
	return names
}

var webhookCall = regexp.MustCompile(`failed calling (?:admission )?webhook "([^"]+)"`)

// UnreachableWebhook returns the name of the admission webhook that a message says could not be called.
func UnreachableWebhook(message string) (name string, found bool) {
	match := webhookCall.FindStringSubmatch(message)
	if match == nil {
		return "", false
	}
	return match[1], true
}

// HasWebhook reports whether the object registers the admission webhook of that name.
func HasWebhook(obj *resource.Object, name string) bool {
	return obj.IsWebhookConfiguration() && slices.ContainsFunc(resource.Maps(obj.Tree(), "webhooks"), func(webhook resource.Tree) bool {
		return resource.String(webhook, "name") == name
	})
}
