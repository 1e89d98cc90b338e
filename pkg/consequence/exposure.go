package consequence

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

const gatewayGroup = "gateway.networking.k8s.io"

var (
	ingress       = resource.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
	networkPolicy = resource.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	gateway       = resource.GroupKind{Group: gatewayGroup, Kind: "Gateway"}
	route         = resource.GroupKind{Group: "route.openshift.io", Kind: "Route"}
)

func exposureOf(c Change) (exposed, unexposed []string) {
	if c.Ref.Key().GroupKind == networkPolicy {
		return policyExposure(c)
	}
	before := entrances(c.Before)
	after := entrances(c.After)
	return missingFrom(before, after), missingFrom(after, before)
}

// entrances returns the ways in from outside the cluster that an object asks for.
func entrances(obj *resource.Object) []string {
	if obj == nil {
		return nil
	}
	spec := resource.Map(obj.Tree(), "spec")
	var all []string
	switch kind := obj.GroupKind(); {
	case kind == resource.Service:
		return serviceEntrances(obj)
	case kind == ingress:
		return ingressEntrances(spec)
	case kind == route:
		return []string{cmp.Or(resource.String(spec, "host"), "a generated host") + resource.String(spec, "path")}
	case kind == gateway:
		for _, listener := range resource.Maps(spec, "listeners") {
			all = append(all, fmt.Sprintf("%v port %v of %s", listener["protocol"], listener["port"], hostName(resource.String(listener, "hostname"))))
		}
	case kind.Group == gatewayGroup && strings.HasSuffix(kind.Kind, "Route"):
		return routeEntrances(spec)
	}
	for _, container := range containersOf(podSpec(obj)) {
		for _, port := range resource.Maps(container, "ports") {
			number := resource.Int(port, "hostPort")
			if resource.Bool(podSpec(obj), "hostNetwork") {
				number = resource.Int(port, "containerPort")
			}
			if number > 0 {
				all = append(all, fmt.Sprintf("host port %d%s", number, protocolOf(port)))
			}
		}
	}
	return all
}

func hostName(host string) string { return cmp.Or(host, "any host") }

func protocolOf(port resource.Tree) string {
	if protocol := resource.String(port, "protocol"); protocol != "" && protocol != "TCP" {
		return "/" + protocol
	}
	return ""
}

func serviceEntrances(service *resource.Object) []string {
	spec := resource.Map(service.Tree(), "spec")
	var ways []string
	switch resource.String(spec, "type") {
	case "NodePort":
		ways = append(ways, "a node port")
	case "LoadBalancer":
		ways = append(ways, loadBalancer(service))
	}
	ways = append(ways, resource.Strings(spec, "externalIPs")...)
	var all []string
	for _, way := range ways {
		for _, port := range resource.Maps(spec, "ports") {
			all = append(all, fmt.Sprintf("port %v%s through %s", port["port"], protocolOf(port), way))
		}
	}
	return all
}

func loadBalancer(service *resource.Object) string {
	name := "a load balancer"
	// Each cloud has an annotation of its own for this.
	for key, value := range service.Annotations() {
		text := strings.ToLower(fmt.Sprint(value))
		if strings.Contains(key, "load-balancer") && (text == "internal" || strings.HasSuffix(key, "internal") && text != "false") {
			name = "an internal load balancer"
		}
	}
	if ranges := resource.Strings(service.Tree(), "spec", "loadBalancerSourceRanges"); len(ranges) > 0 {
		return name + " for " + strings.Join(ranges, " and ")
	}
	return name
}

func ingressEntrances(spec resource.Tree) []string {
	var all []string
	if resource.Has(spec, "defaultBackend") {
		all = append(all, hostName(""))
	}
	for _, rule := range resource.Maps(spec, "rules") {
		host := cmp.Or(resource.String(rule, "host"), "*")
		for _, path := range resource.Maps(rule, "http", "paths") {
			all = append(all, host+resource.String(path, "path"))
		}
	}
	return all
}

func routeEntrances(spec resource.Tree) []string {
	hosts := resource.Strings(spec, "hostnames")
	if len(hosts) == 0 {
		hosts = []string{"*"}
	}
	var paths []string
	for _, rule := range resource.Maps(spec, "rules") {
		matches := resource.Maps(rule, "matches")
		if len(matches) == 0 {
			paths = append(paths, "")
		}
		for _, match := range matches {
			paths = append(paths, strings.TrimSuffix(resource.String(match, "path", "value"), "/"))
		}
	}
	var parents []string
	for _, parent := range resource.Maps(spec, "parentRefs") {
		parents = append(parents, resource.String(parent, "name"))
	}
	var all []string
	for _, path := range missingFrom(nil, paths) {
		all = append(all, fmt.Sprintf("%s%s through %s", strings.Join(hosts, "|"), path, strings.Join(parents, " and ")))
	}
	return all
}

// policyExposure tells of the rules of a NetworkPolicy that let in more than the cluster's Pods.
func policyExposure(c Change) (exposed, unexposed []string) {
	switch {
	case c.After == nil && limitsIngress(c.Before), c.After != nil && limitsIngress(c.Before) && !limitsIngress(c.After):
		return []string{"the Pods that this policy shielded"}, nil
	case c.After == nil:
		return nil, nil
	}
	before := openPorts(c.Before)
	after := openPorts(c.After)
	return missingFrom(before, after), missingFrom(after, before)
}

func limitsIngress(policy *resource.Object) bool {
	types := resource.Strings(treeOf(policy), "spec", "policyTypes")
	return policy != nil && (len(types) == 0 || strings.Contains(strings.Join(types, " "), "Ingress"))
}

func openPorts(policy *resource.Object) []string {
	var all []string
	for _, rule := range resource.Maps(treeOf(policy), "spec", "ingress") {
		var sources, ports []string
		for _, peer := range resource.Maps(rule, "from") {
			if cidr := resource.String(peer, "ipBlock", "cidr"); cidr != "" {
				sources = append(sources, cidr)
			}
		}
		if len(resource.List(rule, "from")) == 0 {
			sources = []string{"any source"}
		}
		for _, port := range resource.Maps(rule, "ports") {
			ports = append(ports, fmt.Sprintf("port %v%s", cmp.Or(port["port"], any("*")), protocolOf(port)))
		}
		if len(sources) == 0 {
			continue
		}
		if len(ports) == 0 {
			ports = []string{"every port"}
		}
		for _, port := range ports {
			all = append(all, port+" for "+strings.Join(sources, " and "))
		}
	}
	return all
}
