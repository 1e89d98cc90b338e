package consequence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

// policyExposure tells of the Pods that a NetworkPolicy stops shielding, and of its rules that let in more than the cluster's Pods.
func policyExposure(c Change) (exposed, unexposed []string) {
	switch {
	case limitsIngress(c.Before) && !limitsIngress(c.After):
		return []string{"the Pods that this policy shielded"}, nil
	case c.After == nil:
		return nil, nil
	case limitsIngress(c.Before) && !selectsAllOf(c.After, c.Before):
		exposed = []string{"the Pods that this policy no longer selects"}
	}
	before := openings(c.Before)
	after := openings(c.After)
	return append(exposed, openedBeyond(before, after)...), openedBeyond(after, before)
}

func limitsIngress(policy *resource.Object) bool {
	types := resource.Strings(treeOf(policy), "spec", "policyTypes")
	return policy != nil && (len(types) == 0 || slices.Contains(types, "Ingress"))
}

// opening is a port that a policy opens to a block of addresses, less some.
type opening struct {
	port, source string
	except       []string
}

func openings(policy *resource.Object) []opening {
	var all []opening
	for _, rule := range resource.Maps(treeOf(policy), "spec", "ingress") {
		var ports []string
		for _, port := range resource.Maps(rule, "ports") {
			ports = append(ports, fmt.Sprintf("port %s%s", cmp.Or(quantity(port["port"]), "*"), protocolOf(port)))
		}
		if len(ports) == 0 {
			ports = []string{"every port"}
		}
		for _, port := range ports {
			if len(resource.List(rule, "from")) == 0 {
				all = append(all, opening{port: port, source: "any source"})
			}
			for _, peer := range resource.Maps(rule, "from") {
				if cidr := resource.String(peer, "ipBlock", "cidr"); cidr != "" {
					all = append(all, opening{port, cidr, resource.Strings(peer, "ipBlock", "except")})
				}
			}
		}
	}
	return all
}

// openedBeyond words what the openings let in and the others do not, with one text for each port.
func openedBeyond(others, openings []opening) []string {
	excepted := map[[2]string][]string{}
	for _, other := range others {
		key := [2]string{other.port, other.source}
		if earlier, found := excepted[key]; found {
			other.except = missingFrom(missingFrom(earlier, other.except), other.except) // only what both keep out
		}
		excepted[key] = other.except
	}
	var ports []string
	sources := map[string][]string{}
	for _, o := range openings {
		ports = append(ports, o.port)
		if except, found := excepted[[2]string{o.port, o.source}]; found {
			sources[o.port] = append(sources[o.port], missingFrom(o.except, except)...)
		} else {
			sources[o.port] = append(sources[o.port], o.source+strings.Join(labelled(" except ", o.except), ""))
		}
	}
	var texts []string
	for _, port := range missingFrom(nil, ports) {
		if len(sources[port]) > 0 {
			texts = append(texts, port+" for "+strings.Join(missingFrom(nil, sources[port]), " and "))
		}
	}
	return texts
}
